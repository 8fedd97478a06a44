"""How a socket's public data travels: by DMA, or beat by beat through registers or a data port."""

from typing import Any

from amaranth import Elaboratable, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring

from ..engines import Beat
from ..engines.buffers import halved
from ..engines.logic import fires, forward, gate
from .dma_lease import Lease
from .policy import first_fault
from .profile import TileProfile
from .slots import Refusal
from .socket_registers import SocketRegisters


class DataPath(Elaboratable):
    """Gives a job's input on ``source`` and takes its output on ``sink``.

    ``fault`` is a code for one cycle. ``zeroise`` drops everything; then wait for ``clean``.
    A job may ``start`` when it is ``ready``.
    """

    def __init__(
        self, registers: SocketRegisters, lease: Lease, profile: TileProfile, port: Any
    ) -> None:
        self._registers = registers
        self._lease, self._port = lease, port
        self._has_direct = profile.direct_data
        self._is_distant = profile.shared_dma and not profile.compact
        self.busy, self.start, self.direct = Signal(), Signal(), Signal()
        self.segments, self.privilege = lease.segments, lease.privilege
        self.sources, self.destinations = lease.sources, lease.destinations
        self.source = stream.Signature(Beat).create()
        self.sink = stream.Signature(Beat).flip().create()
        self.flushed, self.fault = Signal(), Signal(6)
        self.zeroise, self.clean, self.ready = Signal(), Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        registers = self._registers
        lease, produced = self._lease, Signal(32)
        m.d.comb += [
            lease.wants.eq(self.busy & ~self.direct),
            lease.start.eq(self.start & ~self.direct),
            lease.zeroise.eq(self.zeroise),
        ]
        # It outlasts a zeroise, so that software knows how much to wipe.
        m.d.sync += produced.eq(gate(~self.start, produced + lease.written))

        outlet = lease.i
        if self._is_distant:  # The channels are too far away for an engine's own handshake.
            outlet, stage = stream.Signature(Beat).create(), Module()
            m.submodules.outlet = ResetInserter(self.zeroise)(stage)
            wiring.connect(m, halved(stage, outlet), wiring.flipped(lease.i))

        pushed, waiting = stream.Signature(Beat).create(), stream.Signature(Beat).create()
        push, peek = registers.push.value, registers.peek.value
        with m.If(~pushed.valid & self._has_direct):
            for number, word in enumerate(registers.data_in.words):
                with m.If(word.element.w_stb):
                    m.d.sync += pushed.p.data.word_select(number, 32).eq(word.element.w_data)
            with m.If(registers.push.written):
                m.d.sync += [pushed.valid.eq(self.direct), pushed.p.count.eq(push.count)]
                m.d.sync += [pushed.p.last.eq(push.last), pushed.p.pause.eq(push.pause)]
        popped = Signal()
        with m.If(registers.pop.written | popped):
            m.d.sync += waiting.valid.eq(0)
        with m.If(self.direct & self._has_direct & fires(self.sink)):
            m.d.sync += [waiting.valid.eq(1), waiting.p.eq(self.sink.p)]
            m.d.sync += waiting.p.count.eq(self.sink.p.size())
        with m.If(fires(pushed)):
            m.d.sync += pushed.valid.eq(0)
        if port := self._port:
            m.d.comb += [
                port.open.eq(self.busy & self.direct & ~self.zeroise),
                port.privilege.eq(self.privilege),
                port.i.ready.eq(port.open & (~pushed.valid | pushed.ready)),
                port.o.valid.eq(waiting.valid),
                port.o.p.eq(waiting.p),
                popped.eq(port.o.ready),
            ]
            with m.If(fires(port.i)):
                m.d.sync += [pushed.valid.eq(1), pushed.p.eq(port.i.p)]
            with m.If(fires(self.sink) & (self.sink.p.size() == 0)):  # No DMA would ask for it.
                m.d.sync += waiting.valid.eq(0)
        with m.If(~self.busy | self.zeroise):
            m.d.sync += [beats.valid.eq(0) for beats in (pushed, waiting)]
            m.d.sync += [beats.payload.eq(0) for beats in (pushed, waiting)]

        with m.If(self.direct & self._has_direct):
            m.d.comb += [*forward(pushed, self.source), self.source.p.eq(pushed.p)]
            m.d.comb += self.sink.ready.eq(~waiting.valid | popped)
        with m.Else():
            m.d.comb += [*forward(lease.o, self.source), self.source.p.eq(lease.o.p)]
            m.d.comb += forward(self.sink, outlet)

        fault = first_fault(
            (lease.outside, Refusal.OUTSIDE_WINDOW),
            (lease.bus_error, Refusal.BUS_ERROR),
            (lease.overflow, Refusal.OUTPUT_TOO_SMALL),
            (self.direct & (not self._has_direct), Refusal.DMA_ONLY),
        )
        m.d.comb += [
            outlet.p.eq(self.sink.p),
            registers.produced.value.eq(produced),
            registers.status.value.can_push.eq(
                registers.held & self.busy & self.direct & ~pushed.valid
            ),
            registers.data_out.value.eq(waiting.p.data),
            peek.valid.eq(waiting.valid),
            peek.count.eq(waiting.p.count),
            peek.last.eq(waiting.p.last),
            peek.pause.eq(waiting.p.pause),
            self.flushed.eq(lease.flushed & ~lease.i.valid & ~waiting.valid),
            self.fault.eq(fault),
            self.clean.eq(lease.clean),
            self.ready.eq(lease.clean & (lease.granted | self.direct)),
        ]
        return m
