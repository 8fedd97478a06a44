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

    ``uses`` has a bit for each operand, which is zero without it. They wait in ``operands``.
    Three cycles after ``sum``, that is ``done``: ``result`` is reduced, and ``wrapped`` says if
    it had to be. At other times ``result`` is zero.
    """

    def __init__(self, fields: Fields, multiplier: Multiplier) -> None:
        self._fields, self._multiplier = fields, multiplier
        self.a, self.b = Signal(fields.width), Signal(fields.width)
        self.load, self.uses = Signal(name="load"), Signal(2, name="uses")
        self.carry, self.sum = Signal(name="carry"), view(Sum)
        self.operands = Signal(fields.width), Signal(fields.width)
        self.result, self.done = Signal(fields.width), view(Sum)
        self.wrapped = Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fields, width = self._fields, self._fields.width
        word, leaving = self._multiplier.word, self._multiplier.leaving
        carry = Signal()
        with m.If(self.load):
            m.d.sync += carry.eq(self.carry)
        for held, offered, used in zip(self.operands, (self.a, self.b), self.uses, strict=True):
            with m.If(self.load & ~used):  # A flip-flop's reset does this for nothing.
                m.d.sync += held.eq(0)
            with m.Elif(self.load):
                m.d.sync += held.eq(offered)

        adding, summed, reducing = view(Sum), view(Sum), view(Sum)
        m.d.sync += [adding.eq(self.sum), reducing.eq(summed), self.done.eq(reducing)]
        added, _ = add_words(m, *self.operands, carry)
        total = Signal(width, reset_less=True)
        with m.If(~leaving.delivers[1]):
            m.d.sync += total[:WORD].eq(Mux(leaving.delivers[0], word, added[:WORD]))
        m.d.sync += total[WORD:].eq(Mux(leaving.delivers[1], word, added[WORD:]))
        with m.If(leaving.delivers.any()):
            m.d.comb += summed.target.eq(leaving.target)
            m.d.comb += summed.writes.eq(leaving.delivers[1] | ~fields.wide)
        with m.Else():
            m.d.comb += summed.eq(adding)

        def correction(modulus: int) -> Any:
            return Mux(summed.signed, modulus, Const(-modulus % 2**width, width))

        by_order = summed.modulus == Modulus.N
        term = fields.choose(
            m, lambda f: Mux(by_order, correction(f.curve.n), correction(f.curve.p)), width
        )
        corrected, carries = add_words(m, total, delayed(m, "correction", term))
        plain, corrected = delayed(m, "plain", total), delayed(m, "corrected", corrected)
        overflows, done = delayed(m, "overflows", Cat(carries)), self.done
        too_large = Mux(fields.wide, overflows[-1], overflows[0])
        m.d.comb += self.wrapped.eq(Mux(done.signed, fields.top_bit(plain), too_large))
        corrects = named(m, "corrects", self.wrapped & (done.modulus != Modulus.NONE))
        result = named(m, "reduced", Mux(corrects, corrected, plain))
        low, high = gate(done.writes, result[:WORD]), gate(done.writes & fields.wide, result[WORD:])
        m.d.comb += self.result.eq(Cat(low, high))
        return m
