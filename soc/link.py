"""The link to the host: frames between a byte stream and RAM, with no work for the CPU."""

from typing import Any

from amaranth import Const, Module, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from ..engines.logic import fires
from ..tile.buses import data_bus
from ..tile.registers import Register, RegisterBlock
from . import cobs

CHECKSUM_SIZE = 4
_SIZE_BITS = 20


def _crc() -> Any:
    return CRC32_ISO_HDLC(data_width=8).create()


class LinkStatus(data.Struct):
    length: unsigned(_SIZE_BITS)
    received: unsigned(1)
    sending: unsigned(1)


class LinkRegisters(RegisterBlock):
    name = "link"

    def __init__(self) -> None:
        self.receive_at = Register("w", 32, "Where the next frame goes.")
        self.receive = Register(
            "w", _SIZE_BITS, "Awaits a frame of at most this size, checksum included."
        )
        self.send_from = Register("w", 32, "Where the next frame is; a multiple of 8.")
        self.send = Register("w", _SIZE_BITS, "Sends so many bytes, and their checksum.")
        self.status = Register("r", LinkStatus, "`length` is that of the frame `received`.")
        super().__init__()


class Link(wiring.Component):
    """A frame is its bytes and their CRC-32, stuffed with COBS. Damaged or overlong frames are
    dropped. Bytes wait on ``rx`` until software asks for a frame."""

    rx: Any
    tx: Any
    writes: Any
    reads: Any
    irq: Signal

    def __init__(self) -> None:
        self.registers = LinkRegisters()
        line, bus = stream.Signature(8), Out(data_bus())
        super().__init__(
            {"rx": In(line), "tx": Out(line), "writes": bus, "reads": bus, "irq": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._receive(m)
        self._send(m)
        return m

    def _receive(self, m: Module) -> None:
        registers, bus = self.registers, self.writes
        m.submodules.decoder = decoder = cobs.Decoder()
        m.submodules.rx_crc = crc = _crc()
        wiring.connect(m, wiring.flipped(self.rx), decoder.i)
        start, capacity = registers.receive_at.stored(m), registers.receive.stored(m)
        symbol, armed, received, overlong = decoder.o.p, Signal(), Signal(), Signal()
        length, address, byte = Signal(_SIZE_BITS), Signal(32), Signal(8)
        m.d.comb += [
            decoder.o.ready.eq(armed & (~bus.stb | ~bus.stall)),
            crc.data.eq(symbol.byte),
            crc.valid.eq(fires(decoder.o) & ~symbol.end),
            crc.start.eq(fires(decoder.o) & symbol.end),
            bus.we.eq(1),
            bus.adr.eq(address[3:]),
            bus.sel.eq(Const(1) << address[:3]),
            bus.dat_w.eq(byte.replicate(8)),
            registers.status.value.received.eq(received),
            registers.status.value.length.eq(length - CHECKSUM_SIZE),
            self.irq.eq(received),
        ]
        m.d.comb += bus.cyc.eq(1)
        with m.If(~bus.stall):
            m.d.sync += bus.stb.eq(0)
        with m.If(crc.valid & (length == capacity)):
            m.d.sync += overlong.eq(1)
        with m.Elif(crc.valid):
            m.d.sync += [bus.stb.eq(1), address.eq(start + length), byte.eq(symbol.byte)]
            m.d.sync += length.eq(length + 1)
        with m.If(crc.start & crc.match_detected & ~overlong & (length > CHECKSUM_SIZE)):
            m.d.sync += [armed.eq(0), received.eq(1)]
        with m.Elif(crc.start):
            m.d.sync += [length.eq(0), overlong.eq(0)]
        with m.If(registers.receive.written):
            m.d.sync += [armed.eq(1), received.eq(0), length.eq(0)]

    def _send(self, m: Module) -> None:
        registers, bus = self.registers, self.reads
        m.submodules.encoder = encoder = cobs.Encoder()
        m.submodules.tx_crc = crc = _crc()
        wiring.connect(m, encoder.o, wiring.flipped(self.tx))
        out, start = encoder.i, registers.send_from.stored(m)
        left, word, place = Signal(_SIZE_BITS), Signal(64), Signal(3)
        m.d.comb += [bus.cyc.eq(1), crc.data.eq(out.p.byte)]

        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(registers.send.written & (registers.send.value != 0)):
                m.d.comb += crc.start.eq(1)
                m.d.sync += [left.eq(registers.send.value), bus.adr.eq(start[3:]), place.eq(0)]
                m.next = "ASK"
            with m.State("ASK"):
                m.d.comb += bus.stb.eq(1)
                with m.If(~bus.stall):
                    m.d.sync += bus.adr.eq(bus.adr + 1)
                    m.next = "READ"
            with m.State("READ"), m.If(bus.ack | bus.err):
                m.d.sync += word.eq(bus.dat_r)
                m.next = "BYTES"
            with m.State("BYTES"):
                m.d.comb += [out.valid.eq(1), out.p.byte.eq(word.word_select(place, 8))]
                m.d.comb += crc.valid.eq(out.ready)
                with m.If(out.ready):
                    m.d.sync += [left.eq(left - 1), place.eq(place + 1)]
                    with m.If(left == 1):
                        m.d.sync += place.eq(0)
                        m.next = "CHECKSUM"
                    with m.Elif(place.all()):
                        m.next = "ASK"
            with m.State("CHECKSUM"):
                m.d.comb += [out.valid.eq(1), out.p.byte.eq(crc.crc.word_select(place[:2], 8))]
                m.d.comb += out.p.end.eq(place == CHECKSUM_SIZE)
                m.d.sync += place.eq(place + out.ready)
                with m.If(out.ready & out.p.end):
                    m.next = "IDLE"
        m.d.comb += registers.status.value.sending.eq(~fsm.ongoing("IDLE"))
