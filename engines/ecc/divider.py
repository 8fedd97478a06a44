"""Division modulo p or n, by Bernstein and Yang's divsteps."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, signed

from ..logic import gate, look_up, named
from .adders import add_words, delayed
from .fields import WORD, Fields

_KEEP, _ADD, _LOAD, _SUBTRACT = range(4)


class Divider(Elaboratable):
    """Gives ``a / b`` for operands below the modulus, or zero if ``b`` is zero.

    ``start`` comes with ``by_order``, and ``a`` and ``b`` follow two cycles later. It is ``busy``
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
        clearing, stepping, by_order = Signal(), Signal(), Signal()
        left = Signal(range(max(field.division_steps for field in fields.all) + 2))
        chosen = fields.choose(m, lambda f: Mux(by_order, f.curve.n, f.curve.p), width)
        modulus = delayed(m, "modulus", chosen)

        # Throughout, d * b = f * a and e * b = g * a. At the end g is 0 and f is 1 or -1.
        f, d = Signal(width), self.quotient
        held_g, held_e = Signal(width - 1), Signal(width - 1)
        g, e = self._sign_extended(m, held_g), self._sign_extended(m, held_e)
        zeta = Signal(signed(len(left) + 1))  # -(delta + 1/2)
        mode = Signal(2)
        odd = Signal()  # The sum for e needs the modulus to make it even.
        loading, swap = mode == _LOAD, named(m, "swap", mode == _SUBTRACT)

        def step(how: Any, total: Any, term: Any, operand: Any = 0) -> Any:
            """Operands come in this way too, which spares a multiplexer on each bit."""
            terms = {_ADD: term, _SUBTRACT: ~term, _LOAD: operand << 1}
            return add_words(m, total, look_up(m, "term", how, terms, width), how == _SUBTRACT)[0]

        next_g = step(mode, g, f, self.b)[1:]
        # The modulus has the sign that e has not, which keeps e in range.
        modulus_mode = named(m, "how", gate(odd, Mux(fields.top_bit(e), _ADD, _SUBTRACT)))
        next_e = step(modulus_mode, step(mode, e, d, self.a), modulus)[1:]
        next_zeta = named(m, "next_zeta", Mux(swap, ~zeta, zeta) - 1)
        more = left != 0

        m.d.sync += clearing.eq(self.start)
        m.d.comb += self.negated.eq(f[1])
        with m.If(self.start):
            m.d.sync += [self.busy.eq(1), by_order.eq(self.by_order)]
        with m.If(clearing):
            m.d.sync += [held_g.eq(0), held_e.eq(0), d.eq(0), zeta.eq(0)]
            m.d.sync += [mode.eq(_LOAD), stepping.eq(1)]
            m.d.sync += left.eq(fields.choose(m, lambda f: f.division_steps, len(left)))
        with m.Elif(stepping):
            m.d.sync += [
                held_g.eq(next_g),
                held_e.eq(next_e),
                zeta.eq(next_zeta),
                left.eq(left - 1),
            ]
            m.d.sync += mode.eq(gate(next_g[0], Mux(next_zeta < 0, _SUBTRACT, _ADD)))
            m.d.sync += odd.eq(more & (next_e[0] ^ next_g[0] & Mux(swap, e[0], d[0])))
            m.d.sync += [stepping.eq(~fields.wide & more), self.busy.eq(more)]
            with m.If(swap):
                m.d.sync += [f.eq(g), d.eq(e)]
        with m.Elif(self.busy):
            m.d.sync += stepping.eq(1)
        with m.If(loading):
            m.d.sync += f.eq(modulus)
        return m

    def _sign_extended(self, m: Module, half: Any) -> Any:
        """Restore the bit that halving took from a number of one word or two."""
        middle = Mux(self._fields.wide, half[WORD - 1 : WORD], half[WORD - 2])
        whole = Cat(half[: WORD - 1], middle, half[WORD:], half[-1])
        return named(m, "extended", whole[: self._fields.width])
