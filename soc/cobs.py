"""Consistent overhead byte stuffing: frames without zeros, each followed by one."""

from typing import Any

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from ..engines.logic import fires, view

_LONGEST_RUN = 254


class Symbol(data.Struct):
    """A byte of a frame, or its ``end``."""

    byte: unsigned(8)
    end: unsigned(1)


class Decoder(wiring.Component):
    """A damaged frame comes out wrong, for its checksum to catch. The next is not affected."""

    i: In(stream.Signature(8))
    o: Out(stream.Signature(Symbol))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        left, owes_zero, byte = Signal(8), Signal(), self.i.payload
        m.d.comb += [
            self.i.ready.eq(self.o.ready),
            self.o.valid.eq(self.i.valid & ((byte == 0) | (left != 0) | owes_zero)),
            self.o.p.byte.eq(Mux(left != 0, byte, 0)),
            self.o.p.end.eq(byte == 0),
        ]
        with m.If(fires(self.i)):
            with m.If(byte == 0):
                m.d.sync += [left.eq(0), owes_zero.eq(0)]
            with m.Elif(left == 0):
                m.d.sync += [left.eq(byte - 1), owes_zero.eq(byte != _LONGEST_RUN + 1)]
            with m.Else():
                m.d.sync += left.eq(left - 1)
        return m


class Encoder(wiring.Component):
    """Gathers one run while it sends the one before, so the line does not idle."""

    i: In(stream.Signature(Symbol))
    o: Out(stream.Signature(8))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.waiting = waiting = SyncFIFOBuffered(width=8, depth=2 * _LONGEST_RUN + 5)
        m.submodules.runs = runs = SyncFIFO(width=9, depth=16)

        length, symbol, new_run = Signal(8), self.i.p, view(Symbol)
        run = view(Symbol)
        m.d.comb += [runs.w_data.eq(new_run), run.eq(runs.r_data)]
        full = length == _LONGEST_RUN
        m.d.comb += [waiting.w_data.eq(symbol.byte), new_run.byte.eq(length)]
        with m.If(self.i.valid & (full | symbol.end | (symbol.byte == 0))):
            m.d.comb += [runs.w_en.eq(1), self.i.ready.eq(runs.w_rdy & ~full)]
            m.d.comb += new_run.end.eq(symbol.end & ~full)
            with m.If(runs.w_rdy):
                m.d.sync += length.eq(0)
        with m.Elif(self.i.valid):
            m.d.comb += [waiting.w_en.eq(1), self.i.ready.eq(waiting.w_rdy)]
            m.d.sync += length.eq(length + waiting.w_rdy)

        left, ends = Signal(8), Signal()
        with m.If(left != 0):
            m.d.comb += [self.o.valid.eq(waiting.r_rdy), self.o.payload.eq(waiting.r_data)]
            m.d.comb += waiting.r_en.eq(self.o.ready)
            m.d.sync += left.eq(left - fires(self.o))
        with m.Elif(ends):
            m.d.comb += self.o.valid.eq(1)
            m.d.sync += ends.eq(~self.o.ready)
        with m.Else():
            m.d.comb += [self.o.valid.eq(runs.r_rdy), self.o.payload.eq(run.byte + 1)]
            m.d.comb += runs.r_en.eq(self.o.ready)
            with m.If(fires(self.o)):
                m.d.sync += [left.eq(run.byte), ends.eq(run.end)]
        return m
