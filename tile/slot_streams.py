"""Slots as streams: how a socket moves keys and contexts between the vault and its engine."""

from typing import Any

from amaranth import Elaboratable, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream

from ..engines import Beat
from ..engines.buffers import halved
from ..engines.logic import fires, view
from ..engines.shape import KEY_LIMIT
from .slots import MAX_SLOTS, SLOT_ROWS, Handle, Label
from .vault import Action, Vault


def ask(m: Module, port: Any, action: Any) -> Any:
    """Make one request of the vault from an FSM state. Return a strobe for its answer."""
    waiting = Signal()
    m.d.comb += [port.request.valid.eq(~waiting), port.request.p.action.eq(action)]
    m.d.sync += waiting.eq(Mux(waiting, ~port.answered, fires(port.request)))
    return waiting & port.answered


class SlotReader(Elaboratable):
    """After ``start``, streams ``length`` bytes of ``slot``, a beat every four cycles.

    Its owner holds both steady, and resets it if the slot stops being live. With no ``vault`` it
    is never busy, and takes no area.
    """

    def __init__(self, vault: Vault | None) -> None:
        self._port = vault and vault.port(reads=True)
        self.start, self.busy = Signal(), Signal()
        self.slot = Signal(range(MAX_SLOTS))
        self.length = Signal(range(KEY_LIMIT + 1))
        self.o = stream.Signature(Beat).create()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        port, row = self._port, Signal(range(SLOT_ROWS))
        if not port:
            return m
        left = self.length - 8 * row
        m.d.comb += [port.request.p.handle.slot.eq(self.slot), port.request.p.row.eq(row)]
        with m.If(self.start & ~self.busy):
            m.d.sync += [self.busy.eq(1), row.eq(0)]
        with m.If(self.busy & ~self.o.valid):
            with m.If(ask(m, port, Action.READ)):
                m.d.sync += [self.o.valid.eq(1), self.o.p.data.eq(port.data), row.eq(row + 1)]
                m.d.sync += [self.o.p.last.eq(left <= 8), self.o.p.count.eq(left)]
        with m.If(fires(self.o)):
            m.d.sync += [self.o.valid.eq(0), self.o.p.data.eq(0), self.busy.eq(~self.o.p.last)]
        return m


class SlotWriter(Elaboratable):
    """Writes one segment into a free slot, which is of no use to anyone until ``commit``.

    Hold ``commit`` (once ``complete``) or ``discard`` until ``idle``. ``label`` needs no length.
    """

    def __init__(self, vault: Vault) -> None:
        self._port = vault.port()
        self.i = stream.Signature(Beat).create()
        self.for_context, self.label = Signal(), view(Label)
        self.commit, self.discard = Signal(), Signal()
        self.idle, self.pending, self.complete = Signal(), Signal(), Signal()
        self.vault_full, self.overflow = Signal(), Signal()
        self.committed, self.handle = Signal(), view(Handle)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        port, request = self._port, self._port.request.p
        length, inlet = Signal(range(KEY_LIMIT + 1)), Module()
        m.submodules.inlet = ResetInserter(self.discard | self.committed)(inlet)
        beats = halved(inlet, self.i)
        m.d.comb += [
            self.pending.eq(beats.valid),
            request.row.eq(length[3:]),
            request.data.eq(beats.p.data),
            request.label.eq(self.label),
            request.label.spec.length.eq(length),
            self.handle.eq(port.answer.handle),
        ]
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.idle.eq(~beats.valid)
                m.d.sync += length.eq(0)
                with m.If(beats.valid & ~self.discard):
                    m.next = "RESERVE"
            with m.State("RESERVE"):
                action = Mux(self.for_context, Action.RESERVE_CONTEXT, Action.RESERVE_KEY)
                with m.If(ask(m, port, action)):
                    m.d.sync += request.handle.slot.eq(port.answer.handle.slot)
                    with m.If(port.answer.found):
                        m.next = "WRITE"
                    with m.Else():
                        m.d.comb += self.vault_full.eq(~port.answer.retry)
                        m.next = "IDLE"
            with m.State("WRITE"):
                with m.If(self.discard):
                    m.next = "SETTLE"
                with m.Elif(length == KEY_LIMIT):
                    m.d.comb += self.overflow.eq(1)
                with m.Else():
                    m.d.comb += [
                        port.request.valid.eq(beats.valid),
                        request.action.eq(Action.WRITE),
                    ]
                    m.d.comb += beats.ready.eq(port.request.ready)
                    with m.If(fires(beats)):
                        m.d.sync += length.eq(length + beats.p.size())
                        with m.If(beats.p.last):
                            m.next = "SETTLE"
            with m.State("SETTLE"):  # Lets the answer to the last write go by.
                m.d.comb += self.complete.eq(1)
                m.next = "COMPLETE"
            with m.State("COMPLETE"):
                m.d.comb += [self.complete.eq(1), self.overflow.eq(beats.valid)]
                with m.If(self.discard):
                    m.next = "DISCARD"
                with m.Elif(self.commit):
                    m.next = "COMMIT"
            with m.State("COMMIT"), m.If(ask(m, port, Action.COMMIT)):
                m.d.comb += self.committed.eq(1)
                m.next = "IDLE"
            with m.State("DISCARD"), m.If(ask(m, port, Action.DISCARD)):
                m.next = "IDLE"
        return m
