"""The DRBG's way out: digests or bytes, as a segment of the length that was asked for."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..logic import byte_mask, fires, gate, named, swap_bytes
from ..shape import Beat
from .entropy import COUNT


class Output(wiring.Component):
    """``start`` opens a segment of ``length`` bytes. It is filled from ``bytes``, in multiples of
    eight, or from big-endian ``words``. What comes beyond its end is dropped."""

    start: In(1)
    length: In(COUNT)
    bytes: In(stream.Signature(8))
    words: In(stream.Signature(64))
    o: Out(stream.Signature(Beat))
    ended: Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        left, held, count = Signal(COUNT), Signal(64), Signal(range(9))
        whole, last = count[3], named(m, "last", left <= 8)
        word = Mux(whole, held, swap_bytes(self.words.payload))
        leaving = named(m, "leaving", self.o.ready | self.ended)
        m.d.comb += [
            self.ended.eq(left == 0),
            self.bytes.ready.eq(~whole),
            self.words.ready.eq(leaving),
            self.o.valid.eq((whole | self.words.valid) & ~self.ended),
            self.o.p.count.eq(Mux(last, left, 8)),
            self.o.p.data.eq(word & byte_mask(gate(self.o.valid, self.o.p.count))),
            self.o.p.last.eq(last),
        ]
        with m.If(fires(self.bytes)):
            m.d.sync += [held.eq(Cat(held[8:], self.bytes.payload)), count.eq(count + 1)]
        with m.If(whole & leaving):
            m.d.sync += [held.eq(0), count.eq(0)]
        with m.If(self.start):
            m.d.sync += left.eq(self.length)
        with m.Elif(fires(self.o)):
            m.d.sync += left.eq(gate(~last, left - 8))
        return m
