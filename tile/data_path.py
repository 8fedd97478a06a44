"""How a socket's public data travels: by DMA, or beat by beat through its registers."""

from typing import Any

from amaranth import Elaboratable, Module, Mux, Signal
from amaranth.lib import stream

from ..engines import Beat
from ..engines.logic import fires, forward
from .dma import Reader, Writer
from .dma_port import DmaPort
from .policy import first_fault
from .slots import Refusal
from .socket_registers import SocketRegisters


class DataPath(Elaboratable):
    """Gives a job's input on ``source`` and takes its output on ``sink``.

    ``fault`` is a code for one cycle. ``zeroise`` drops everything; then wait for ``clean``.
    """

    def __init__(self, registers: SocketRegisters, port: DmaPort) -> None:
        self._registers = registers
        self._reader, self._writer = Reader(port), Writer(port)
        self.busy, self.start, self.direct = Signal(), Signal(), Signal()
        self.segments, self.privilege = self._reader.segments, Signal(2)
        self.source = stream.Signature(Beat).create()
        self.sink = stream.Signature(Beat).flip().create()
        self.flushed, self.fault = Signal(), Signal(6)
        self.zeroise, self.clean = Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        registers = self._registers
        m.submodules.reader = reader = self._reader
        m.submodules.writer = writer = self._writer
        for channel, register in ((reader, registers.sources), (writer, registers.destinations)):
            m.d.comb += [
                channel.list.eq(register.stored(m, ~self.busy)),
                channel.start.eq(self.start & ~self.direct),
                channel.privilege.eq(self.privilege),
                channel.zeroise.eq(self.zeroise),
            ]

        pushed, waiting = stream.Signature(Beat).create(), stream.Signature(Beat).create()
        push, peek = registers.push.value, registers.peek.value
        with m.If(~pushed.valid):
            with m.If(registers.data_in.written):
                m.d.sync += pushed.p.data.eq(registers.data_in.value)
            with m.If(registers.push.written):
                m.d.sync += [pushed.valid.eq(self.direct), pushed.p.count.eq(push.count)]
                m.d.sync += [pushed.p.last.eq(push.last), pushed.p.pause.eq(push.pause)]
        with m.If(registers.pop.written):
            m.d.sync += waiting.valid.eq(0)
        with m.If(self.direct & fires(self.sink)):
            m.d.sync += [waiting.valid.eq(1), waiting.p.eq(self.sink.p)]
            m.d.sync += waiting.p.count.eq(self.sink.p.size())
        with m.If(fires(pushed)):
            m.d.sync += pushed.valid.eq(0)
        with m.If(~self.busy | self.zeroise):
            m.d.sync += [port.valid.eq(0) for port in (pushed, waiting)]
            m.d.sync += [port.payload.eq(0) for port in (pushed, waiting)]

        with m.If(self.direct):
            m.d.comb += [*forward(pushed, self.source), self.source.p.eq(pushed.p)]
            m.d.comb += self.sink.ready.eq(~waiting.valid)
        with m.Else():
            m.d.comb += [*forward(reader.o, self.source), self.source.p.eq(reader.o.p)]
            m.d.comb += forward(self.sink, writer.i)

        fault = first_fault(
            (reader.bus_error | writer.bus_error, Refusal.BUS_ERROR),
            (writer.overflow, Refusal.OUTPUT_TOO_SMALL),
        )
        m.d.comb += [
            writer.i.p.eq(self.sink.p),
            registers.produced.value.eq(Mux(self.direct, 0, writer.produced)),
            registers.status.value.can_push.eq(self.busy & self.direct & ~pushed.valid),
            registers.data_out.value.eq(waiting.p.data),
            peek.valid.eq(waiting.valid),
            peek.count.eq(waiting.p.count),
            peek.last.eq(waiting.p.last),
            peek.pause.eq(waiting.p.pause),
            self.flushed.eq(writer.flushed & ~waiting.valid),
            self.fault.eq(fault),
            self.clean.eq(reader.clean & writer.clean),
        ]
        return m
