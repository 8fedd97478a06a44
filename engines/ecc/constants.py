"""What the register file holds from the start: each curve's constants, and its comb tables."""

from collections.abc import Callable
from functools import cache

from ...models.agreement import half_bits
from ...models.curves import Curve, Point
from .fields import TEETH, Field

ENTRIES = 2 ** (TEETH - 1)

VALUES: dict[str, Callable[[Field], int]] = {
    "zero": lambda f: 0,
    "integer_one": lambda f: 1,
    "integer_two": lambda f: 2,
    "integer_four": lambda f: 4,
    "one": lambda f: f.radix % f.curve.p,
    "three": lambda f: 3 * f.radix % f.curve.p,
    "radix": lambda f: f.radix**2 % f.curve.p,
    "b": lambda f: f.curve.b * f.radix % f.curve.p,
    "three_b": lambda f: 3 * f.curve.b * f.radix % f.curve.p,
    "three_n": lambda f: 3 * f.curve.n,
    "root_exponent": lambda f: (f.curve.p + 1) // 4,
    "half_power": lambda f: 2 ** half_bits(f.curve),
    "comb_offset": lambda f: _half(f.curve) * (2 ** (f.tables * TEETH * f.spacing) - 1) % f.curve.n,
}
"""Elements of the field are in Montgomery's form, times R. Integers and scalars are as they are."""


def _half(curve: Curve) -> int:
    return pow(2, -1, curve.n)


@cache
def comb_rows(field: Field) -> list[int]:
    """Return, for each table, the x of its entries and then their y.

    Each bit of k + ``comb_offset`` stands for plus or minus its power of two times G / 2, and those
    sum to k * G. An entry is the sum for a digit whose top bit is set; the others are negatives.
    """
    curve, rows = field.curve, list[int]()
    tooth = curve.multiply(_half(curve), curve.g)
    for _ in range(field.tables):
        entries: list[Point] = [None]
        for number in range(TEETH):
            signs = [tooth] if number == TEETH - 1 else [curve.negate(tooth), tooth]
            entries = [curve.add(entry, term) for term in signs for entry in entries]
            tooth = curve.multiply(2**field.spacing, tooth)
        for axis in (0, 1):
            rows += [entry[axis] * field.radix % curve.p for entry in entries if entry]
    assert len(rows) == field.tables * 2 * ENTRIES, "an entry is at infinity"
    return rows
