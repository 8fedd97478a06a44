"""The modular adder, through which every result passes, so that each is fully reduced."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, unsigned
from amaranth.lib import data

from ..logic import gate, named, view
from .adders import add_words, delayed
from .fields import WORD, Fields
from .instructions import OPERAND_BITS, Modulus
from .multiplier import Multiplier

LATENCY = 5
"""Cycles from the issue of a sum to that of its first user, and one more in a wide field."""


class Sum(data.Struct):
    """What to do with a sum. In a wide field it comes twice, and ``writes`` the second time."""

    writes: unsigned(1)
    target: unsigned(OPERAND_BITS)
    modulus: unsigned(2)
    signed: unsigned(1)
    """It may be negative, rather than too large."""
    tests: unsigned(1)


class ModularAdder(Elaboratable):
    """Adds ``a``, ``b`` and ``carry`` as they were at the last ``load``, or takes a product.

    Three cycles after ``sum``, that is ``done``: ``result`` is reduced, and ``wrapped`` says whether
    it had to be. At other times ``result`` is zero.
    """

    def __init__(self, fields: Fields, multiplier: Multiplier) -> None:
        self._fields, self._multiplier = fields, multiplier
        self.a, self.b = Signal(fields.width), Signal(fields.width)
        self.load, self.carry, self.sum = Signal(), Signal(), view(Sum)
        self.result, self.wrapped, self.done = Signal(fields.width), Signal(), view(Sum)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fields, width = self._fields, self._fields.width
        word, leaving = self._multiplier.word, self._multiplier.leaving
        a, b, carry = Signal(width), Signal(width), Signal()
        with m.If(self.load):
            m.d.sync += [a.eq(self.a), b.eq(self.b), carry.eq(self.carry)]

        adding, reducing = view(Sum), view(Sum)
        m.d.sync += [adding.eq(self.sum), reducing.eq(adding), self.done.eq(reducing)]
        added, _ = add_words(m, a, b, carry)
        total = Signal(width, reset_less=True)
        with m.If(~leaving.delivers[1]):
            m.d.sync += total[:WORD].eq(Mux(leaving.delivers[0], word, added[:WORD]))
        m.d.sync += total[WORD:].eq(Mux(leaving.delivers[1], word, added[WORD:]))
        with m.If(leaving.delivers.any()):
            m.d.sync += [reducing.eq(0), reducing.target.eq(leaving.target)]
            m.d.sync += reducing.writes.eq(leaving.delivers[1] | ~fields.wide)

        def correction(modulus: int) -> Any:
            return Mux(reducing.signed, modulus, Const(-modulus % 2**width, width))

        by_order = reducing.modulus == Modulus.N
        term = fields.choose(
            m, lambda f: Mux(by_order, correction(f.curve.n), correction(f.curve.p)), width
        )
        corrected, carries = add_words(m, total, term)
        too_large = Mux(fields.wide, carries[-1], carries[0])
        wraps = named(m, "wraps", Mux(reducing.signed, fields.top_bit(total), too_large))
        corrects = wraps & (reducing.modulus != Modulus.NONE)
        m.d.sync += self.wrapped.eq(wraps)

        choices = delayed(m, "plain", total), delayed(m, "corrected", corrected)
        words = []
        for start in range(0, width, WORD):
            used = reducing.writes & (fields.wide if start else 1)
            picks = Signal(2)
            m.d.sync += picks.eq(Cat(used & ~corrects, used & corrects))
            plain, other = (choice[start : start + WORD] for choice in choices)
            words.append(gate(picks[0], plain) | gate(picks[1], other))
        m.d.comb += self.result.eq(Cat(words))
        return m
