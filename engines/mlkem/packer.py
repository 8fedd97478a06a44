"""Turns polynomials into words: Compress and ByteEncode."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...models.mlkem import Q
from ..logic import gate, look_up, named
from .arithmetic import WIDTH, Coefficients, delayed, split

_POINT = 29
_RECIPROCAL = -(-(2**_POINT) // Q)
"""It fits a multiplier, but is about a sixteenth too large. Less that, every result is exact."""


class Packer(wiring.Component):
    """Takes four coefficients whenever ``bits`` is not zero, and gives each word once it is full.

    ``widths`` are the values that ``bits`` takes. At 12 it does not compress.
    """

    coefficients: In(Coefficients)
    bits: In(4)
    word: Out(64)
    valid: Out(1)

    def __init__(self, widths: set[int]) -> None:
        self._widths = sorted(widths)
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits = delayed(m, self.bits)
        halves = {d: 2 ** (_POINT - 1 - d) - 1 >> 8 for d in self._widths}
        half = delayed(m, look_up(m, "half", self.bits, halves, _POINT - 8))
        fields = []
        for x in split(self.coefficients):
            product, plain = delayed(m, x * _RECIPROCAL), delayed(m, x)
            rounded = (product + Cat(~plain[4:], half))[_POINT - WIDTH : _POINT]
            fields.append(delayed(m, Mux(bits == WIDTH, plain, rounded)))

        bits = delayed(m, bits)
        joins = {d: Cat(field[-d:] for field in fields) for d in self._widths}
        joined = delayed(m, look_up(m, "joined", bits, joins, Coefficients.size))

        nibbles, filled, held = delayed(m, bits), Signal(4), Signal(64)
        for n in range(len(filled)):
            joined = named(m, "shifted", Mux(filled[n], joined << (4 << n), joined))
        merged = named(m, "merged", held | joined[:64])
        total = named(m, "total", filled + nibbles)
        m.d.sync += [
            filled.eq(total),
            held.eq(Mux(total[-1], joined[64:], merged)),
            self.valid.eq(total[-1]),
            self.word.eq(gate(total[-1], merged)),
        ]
        return m
