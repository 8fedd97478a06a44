"""DMA channels: lists of buffers, of any alignment and length, to and from beats."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, ResetInserter, Signal, unsigned
from amaranth.lib import data, stream
from amaranth.lib.memory import Memory

from ..engines import Beat
from ..engines.logic import fires, gate, named, sweep, view
from .dma_port import DmaPort

_ROWS = 16


class Buffer(data.Struct):
    """An entry of a list in memory. Without ``more`` it ends its segment, or a destination list."""

    address: unsigned(32)
    length: unsigned(30)
    more: unsigned(1)
    pause: unsigned(1)


class _Channel(Elaboratable):
    """Walks a list, with a ring of bytes between bus and engine. Byte n of the ring is in lane
    n mod 8, so either side can move any run of up to eight bytes at once.

    ``zeroise`` stops it. It is ``clean`` again when its transfers are back and the ring is wiped.
    """

    def __init__(self, port: DmaPort) -> None:
        self._port = port.channel()
        self.start, self.list, self.privilege = Signal(), Signal(32), Signal(2)
        self.bus_error, self.outside = Signal(), Signal()
        self.zeroise, self.clean = Signal(), Signal()

        self._in_flight = Signal(range(DmaPort.IN_FLIGHT + 3))
        self._buffer = view(Buffer)
        self._head, self._tail = Signal(range(16 * _ROWS)), Signal(range(16 * _ROWS))
        self._level = (self._head - self._tail)[: len(self._head)]

    def elaborate(self, platform: Any) -> Module:
        outer, m = Module(), Module()
        stopping = Signal()  # The wipe must come after the last transfer.
        outer.d.sync += stopping.eq(self.zeroise | stopping & (self._in_flight != 0))
        outer.submodules.job = ResetInserter(self.zeroise | stopping)(m)
        transfer, completion = self._port.transfer, self._port.completion
        outer.d.sync += self._in_flight.eq(self._in_flight + fires(transfer) - completion.valid)
        self._wiping, self._wipe_row = sweep(m, _ROWS)
        m.d.comb += [
            self.clean.eq(~self._wiping & (self._in_flight == 0)),
            self.bus_error.eq(completion.valid & completion.p.error),
            self.outside.eq(completion.valid & completion.p.outside),
            transfer.p.privilege.eq(self.privilege),
        ]
        self._work(m)
        return outer

    def _work(self, m: Module) -> None:
        raise NotImplementedError

    def _ring(self, m: Module, put_at: Any, count: Any, word: Any, get_at: Any) -> Any:
        """Store ``count`` bytes of ``word``. Return the eight from ``get_at`` on, in lane order."""
        lanes = []
        stored = named(m, "stored", ((Const(1) << count) - 1)[:8] << put_at[:3])
        word = named(m, "word", gate(~self._wiping, word))
        for lane in range(8):
            m.submodules[f"lane{lane}"] = memory = Memory(shape=8, depth=_ROWS, init=[])
            writer, reader = memory.write_port(), memory.read_port(domain="comb")
            m.d.comb += [
                writer.en.eq(self._wiping | stored[lane] | stored.bit_select(lane + 8, 1)),
                writer.addr.eq(Mux(self._wiping, self._wipe_row, put_at[3:] + (put_at[:3] > lane))),
                writer.data.eq(word.word_select(lane, 8)),
                reader.addr.eq(get_at[3:] + (get_at[:3] > lane)),
            ]
            lanes.append(reader.data)
        return Cat(lanes)

    def _fetch(self, m: Module, then: str) -> None:
        """Add the states from ``FETCH`` on, which load the next entry of the list."""
        transfer, completion, entry = self._port.transfer, self._port.completion, self._entry
        with m.State("FETCH"):
            m.d.comb += [transfer.valid.eq(1), transfer.p.descriptor.eq(1), transfer.p.count.eq(8)]
            m.d.comb += transfer.p.address.eq(entry << 3)
            with m.If(transfer.ready):
                m.d.sync += entry.eq(entry + 1)
                m.next = "AWAIT"
        with m.State("AWAIT"):
            m.d.sync += self._buffer.eq(completion.p.data)
            with m.If(completion.valid & completion.p.descriptor & ~completion.p.error):
                m.next = then

    def _restart(self, m: Module) -> None:
        self._entry = Signal(29)
        with m.If(self.start):
            m.d.sync += self._entry.eq(self.list[3:])
            m.d.comb += self.bus_error.eq(self.list[:3].any())

    def _move(self, m: Module, when: Any, most: Any, lane: Any) -> Any:
        """Offer the next bytes of the buffer, up to the end of a word. Return how many."""
        transfer, buffer = self._port.transfer, self._buffer
        in_word = named(m, "in_word", (8 - buffer.address[:3])[:4])
        count = in_word
        for limit in (buffer.length, most):
            fewer = ~limit[3:].any() & (limit[:3] < count)
            count = named(m, "count", Mux(fewer, limit[:3], count))
        m.d.comb += [transfer.valid.eq(when), transfer.p.address.eq(buffer.address)]
        m.d.comb += [transfer.p.count.eq(count), transfer.p.lane.eq(lane)]
        with m.If(fires(transfer)):
            m.d.sync += [buffer.address.eq(buffer.address + count)]
            m.d.sync += [buffer.length.eq(buffer.length - count)]
        return count


class Reader(_Channel):
    """Reads ``segments`` segments, or up to a pause, and joins each one's buffers."""

    def __init__(self, port: DmaPort) -> None:
        super().__init__(port)
        self.segments = Signal(4)
        self.o = stream.Signature(Beat).create()

    def _work(self, m: Module) -> None:
        buffer, completion, head, tail = self._buffer, self._port.completion, self._head, self._tail
        promised = Signal.like(head)  # Where the head will be when all reads are back.
        segments = Signal.like(self.segments)
        ending = Signal()  # The ring holds, or awaits, all that is left of a segment.
        self._restart(m)

        with m.FSM():
            with m.State("IDLE"), m.If(self.start):
                m.d.sync += segments.eq(self.segments)
                m.next = "FETCH"
            self._fetch(m, then="READ")
            with m.State("READ"):
                room = (promised - tail)[: len(head)] < 8 * (_ROWS - 2)
                more_bytes = named(m, "more_bytes", buffer.length != 0)
                count = self._move(m, more_bytes & room & ~ending, Const(8), promised[:3])
                with m.If(fires(self._port.transfer)):
                    m.d.sync += promised.eq(promised + count)
                with m.If(~more_bytes & ~ending):
                    m.next = "FETCH"
                    with m.If(~buffer.more):
                        m.d.sync += [ending.eq(1), segments.eq(segments - 1)]
                        m.d.sync += self.o.p.pause.eq(buffer.pause)
                        with m.If(buffer.pause | (segments == 1)):
                            m.next = "IDLE"

        arrived = gate(completion.valid & ~completion.p.descriptor, completion.p.count)
        arrived = named(m, "arrived", gate(~self._wiping & ~completion.p.error, arrived))
        m.d.sync += head.eq(head + arrived)
        aligned_tail = Cat(Const(0, 3), tail[3:])
        level = named(m, "level", self._level)
        m.d.comb += [
            self.o.p.data.eq(self._ring(m, head, arrived, completion.p.data, aligned_tail)),
            self.o.p.count.eq(level),
            self.o.p.last.eq(level <= 8),
            self.o.valid.eq(~self.o.p.last | ending & (head == promised)),
        ]
        with m.If(fires(self.o)):
            m.d.sync += tail.eq(tail + 8)
            with m.If(self.o.p.last):
                m.d.sync += [head.eq(0), tail.eq(0), promised.eq(0), ending.eq(0)]


class Writer(_Channel):
    """Writes the bytes of all beats, end to end, over the buffers. A null list has none."""

    def __init__(self, port: DmaPort) -> None:
        super().__init__(port)
        self.i = stream.Signature(Beat).create()
        self.written = Signal(4)
        self.flushed, self.overflow = Signal(), Signal()

    def _work(self, m: Module) -> None:
        buffer, transfer, head, tail = self._buffer, self._port.transfer, self._head, self._tail
        level = named(m, "level", self._level)
        waiting = named(m, "waiting", head != tail)
        self._restart(m)

        with m.FSM():
            with m.State("WRITE"):
                room = named(m, "room", buffer.length != 0)
                count = self._move(m, waiting & room, level, tail[:3])
                m.d.comb += transfer.p.write.eq(1)
                with m.If(fires(transfer)):
                    m.d.sync += tail.eq(tail + count)
                    m.d.comb += self.written.eq(count)
                with m.If(self.start):
                    m.d.sync += [buffer.length.eq(0), buffer.more.eq(self.list != 0)]
                with m.Elif(~room & buffer.more):
                    m.next = "FETCH"
                with m.Else():
                    m.d.comb += self.overflow.eq(waiting & ~room)
                    m.d.comb += self.flushed.eq(~waiting & (self._in_flight == 0))
            self._fetch(m, then="WRITE")

        # Beats enter whole. After a short one the ring drains, and starts again from lane 0.
        beat = self.i.p
        has_room = Signal()
        m.d.sync += has_room.eq(level < 8 * (_ROWS - 2))
        m.d.comb += self.i.ready.eq(~head[:3].any() & has_room)
        aligned_head = Cat(Const(0, 3), head[3:])
        entering = gate(fires(self.i), Const(8))
        m.d.comb += transfer.p.data.eq(self._ring(m, aligned_head, entering, beat.data, tail))
        with m.If(fires(self.i)):
            m.d.sync += head.eq(head + beat.size())
        with m.Elif(~waiting):
            m.d.sync += [head.eq(0), tail.eq(0)]
