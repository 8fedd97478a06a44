"""Division modulo p or n, by Bernstein and Yang's divsteps."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, signed

from ..logic import gate, named
from .adders import add_words
from .fields import WORD, Fields


class Divider(Elaboratable):
    """Gives ``a / b`` for operands below the modulus, or zero if ``b`` is zero.

    ``start`` comes with ``by_order``, and ``a`` and ``b`` follow a cycle later. It is then ``busy``
    for a fixed number of steps, of a cycle for each word. The result is ``quotient``, or minus that
    if ``negated``, and lies strictly between minus and plus the modulus.
    """

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self.start, self.by_order, self.busy = Signal(), Signal(), Signal()
        self.a, self.b = Signal(fields.width), Signal(fields.width)
        self.quotient, self.negated = Signal(fields.width), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fields, width = self._fields, self._fields.width
        loading, stepping, by_order = Signal(), Signal(), Signal()
        left = Signal(range(max(field.division_steps for field in fields.all) + 1))
        modulus = fields.choose(m, lambda f: Mux(by_order, f.curve.n, f.curve.p), width)

        # Throughout, d * b = f * a and e * b = g * a. At the end g is 0 and f is 1 or -1.
        f, g, e = (Signal(width, name=name) for name in "fge")
        d, e_negative = self.quotient, Signal()
        zeta = Signal(signed(len(left) + 1))  # -(delta + 1/2)
        swap = named(m, "swap", g[0] & zeta[-1])

        def add_if(when: Any, total: Any, term: Any, subtract: Any) -> Any:
            operand = named(m, "operand", gate(when, Mux(subtract, ~term, term)))
            return add_words(m, total, operand, when & subtract)[0]

        def halved(value: Any) -> Any:
            middle = Mux(fields.wide, value[WORD % width], value[WORD - 1])
            return named(
                m, "half", Cat(value[1:WORD], middle, value[WORD + 1 :], value[-1])[:width]
            )

        next_g = halved(add_if(g[0], g, f, zeta[-1]))
        # The modulus makes the sum even. Its sign is against that of e, which keeps e in range.
        odd = named(m, "odd", e[0] ^ g[0] & d[0])
        next_e = halved(add_if(odd, add_if(g[0], e, d, zeta[-1]), modulus, ~e_negative))

        m.d.sync += loading.eq(self.start)
        m.d.comb += self.negated.eq(f[1])
        with m.If(self.start):
            m.d.sync += [self.busy.eq(1), by_order.eq(self.by_order)]
        with m.If(loading):
            m.d.sync += [f.eq(modulus), g.eq(self.b), d.eq(0), e.eq(self.a), e_negative.eq(0)]
            m.d.sync += [zeta.eq(-1), stepping.eq(~fields.wide)]
            m.d.sync += left.eq(fields.choose(m, lambda f: f.division_steps, len(left)))
        with m.Elif(stepping):
            m.d.sync += [g.eq(next_g), e.eq(next_e), e_negative.eq(fields.top_bit(next_e))]
            m.d.sync += [zeta.eq(Mux(swap, ~zeta, zeta) - 1), left.eq(left - 1)]
            m.d.sync += [stepping.eq(~fields.wide & (left != 1)), self.busy.eq(left != 1)]
            with m.If(swap):
                m.d.sync += [f.eq(g), d.eq(e)]
        with m.Elif(self.busy):
            m.d.sync += stepping.eq(1)
        return m
