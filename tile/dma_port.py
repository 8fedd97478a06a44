"""The one bus port that all DMA channels share, with the only two byte rotators."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from ..engines.logic import first_set, gate, named, or_all, view
from . import access
from .tile_registers import ManagementRegisters


class Transfer(data.Struct):
    """``count`` bytes within one bus word. In ``data`` the first is byte ``lane``, cyclically."""

    address: unsigned(32)
    count: range(9)
    lane: unsigned(3)
    write: unsigned(1)
    descriptor: unsigned(1)
    privilege: unsigned(2)
    data: unsigned(64)


class Completion(data.Struct):
    error: unsigned(1)
    outside: unsigned(1)
    """The error is that no window allowed it."""
    descriptor: unsigned(1)
    count: range(9)
    data: unsigned(64)


def _rotate(m: Module, word: Any, amount: Any) -> Any:
    for bit in range(3):
        word = named(m, "rotated", Mux(amount[bit], word.rotate_left(8 << bit), word))
    return word


class DmaPort(Elaboratable):
    """Serves its channels in turn, a transfer in each cycle, and completes them in order.

    One that no window allows never reaches the bus.
    """

    IN_FLIGHT = 8

    def __init__(self, bus: Any, privilege: Any, settings: ManagementRegisters) -> None:
        self._bus, self._privilege, self._settings = bus, privilege, settings
        self._channels: list[Any] = []

    def channel(self) -> Any:
        completions = stream.Signature(Completion, always_ready=True)
        members = {"transfer": Out(stream.Signature(Transfer)), "completion": In(completions)}
        self._channels.append(wiring.Signature(members).create())
        return self._channels[-1]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, channels = self._bus, self._channels
        tag_layout = data.StructLayout(
            {"owner": len(channels), "descriptor": 1, "count": 4, "rotation": 3}
        )
        m.submodules.tags = tags = SyncFIFO(width=tag_layout.size, depth=self.IN_FLIGHT)
        current, owner = view(Transfer), Signal(len(channels))

        requests = Cat(channel.transfer.valid for channel in channels)
        later = Signal(len(channels))  # Those whose turn comes before the others' next.
        first_later, first = first_set(m, requests & later), first_set(m, requests)
        grants = named(m, "grants", Mux(first_later.any(), first_later, first))
        accepted = named(m, "accepted", bus.stb & ~bus.stall)
        blocked = Signal()  # It fails once the transfers before it are back.
        failing = named(m, "failing", blocked & ~tags.r_rdy)
        advance = named(m, "advance", ~owner.any() | accepted | failing)
        offering = named(m, "offering", owner.any() & tags.w_rdy & ~blocked)
        allowed = self._allowed(m, current)
        m.d.sync += blocked.eq(blocked & ~failing | offering & ~allowed)
        with m.If(advance):
            offers = (gate(grants[n], channel.transfer.p) for n, channel in enumerate(channels))
            m.d.sync += [current.eq(or_all(offers)), owner.eq(grants), later.eq(-(grants << 1))]

        offset, new_tag, old_tag = (
            current.address[:3],
            tag_layout(tags.w_data),
            tag_layout(tags.r_data),
        )
        m.d.comb += [
            bus.stb.eq(offering & allowed),
            bus.cyc.eq(bus.stb | tags.r_rdy),
            bus.we.eq(current.write),
            bus.adr.eq(current.address[3:]),
            bus.sel.eq(((Const(1) << current.count) - 1) << offset),
            bus.dat_w.eq(_rotate(m, current.data, named(m, "outward", offset - current.lane))),
            self._privilege.eq(current.privilege),
            tags.w_en.eq(accepted),
            new_tag.owner.eq(owner),
            new_tag.descriptor.eq(current.descriptor),
            new_tag.count.eq(current.count),
            new_tag.rotation.eq(current.lane - offset),
            tags.r_en.eq(bus.ack | bus.err),
        ]

        word, error, outside, tag = Signal(64), Signal(), Signal(), view(tag_layout)
        m.d.sync += [word.eq(gate(bus.ack, bus.dat_r)), error.eq(bus.err | failing)]
        m.d.sync += [tag.eq(gate(tags.r_en, old_tag) | gate(failing, owner)), outside.eq(failing)]
        inward = _rotate(m, word, tag.rotation)
        for number, channel in enumerate(channels):
            completion = channel.completion
            m.d.comb += [
                channel.transfer.ready.eq(advance & grants[number]),
                completion.valid.eq(tag.owner[number]),
                completion.p.error.eq(error),
                completion.p.outside.eq(outside),
                completion.p.descriptor.eq(tag.descriptor),
                completion.p.count.eq(tag.count),
                completion.p.data.eq(inward),
            ]
        return m

    def _allowed(self, m: Module, transfer: Any) -> Any:
        starts, ends = self._settings.window_start, self._settings.window_end
        windows = (
            (starts.shape(start.element.r_data), ends.shape(end.element.r_data))
            for start, end in zip(starts.words, ends.words, strict=True)
        )
        wanted = transfer.address, transfer.write, transfer.privilege
        return named(m, "allowed", or_all(access.in_window(*each, *wanted) for each in windows))
