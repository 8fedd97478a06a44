"""The tile's DMA as an AXI4 manager."""

from typing import Any

from amaranth import Array, Cat, Module, Signal
from amaranth.lib import stream

from ...engines.logic import fires, named
from ..dma_port import DmaPort
from .bus import INCR, mark_privilege

_LONGEST_BURST = 4
_PATIENCE = 3
"""A burst waits so many cycles for its next word."""
_WORD_SIZE, _PAGE_WORD_BITS = 3, 9  # No burst may cross 4 KiB.


def _queue(m: Module, width: int) -> tuple[Any, Any]:
    """Return the two ends of a FIFO that keeps nothing of what has left it."""
    depth = DmaPort.IN_FLIGHT
    i, o = (stream.Signature(width).create() for _ in range(2))
    entries, full = Array(Signal(width, name="entry") for _ in range(depth)), Signal(depth)
    head, tail = Signal(range(depth)), Signal(range(depth))
    m.d.comb += [i.ready.eq(~full.bit_select(head, 1)), o.valid.eq(full.bit_select(tail, 1))]
    m.d.comb += o.payload.eq(entries[tail])
    for end, place, payload in ((i, head, i.payload), (o, tail, 0)):
        with m.If(fires(end)):
            m.d.sync += [entries[place].eq(payload), full.bit_select(place, 1).eq(end is i)]
            m.d.sync += place.eq(place + 1)
    return i, o


class _Gatherer:
    """Joins words at consecutive addresses into a burst on ``addresses``."""

    def __init__(self, m: Module, bus: Any, privilege: Any, offered: Any, addresses: Any) -> None:
        first, owner = Signal.like(bus.adr), Signal(2)
        self.count, waited = Signal(range(_LONGEST_BURST + 1)), Signal(range(_PATIENCE + 1))
        follows = (bus.adr == first + self.count) & bus.adr[:_PAGE_WORD_BITS].any()
        ripe = named(m, "ripe", (self.count == _LONGEST_BURST) | (waited == _PATIENCE))
        self.takes = named(m, "takes", (self.count == 0) | follows & (privilege == owner) & ~ripe)
        self.closes = named(m, "closes", (ripe | offered & ~self.takes) & ~addresses.valid)

        m.d.comb += [addresses.p.size.eq(_WORD_SIZE), addresses.p.burst.eq(INCR)]
        burst = Signal.like(addresses.payload)
        for field in ("addr", "len", "prot", "user"):
            m.d.comb += getattr(addresses.p, field).eq(getattr(burst, field))
        with m.If(addresses.ready):
            m.d.sync += addresses.valid.eq(0)
        with m.If(self.closes):
            m.d.sync += [burst.addr.eq(first << _WORD_SIZE), burst.len.eq(self.count - 1)]
            m.d.sync += [*mark_privilege(burst, owner), addresses.valid.eq(1)]
            m.d.sync += [self.count.eq(0), waited.eq(0)]
        with m.Elif(offered & self.takes):
            m.d.sync += [self.count.eq(self.count + 1), waited.eq(0)]
            with m.If(self.count == 0):
                m.d.sync += [first.eq(bus.adr), owner.eq(privilege)]
        with m.Elif((self.count != 0) & ~ripe):
            m.d.sync += waited.eq(waited + 1)


def drive_dma(bus: Any, privilege: Any, axi: Any) -> Module:
    """Each queue has room for all words in flight, so no answer ever has to wait on the bus."""
    m = Module()
    order, oldest = _queue(m, 2)
    offered = named(m, "offered", bus.cyc & bus.stb & order.ready)
    reads = _Gatherer(m, bus, privilege, offered & ~bus.we, axi.ar)
    writes = _Gatherer(m, bus, privilege, offered & bus.we, axi.aw)
    m.d.comb += [
        order.valid.eq(offered & (bus.we & writes.takes | ~bus.we & reads.takes)),
        order.payload.eq(Cat(bus.we, bus.we & (writes.count == 0))),
        bus.stall.eq(~order.valid),
    ]
    _send_words(m, bus, order.valid & bus.we, writes, axi.w)

    answers, answer = _queue(m, 65)
    verdicts, verdict = _queue(m, 1)
    is_write, starts_burst = oldest.payload
    failed = Signal()  # The burst that is being answered.
    error = named(m, "error", answer.payload[64] & ~is_write | is_write & failed & ~starts_burst)
    error = named(m, "error", error | starts_burst & verdict.payload)
    m.d.comb += [
        axi.r.ready.eq(1),
        answers.valid.eq(axi.r.valid),
        answers.payload.eq(Cat(axi.r.p.data, axi.r.p.resp[1])),
        axi.b.ready.eq(1),
        verdicts.valid.eq(axi.b.valid),
        verdicts.payload.eq(axi.b.p.resp[1]),
        answer.ready.eq(oldest.valid & ~is_write),
        verdict.ready.eq(starts_burst),
        oldest.ready.eq(fires(answer) | fires(verdict) | is_write & ~starts_burst),
        bus.ack.eq(oldest.ready & ~error),
        bus.err.eq(oldest.ready & error),
        bus.dat_r.eq(answer.payload),
    ]
    with m.If(fires(verdict)):
        m.d.sync += failed.eq(verdict.payload)
    return m


def _send_words(m: Module, bus: Any, accepted: Any, writes: _Gatherer, w: Any) -> None:
    """A word waits until the length of its burst is known."""
    words, word = _queue(m, 72)
    lengths, length = _queue(m, len(writes.count))
    sent = Signal.like(writes.count)
    m.d.comb += [
        words.valid.eq(accepted),
        words.payload.eq(Cat(bus.dat_w, bus.sel)),
        lengths.valid.eq(writes.closes),
        lengths.payload.eq(writes.count - 1),
        w.valid.eq(length.valid),
        w.payload.eq(Cat(word.payload, sent == length.payload)),
        word.ready.eq(fires(w)),
        length.ready.eq(fires(w) & w.p.last),
    ]
    with m.If(fires(w)):
        m.d.sync += sent.eq(sent + 1)
        with m.If(w.p.last):
            m.d.sync += sent.eq(0)
