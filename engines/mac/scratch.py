"""The memory in which keyed hashes keep what they must read twice, or count before they read."""

from typing import Any

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import enum, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..logic import fires, gate, named, sweep
from ..shape import Beat

STRING_LIMIT = 1024
"""The most bytes in a salt, info, function name or customisation string."""
_ROWS = STRING_LIMIT // 8


class Region(enum.Enum, shape=2):
    KEY = 0
    STRING = 1
    DIGEST = 2
    """It lies in the end of ``KEY``, which by then holds a block at most."""


class Scratch(wiring.Component):
    """Stores a segment from ``i`` in ``region``. While ``replay`` is high, gives it back on ``o``,
    extended with zeros to ``at_least`` beats."""

    region: In(Region)
    i: In(stream.Signature(Beat, always_ready=True))
    o: Out(stream.Signature(Beat))
    replay: In(1)
    at_least: In(5)
    sizes: Out(range(STRING_LIMIT + 1)).array(len(Region))
    overflow: Out(1)
    zeroised: Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rows = rows = Memory(shape=64, depth=2 * _ROWS, init=[])
        reader, writer = rows.read_port(), rows.write_port()
        wiping, wipe_row = sweep(m, 2 * _ROWS + 1)  # In the last cycle it reads a wiped row.
        region, row = self.region.as_value(), Signal(range(_ROWS + 1))
        size = Array(self.sizes)[region]
        offset = row[:-1] | gate(self.region == Region.DIGEST, _ROWS - 8)
        address = named(m, "address", offset + gate(self.region == Region.STRING, _ROWS))

        reading = named(m, "reading", self.replay & (~self.o.valid | self.o.ready & ~self.o.p.last))
        m.d.comb += [
            writer.addr.eq(Mux(wiping, wipe_row, address)),
            writer.data.eq(gate(~wiping, self.i.p.data)),
            writer.en.eq(Mux(wiping, ~wipe_row[-1], self.i.valid)),
            reader.addr.eq(writer.addr),
            reader.en.eq(~writer.en & (reading | wiping)),
            self.overflow.eq(row == _ROWS),
            self.zeroised.eq(~wiping),
        ]
        with m.If(self.i.valid):
            m.d.sync += [size.eq(8 * row + self.i.p.count), row.eq(row + 1)]
            with m.If(self.i.p.last | self.overflow):
                m.d.sync += row.eq(0)

        left, in_text = named(m, "left", size - 8 * row), Signal()
        extended = self.at_least != 0
        last = named(m, "last", Mux(extended, row + 1 == self.at_least, left <= 8))
        m.d.comb += self.o.p.data.eq(gate(in_text, reader.data))
        with m.If(fires(self.o)):
            m.d.sync += self.o.valid.eq(0)
        with m.If(reading):
            m.d.sync += [self.o.valid.eq(1), self.o.p.last.eq(last), in_text.eq(left > 0)]
            m.d.sync += [
                self.o.p.count.eq(Mux(last & ~extended, left, 8)),
                row.eq(gate(~last, row + 1)),
            ]
        return m
