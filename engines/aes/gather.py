"""Beats into blocks."""

from typing import Any

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..logic import fires, gate, join, swap_bytes, view
from ..shape import Beat


class TextBlock(data.Struct):
    """``count`` bytes, big-endian, then zeros."""

    data: unsigned(128)
    count: range(17)
    last: unsigned(1)
    pause: unsigned(1)


class Gather(wiring.Component):
    """Joins the beats of each segment in pairs. Gives a block at most every other cycle.

    For ciphertext stealing it looks one block ahead: while ``o`` is valid and ``next_known``,
    ``next_short`` says that the following block ends its segment with under 16 bytes.
    """

    i: In(stream.Signature(Beat))
    o: Out(stream.Signature(TextBlock))
    next_known: Out(1)
    next_short: Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        half, have_half, beat = view(Beat), Signal(), self.i.p
        m.d.comb += [
            self.i.ready.eq(~have_half | ~self.o.valid & ~half.last),
            self.next_known.eq(have_half & (half.last | self.i.valid)),
            self.next_short.eq(Mux(half.last, ~half.pause, ~beat.count[3] & ~beat.pause)),
        ]
        with m.If(fires(self.o)):
            m.d.sync += self.o.valid.eq(0)
        with m.If(~have_half & self.i.valid):
            m.d.sync += [half.eq(beat), have_half.eq(1)]
        with m.If(self.next_known & ~self.o.valid):
            second = gate(~half.last, swap_bytes(beat.data))
            m.d.sync += [
                have_half.eq(0),
                self.o.valid.eq(1),
                self.o.p.data.eq(join([swap_bytes(half.data), second])),
                self.o.p.count.eq(Mux(half.last, half.count, 8 + beat.count)),
                self.o.p.last.eq(half.last | beat.last),
                self.o.p.pause.eq(Mux(half.last, half.pause, beat.pause)),
            ]
        return m
