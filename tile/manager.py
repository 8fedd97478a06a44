"""The registers of the tile as a whole: what it has, its interrupts, and keys from software."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, unsigned
from amaranth.lib import data

from ..engines import Status
from ..engines.logic import named, or_all, view
from .policy import new_key_fault
from .registers import Register, RegisterBlock
from .slot_streams import ask
from .slots import MAX_SLOTS, Handle, KeySpec, Refusal
from .socket import Socket
from .vault import Action, Vault

MAX_SOCKETS = 8


class Contents(data.Struct):
    sockets: unsigned(8)
    key_slots: unsigned(8)
    slots: unsigned(8)
    debug: unsigned(1)


class Interrupts(data.Struct):
    done: unsigned(MAX_SOCKETS)
    refused: unsigned(1)


class Policy(data.Struct):
    refuse_weak_keys: unsigned(1)


class NoiseStatus(data.Struct):
    started: unsigned(1)
    failed: unsigned(1)


class VaultStatus(data.Struct):
    code: unsigned(6)
    busy: unsigned(1)
    wiping: unsigned(1)


class TileRegisters(RegisterBlock):
    name = "tile"

    def __init__(self) -> None:
        self.contents = Register("r", Contents, "Sockets, key slots, all slots; debug is allowed.")
        self.pending = Register("rw1c", Interrupts, "A socket's job ended; a write was refused.")
        self.enabled = Register("rw", Interrupts, "Which of `pending` raise the interrupt.")
        self.policy = Register(
            "rw", Policy, "Refuse XTS keys with equal halves. Set at reset.", init=1
        )
        self.live = Register("r", MAX_SLOTS, "Bit n is set if slot n holds a key or context.")
        self.key_child = Register("w", KeySpec, "What the next key derives, if anything.")
        self.key_begin = Register("w", KeySpec, "Reserves a slot for a key.")
        self.key_data = Register("w", 32, "The key's next four bytes, the first lowest.")
        self.key_end = Register("w", 1, "1 makes the key live if it is whole; 0 drops it.")
        self.erase = Register("w", Handle, "Erases a key with its contexts, or one context.")
        self.erase_slot = Register("w", 5, "Erases whatever is in this slot.")
        self.vault = Register("r", VaultStatus, "`code` says how the last of the above ended.")
        self.imported = Register("r", Handle, "The last key that `key_end` made.")
        self.disabled = Register("rw", MAX_SOCKETS, "Bit n stops the clock of socket n's engine.")
        self.noise = Register("r", NoiseStatus, "The start-up test passed; a health test failed.")
        self.insecure_random = Register("r", 32, "The light generator, or 0 if it has no seed.")
        super().__init__()


class Manager(Elaboratable):
    """Its vault port has no wire from the contents. Make it first: ``key_data`` cannot wait."""

    def __init__(self, vault: Vault) -> None:
        self.registers = TileRegisters()
        self.writer_privilege, self.refused, self.irq = Signal(2), Signal(), Signal()
        self.debug = Signal()
        self.sockets: Sequence[Socket] = ()
        self._vault, self._port = vault, vault.port()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        registers, vault, sockets = self.registers, self._vault, self.sockets
        contents, events = registers.contents.value, registers.pending.csr.f
        refused = or_all(
            [self.refused, self._serve_keys(m), *(socket.refused for socket in sockets)]
        )
        m.d.comb += [
            contents.sockets.eq(len(sockets)),
            contents.key_slots.eq(vault.key_slots),
            contents.slots.eq(vault.slots),
            registers.live.value.eq(vault.live),
            events.done.set.eq(Cat(socket.done for socket in sockets)),
            events.refused.set.eq(refused),
            registers.vault.value.wiping.eq(or_all(part.wiping for part in (vault, *sockets))),
        ]
        pending, enabled = registers.pending.value.as_value(), registers.enabled.value.as_value()
        m.d.sync += self.irq.eq((pending & enabled).any())
        after_reset, debug = Signal(init=1), Signal()
        m.d.sync += [after_reset.eq(0), debug.eq(debug | after_reset & self.debug)]
        m.d.comb += contents.debug.eq(debug)
        for socket in sockets:
            m.d.comb += socket.allow_weak_key.eq(~registers.policy.value.refuse_weak_keys)
            m.d.comb += socket.disabled.eq(registers.disabled.value[socket.number])
            m.d.comb += socket.debug.eq(debug)
        return m

    def _serve_keys(self, m: Module) -> Any:
        """Return a strobe for a write that came at the wrong time."""
        registers, port, request = self.registers, self._port, self._port.request.p
        code, imported = Signal(6), view(Handle)
        label = Signal.like(request.label)
        slot = Signal(range(MAX_SLOTS))
        victim, eraser = view(Handle), Signal(2)
        is_open = Signal()  # ``slot`` is reserved for an import.
        words, low_word = Signal(range(130)), Signal(32)
        whole = named(m, "whole", words == (label.spec.length + 3) >> 2)
        child = registers.key_child.stored(m)
        m.d.comb += [
            registers.vault.value.code.eq(code),
            registers.imported.value.eq(imported),
            request.handle.slot.eq(slot),
            request.label.eq(label),
            request.row.eq(words[1:]),
        ]
        commands = [registers.key_begin, registers.key_end, registers.erase, registers.erase_slot]
        commanded = named(m, "commanded", or_all(register.written for register in commands))
        may_add = is_open & (self.writer_privilege == label.owner)
        refused = Signal()

        def end(status: Any) -> None:
            m.d.sync += code.eq(status)
            m.next = "IDLE"

        with m.FSM() as fsm:
            with m.State("IDLE"):
                with m.If(registers.key_begin.written):
                    m.d.sync += [
                        label.spec.eq(registers.key_begin.value),
                        label.purpose.child.eq(child),
                    ]
                    m.d.sync += [label.owner.eq(self.writer_privilege), words.eq(0)]
                    m.next = "BEGIN"
                with m.If(registers.key_data.written & may_add & ~whole):
                    word = registers.key_data.value
                    m.d.comb += [port.request.valid.eq(1), request.action.eq(Action.WRITE)]
                    m.d.comb += request.data.eq(Cat(Mux(words[0], low_word, word), word))
                    m.d.sync += [low_word.eq(word), words.eq(words + 1)]
                with m.Elif(registers.key_data.written):
                    m.d.comb += refused.eq(1)
                with m.If(registers.key_end.written):
                    m.d.sync += [low_word.eq(0), imported.eq(0)]
                    with m.If(~may_add):
                        end(Refusal.EMPTY_SLOT)
                    with m.Elif(registers.key_end.value & whole):
                        m.next = "COMMIT"
                    with m.Else():
                        m.d.sync += code.eq(Mux(registers.key_end.value, Status.BAD_KEY_LENGTH, 0))
                        m.next = "DROP"
                with m.If(registers.erase.written):
                    m.d.sync += [victim.eq(registers.erase.value), eraser.eq(self.writer_privilege)]
                    m.next = "ERASE"
                with m.If(registers.erase_slot.written):
                    m.d.sync += [
                        victim.eq(registers.erase_slot.value),
                        eraser.eq(self.writer_privilege),
                    ]
                    m.next = "FIND"
            with m.State("BEGIN"):
                m.d.sync += code.eq(new_key_fault(label.spec, label.purpose.child))
                m.next = "RESERVE"
                with m.If(is_open):  # An import that was never ended.
                    m.next = "BEGIN"
                    with m.If(ask(m, port, Action.DISCARD)):
                        m.d.sync += [is_open.eq(0), low_word.eq(0)]
            with m.State("RESERVE"):
                with m.If(code != 0):
                    end(code)
                with m.Else(), m.If(ask(m, port, Action.RESERVE_KEY)):
                    m.d.sync += [slot.eq(port.answer.handle.slot), is_open.eq(port.answer.found)]
                    with m.If(port.answer.found | ~port.answer.retry):
                        end(Mux(port.answer.found, Status.OK, Refusal.VAULT_FULL))
            with m.State("COMMIT"), m.If(ask(m, port, Action.COMMIT)):
                m.d.sync += [imported.eq(port.answer.handle), is_open.eq(0)]
                end(Status.OK)
            with m.State("DROP"), m.If(ask(m, port, Action.DISCARD)):
                m.d.sync += is_open.eq(0)
                end(code)
            with m.State("FIND"):
                m.d.comb += request.handle.eq(victim)
                with m.If(ask(m, port, Action.INSPECT)):
                    m.d.sync += victim.eq(port.answer.handle)
                    m.next = "ERASE"
            with m.State("ERASE"):
                m.d.comb += [request.handle.eq(victim), request.label.owner.eq(eraser)]
                with m.If(ask(m, port, Action.ERASE)):
                    denied = Mux(eraser < port.answer.label.owner, Refusal.NOT_OWNER, Status.OK)
                    end(Mux(port.answer.found, denied, Refusal.EMPTY_SLOT))

        busy = ~fsm.ongoing("IDLE")
        m.d.comb += registers.vault.value.busy.eq(busy)
        return refused | busy & (commanded | registers.key_data.written)
