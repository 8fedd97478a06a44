"""Joins pieces of any length into beats."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..logic import forward
from ..shape import Beat


class Packer(wiring.Component):
    """On ``i`` any beat may be short. Aligned beats pass at once; others a byte in each cycle."""

    i: In(stream.Signature(Beat))
    o: Out(stream.Signature(Beat))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        piece, held, count, taken = self.i.p, Signal(64), Signal(4), Signal(4)
        used_up = self.i.valid & (taken == piece.count)
        with m.If((count == 0) & (taken == 0) & (piece.count[3] | piece.last)):
            m.d.comb += [*forward(self.i, self.o), self.o.p.eq(piece)]
        with m.Else():
            m.d.comb += [self.o.p.data.eq(held), self.o.p.count.eq(count)]
            with m.If(used_up & piece.last):
                m.d.comb += [self.o.p.last.eq(1), self.o.p.pause.eq(piece.pause)]
                m.d.comb += forward(self.i, self.o)
            with m.Elif(count[3]):
                m.d.comb += self.o.valid.eq(1)
            with m.Elif(used_up):
                m.d.comb += self.i.ready.eq(1)
            with m.Elif(self.i.valid):
                m.d.sync += held.word_select(count[:3], 8).eq(piece.data.word_select(taken[:3], 8))
                m.d.sync += [count.eq(count + 1), taken.eq(taken + 1)]
            with m.If(self.o.valid & self.o.ready):
                m.d.sync += [held.eq(0), count.eq(0)]
            with m.If(self.i.ready):
                m.d.sync += taken.eq(0)
        return m
