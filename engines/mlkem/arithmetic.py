"""Arithmetic modulo 3329, in pipelines that never stall."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from ...models.mlkem import N, Q
from ..logic import gate, named

WIDTH = 12
LANES = 4
"""The coefficients that move in each cycle."""
BEATS = N // LANES
Coefficients = data.ArrayLayout(WIDTH, LANES)

_R_BITS = 13
R = 2**_R_BITS % Q
"""Montgomery's factor. It is large enough for a sum of two products."""
REDUCE_CYCLES = 3
MULTIPLY_CYCLES = 1 + REDUCE_CYCLES


def delayed(m: Module, value: Any, cycles: int = 1) -> Any:
    """Return ``value`` as it was ``cycles`` ago."""
    width = len(Value.cast(value))
    line = Signal(width * cycles, name="delayed")
    m.d.sync += line.eq(Cat(value, line))
    oldest = line[-width:]
    return value.shape()(oldest) if isinstance(value, data.View) else oldest


def split(value: Any, width: int = WIDTH) -> list[Any]:
    """Cut ``value`` into fields, the least significant first."""
    bits = Value.cast(value)
    return [bits[start : start + width] for start in range(0, len(bits), width)]


def add(m: Module, a: Any, b: Any) -> Any:
    total = named(m, "total", a + b)
    less = named(m, "less", (total - Q)[: WIDTH + 1])
    return Mux(less[-1], total[:WIDTH], less[:WIDTH])


def subtract(m: Module, a: Any, b: Any) -> Any:
    difference = named(m, "difference", a - b)
    return (difference[:WIDTH] + gate(difference[-1], Q))[:WIDTH]


def reduce(m: Module, product: Any) -> Any:
    """Return ``product / R``, after ``REDUCE_CYCLES``. It must be below ``2 * Q**2``."""
    low, high = product[:_R_BITS], product[_R_BITS : _R_BITS + WIDTH]
    # Q is 1 + 13 * 256, so its inverse is 1 - 13 * 256, which needs no multiplier.
    thirteen = (low[:5] + (low[:3] << 2) + (low[:2] << 3))[:5]
    quotient = delayed(m, Cat(low[:8], (low[8:] - thirteen)[:5]))
    multiple = delayed(m, (quotient * Q)[_R_BITS:])
    return delayed(m, subtract(m, delayed(m, high, 2), multiple))


def multiply(m: Module, a: Any, b: Any) -> Any:
    """Return ``a * b / R``, after ``MULTIPLY_CYCLES``. Both should come from registers."""
    return reduce(m, delayed(m, a * b))
