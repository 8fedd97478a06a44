"""Moves big-endian numbers between the engine's ports and a buffer, a byte in each cycle."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal

from ..logic import gate, look_up, named, or_all, view
from ..shape import Beat
from .fields import DRAW_SIZE, Fields
from .instructions import Sink, Size, Source, Transfer
from .operations import DIGEST_LIMIT


class Transfers(Elaboratable):
    """``read`` or ``write`` starts a ``transfer``, and ``value`` follows ``write`` by a cycle.

    A read clears ``buffer`` first, except that draws pile up. It ends with ``was_read``, and says
    then if the segment was ``malformed``. ``paused`` says that a beat asked for a pause. The ports
    are still unless it is ``enabled``.
    """

    def __init__(
        self, fields: Fields, sources: Mapping[Source, Any], sinks: Mapping[Sink, Any]
    ) -> None:
        self._fields, self._sources, self._sinks = fields, sources, sinks
        self.read, self.write, self.transfer = Signal(), Signal(), view(Transfer)
        self.value, self.buffer = Signal(fields.width), Signal(fields.width)
        self.enabled, self.busy, self.paused = Signal(), Signal(), Signal()
        self.was_read, self.malformed = Signal(), Signal()
        self._transfer, self._left = view(Transfer), Signal(7)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        number = self._fields.choose(m, lambda f: f.curve.size, 7)
        sizes: dict[int, Any] = {
            Size.BYTE: 1,
            Size.NUMBER: number,
            Size.DIGEST: number,
            Size.DRAW: DRAW_SIZE,
        }
        loading, clearing, shifting = Signal(), Signal(), Signal()
        byte = Signal(8)
        m.d.sync += loading.eq(self.write & (self.transfer.size != Size.EMPTY))
        m.d.sync += clearing.eq(self.read & (self.transfer.size != Size.DRAW))

        reading, taken, next_byte = self._unpack(m)
        writing, given = self._pack(m, loading)
        m.d.sync += [shifting.eq(taken), byte.eq(gate(taken, next_byte))]
        with m.If(self.read | self.write):
            m.d.sync += self._transfer.eq(self.transfer)
            m.d.sync += self._left.eq(look_up(m, "size", self.transfer.size, sizes, 7))
        with m.Elif(taken | given):
            m.d.sync += self._left.eq(self._left - 1)

        with m.If(clearing):
            m.d.sync += self.buffer.eq(0)
        with m.Elif(loading):
            m.d.sync += self.buffer.eq(self.value)
        with m.Elif(shifting | given):
            m.d.sync += self.buffer.eq(Cat(byte, self.buffer))
        m.d.comb += self.busy.eq(reading | writing)
        return m

    def _unpack(self, m: Module) -> tuple[Any, Any, Any]:
        """Return flags for a read and for a byte that it keeps, and that byte."""
        transfer, left = self._transfer, self._left
        reading, beat, held, place = Signal(), view(Beat), Signal(), Signal(3)
        seen = Signal(7)  # Bytes before this one.
        for number, port in self._sources.items():
            asking = reading & ~held & (transfer.port == number) & self.enabled
            m.d.comb += port.ready.eq(asking)
            with m.If(asking & port.valid):
                m.d.sync += [beat.eq(port.p), held.eq(1), place.eq(0)]
                m.d.sync += self.paused.eq(port.p.last & port.p.pause)

        stepping = reading & held
        empty = named(m, "empty", beat.last & (beat.count == 0))
        ends = named(m, "ends", beat.last & (place + 1 >= beat.count))
        too_long = seen >= DIGEST_LIMIT
        exact = Mux(empty, transfer.size == Size.EMPTY, (left == 1) & (ends == transfer.last))
        # A key is read to its end whatever its length, and JobControl drains other segments.
        gives_up = (left == 0) & too_long & (transfer.port != Source.KEY)
        stops = ends | Mux(transfer.last, gives_up, left == 1)
        m.d.sync += self.was_read.eq(stepping & stops)
        with m.If(self.read):
            m.d.sync += [reading.eq(1), seen.eq(0)]
        with m.If(stepping):
            m.d.sync += [place.eq(place + 1), seen.eq(seen + 1), reading.eq(~stops)]
            m.d.sync += held.eq(~ends & (place != 7))
            m.d.sync += self.malformed.eq(
                Mux(transfer.size == Size.DIGEST, empty | too_long, ~exact)
            )
        taken = named(m, "taken", stepping & ~empty & (left != 0))
        return reading, taken, beat.data.word_select(place, 8)

    def _pack(self, m: Module, loading: Any) -> tuple[Any, Any]:
        """Return flags for a write and for a byte that it gives."""
        transfer, left = self._transfer, self._left
        writing, beat, full = Signal(), view(Beat), Signal()
        top = self._fields.choose(m, lambda f: self.buffer.word_select(f.curve.size - 1, 8), 8)
        byte = named(m, "byte", Mux(transfer.size == Size.BYTE, self.buffer[:8], top))
        with m.If(self.write):
            m.d.sync += writing.eq(1)
        with m.Elif(transfer.port == Sink.NOWHERE):
            m.d.sync += writing.eq(0)

        stepping = named(m, "stepping", writing & ~loading & ~full)
        given = named(m, "given", stepping & (transfer.size != Size.EMPTY))
        with m.If(given):
            m.d.sync += [beat.data.word_select(beat.count[:3], 8).eq(byte)]
            m.d.sync += beat.count.eq(beat.count + 1)
        with m.If(stepping):
            ends = (left <= 1) & transfer.last
            m.d.sync += [writing.eq(left > 1), beat.last.eq(ends)]
            m.d.sync += full.eq(ends | (beat.count == 7))

        for number, port in self._sinks.items():
            m.d.comb += port.valid.eq(full & (transfer.port == number) & self.enabled)
            m.d.comb += port.p.eq(gate(port.valid, beat.as_value()))
        with m.If(or_all(port.valid & port.ready for port in self._sinks.values())):
            m.d.sync += [beat.eq(0), full.eq(0)]
        return writing | full, given
