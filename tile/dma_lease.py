"""A DMA channel in and one out, for one socket or for several in turn."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal
from amaranth.lib import stream

from ..engines import Beat
from ..engines.logic import first_set, forward, gate, named, or_all
from .dma import Reader, Writer
from .dma_port import DmaPort


class Lease:
    """A socket's end. It may ``start`` once ``granted``, which lasts while it ``wants``."""

    def __init__(self) -> None:
        self.wants, self.start, self.zeroise = Signal(), Signal(), Signal()
        self.sources, self.destinations = Signal(32), Signal(32)
        self.segments, self.privilege = Signal(4), Signal(2)
        self.o, self.i = stream.Signature(Beat).create(), stream.Signature(Beat).create()
        self.granted, self.clean, self.flushed = Signal(), Signal(init=1), Signal(init=1)
        self.bus_error, self.outside = Signal(), Signal()
        self.overflow, self.written = Signal(), Signal(4)


class DmaPair(Elaboratable):
    def __init__(self, port: DmaPort) -> None:
        self._reader, self._writer = Reader(port), Writer(port)
        self._leases: list[Lease] = []

    def lease(self) -> Lease:
        self._leases.append(Lease())
        return self._leases[-1]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.reader = reader = self._reader
        m.submodules.writer = writer = self._writer
        leases, owner = self._leases, Signal(len(self._leases), init=1)
        wanted = Cat(lease.wants for lease in leases)
        free = named(m, "free", ~(owner & wanted).any())
        # Sockets that share the channels lie far from them, so what can wait passes a register.
        domain = "sync" if len(leases) > 1 else "comb"
        if len(leases) > 1:
            with m.If(free & wanted.any()):
                m.d.sync += owner.eq(first_set(m, wanted))

        def owners(member: str) -> Any:
            return or_all(gate(owner[n], getattr(lease, member)) for n, lease in enumerate(leases))

        zeroise = owners("zeroise") | free & or_all(lease.zeroise for lease in leases)
        start = Signal()
        m.d[domain] += start.eq(owners("start"))
        for channel, buffers in ((reader, "sources"), (writer, "destinations")):
            m.d.comb += [channel.list.eq(owners(buffers)), channel.start.eq(start)]
            m.d.comb += [channel.privilege.eq(owners("privilege")), channel.zeroise.eq(zeroise)]
        m.d.comb += reader.segments.eq(owners("segments"))
        m.d.comb += writer.i.p.eq(or_all(gate(owner[n], x.i.p) for n, x in enumerate(leases)))
        for number, lease in enumerate(leases):
            m.d.comb += [lease.granted.eq(owner[number]), lease.o.p.eq(reader.o.p)]
            with m.If(owner[number] | free):
                m.d.comb += lease.clean.eq(reader.clean & writer.clean & ~zeroise)
            with m.If(owner[number]):
                m.d.comb += [
                    *forward(reader.o, lease.o),
                    *forward(lease.i, writer.i),
                    lease.flushed.eq(writer.flushed),
                    lease.bus_error.eq(reader.bus_error | writer.bus_error),
                    lease.outside.eq(reader.outside | writer.outside),
                    lease.overflow.eq(writer.overflow),
                ]
            m.d[domain] += lease.written.eq(gate(owner[number], writer.written))
        return m
