"""The key vault."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, unsigned
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..engines.logic import first_set, gate, named, or_all, view
from . import access
from .slots import GENERATION_BITS, MAX_SLOTS, SLOT_ROWS, Handle, Label


class Action(enum.Enum, shape=4):
    INSPECT = 0
    READ = 1
    RESERVE_KEY = 2
    RESERVE_CONTEXT = 3
    WRITE = 4
    COMMIT = 5
    """Makes a reserved slot live, under the request's label."""
    ERASE = 6
    """Only if the handle is current and the label's owner may."""
    DISCARD = 7
    SEAL = 8
    """As ``ERASE``. From then on only a purge or a reset erases the key."""


class Request(data.Struct):
    action: Action
    handle: Handle
    row: range(SLOT_ROWS)
    data: unsigned(64)
    label: Label


class Answer(data.Struct):
    """``found``: the handle is current, or a slot was reserved. If not, ``retry`` says that one
    will soon be free. ``handle`` is the slot's own."""

    found: unsigned(1)
    sealed: unsigned(1)
    retry: unsigned(1)
    handle: Handle
    label: Label


class _Entry(data.Struct):
    generation: unsigned(GENERATION_BITS)
    label: Label


class Vault(Elaboratable):
    """Slots of 512 bytes: first those for keys, then those for the contexts of suspended jobs.

    A slot is free and zero, reserved by one writer, live and whole, or being wiped. Erasing ends
    ``live`` at once, also for the contexts of a key. A reset erases everything, and
    ``started`` rises when that is wiped. Each ``purge`` erases such slots while it is high.

    It serves one request in each cycle, earlier ports first, and answers two cycles later. Nobody
    holds a lock, so a stalled engine delays no other.
    """

    def __init__(self, key_slots: int, context_slots: int) -> None:
        if key_slots < 1 or context_slots < 1 or key_slots + context_slots > MAX_SLOTS:
            raise ValueError(f"the vault has at least one slot of each sort and {MAX_SLOTS} in all")
        self.key_slots, self.slots = key_slots, key_slots + context_slots
        self.live, self.sealed = Signal(self.slots), Signal(key_slots)
        self.wiping, self.started = Signal(), Signal()
        self.purge_contexts, self.purge_unsealed, self.purge_sealed = (Signal() for _ in range(3))
        self._ports: list[Any] = []

    def port(self, *, reads: bool = False) -> Any:
        """Return a client's end. Only one that ``reads`` has a wire from the contents."""
        members = {
            "request": Out(stream.Signature(Request)),
            "answered": In(1),
            "answer": In(Answer),
        }
        port = wiring.Signature(members | ({"data": In(64)} if reads else {})).create()
        self._ports.append(port)
        return port

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ports = self._ports
        grants = first_set(m, Cat(port.request.valid for port in ports))
        request, asker, answer = view(Request), Signal(len(ports)), view(Answer)
        offers = (
            gate(grant, port.request.payload) for grant, port in zip(grants, ports, strict=True)
        )
        m.d.sync += [request.eq(or_all(offers)), asker.eq(grants)]

        def asks(*actions: Action) -> Any:
            return named(m, "asks", or_all(request.action == action for action in actions))

        m.submodules.entries = entries = Memory(shape=_Entry, depth=self.slots, init=[])
        entry, new_entry = entries.read_port(domain="comb"), entries.write_port()
        slot = request.handle.slot
        generation = Signal.like(request.handle.generation, init=1)
        reserved = Signal(self.slots)
        dirty = Signal(self.slots, init=2**self.slots - 1)
        chosen = named(m, "chosen", (Const(1) << slot)[: self.slots])
        live = named(m, "live", (self.live & chosen).any())
        found = named(m, "found", live & (entry.data.generation == request.handle.generation))
        sealed = named(m, "sealed", (self.sealed & chosen).any())
        committing = asks(Action.COMMIT)
        m.d.comb += [
            entry.addr.eq(slot),
            new_entry.addr.eq(slot),
            new_entry.data.generation.eq(generation),
            new_entry.data.label.eq(request.label),
            new_entry.en.eq(committing),
        ]
        m.d.sync += [
            answer.found.eq(found),
            answer.sealed.eq(sealed),
            answer.label.eq(entry.data.label),
            answer.handle.slot.eq(slot),
            answer.handle.generation.eq(Mux(committing, generation, entry.data.generation)),
        ]
        with m.If(committing):
            m.d.sync += generation.eq(generation + 1)

        for_keys = Const(2**self.key_slots - 1, self.slots)
        pool = named(m, "pool", Mux(asks(Action.RESERVE_KEY), for_keys, ~for_keys))
        reserving = asks(Action.RESERVE_KEY, Action.RESERVE_CONTEXT)
        taken = first_set(m, pool & ~(self.live | reserved | dirty))
        with m.If(reserving):
            m.d.sync += [
                answer.found.eq(taken.any()),
                answer.retry.eq((pool & dirty).any()),
                answer.handle.slot.eq(_index(taken)),
            ]

        doomed = [Mux(bit, self.purge_sealed, self.purge_unsealed) for bit in self.sealed]
        for context in range(self.key_slots, self.slots):
            key = Signal(range(self.key_slots), name=f"key_of_{context}")
            with m.If(committing & chosen[context]):
                m.d.sync += key.eq(request.label.purpose.binding.key)
            doomed.append(self.purge_contexts | ~self.live.bit_select(key, 1))

        may_erase = found & access.may_erase(request.label.owner, entry.data.label.owner, sealed)
        erasing = asks(Action.DISCARD) & ~sealed | asks(Action.ERASE) & may_erase
        erased = named(m, "erased", gate(erasing, chosen) | Cat(doomed) & self.live)
        committed = gate(committing, chosen)
        contents, wiped = self._contents(m, request, dirty)
        m.d.sync += [
            self.live.eq((self.live | committed) & ~erased),
            reserved.eq((reserved | gate(reserving, taken)) & ~committed & ~erased),
            dirty.eq(dirty & ~wiped | erased),
            self.sealed.eq((self.sealed | gate(asks(Action.SEAL) & may_erase, chosen)) & ~erased),
            self.started.eq(self.started | ~dirty.any()),
        ]

        for number, port in enumerate(ports):
            m.d.comb += [port.request.ready.eq(grants[number]), port.answer.eq(answer)]
            m.d.sync += port.answered.eq(asker[number])
            if "data" in port.signature.members:
                m.d.comb += port.data.eq(contents)
        return m

    def _contents(self, m: Module, request: Any, dirty: Signal) -> tuple[Any, Any]:
        """Serve reads and writes, and wipe in the other cycles. Return the row read, and the slot
        that is wiped at the end of this cycle."""
        m.submodules.rows = rows = Memory(shape=64, depth=self.slots * SLOT_ROWS, init=[])
        reader, writer = rows.read_port(), rows.write_port()
        victim, row, busy = Signal(range(self.slots)), Signal(range(SLOT_ROWS)), Signal()
        reading, writing = request.action == Action.READ, request.action == Action.WRITE
        serving = named(m, "serving", reading | writing)
        wiping = named(m, "wiping", busy & ~serving)
        address = named(
            m, "address", Mux(serving, Cat(request.row, request.handle.slot), Cat(row, victim))
        )
        m.d.comb += [
            writer.addr.eq(address),
            writer.data.eq(gate(writing, request.data)),
            writer.en.eq(writing | wiping),
            # When idle it reads a wiped row, so that its output register forgets erased keys.
            reader.addr.eq(address),
            reader.en.eq(~writer.en),
        ]
        m.d.sync += self.wiping.eq(dirty.any())

        finishing = named(m, "finishing", wiping & row.all())
        with m.If(wiping):
            m.d.sync += [row.eq(row + 1), busy.eq(~finishing)]
        with m.If(~busy & dirty.any()):
            m.d.sync += [victim.eq(_index(first_set(m, dirty))), busy.eq(1)]
        return reader.data, gate(finishing, Const(1) << victim)


def _index(one_hot: Any) -> Any:
    return or_all(gate(bit, Const(number)) for number, bit in enumerate(one_hot))
