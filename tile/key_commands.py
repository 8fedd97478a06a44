"""What software may ask of the vault: to import, seal and erase."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal

from ..engines import Status
from ..engines.logic import gate, named, or_all, view
from . import access
from .policy import first_fault, new_key_fault
from .slot_streams import ask
from .slots import MAX_SLOTS, Handle, Refusal
from .tile_registers import TileRegisters
from .vault import Action, Vault


class KeyCommands(Elaboratable):
    """Its vault port has no wire from the contents. Make it first: ``key_data`` cannot wait.

    ``done`` pulses as a command ends, and ``code`` then says how. A ``panic`` drops an import.
    """

    def __init__(self, registers: TileRegisters, vault: Vault) -> None:
        self._registers, self._port = registers, vault.port()
        self.panic, self.done, self.code = Signal(), Signal(), Signal(6)
        self.privilege = Signal(2)
        """Of whoever gave the last command."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        registers, port, request = self._registers, self._port, self._port.request.p
        code, imported, label = self.code, view(Handle), Signal.like(request.label)
        slot, victim, sealing = Signal(range(MAX_SLOTS)), view(Handle), Signal()
        is_open = Signal()  # ``slot`` is reserved for an import.
        words, low_word = Signal(range(130)), Signal(32)
        whole = named(m, "whole", words == (label.spec.length + 3) >> 2)
        child, holder = registers.key_child.stored(m), registers.holder.value
        m.d.comb += [
            registers.imported.value.eq(imported),
            request.handle.slot.eq(slot),
            request.label.eq(label),
            request.row.eq(words[1:]),
        ]
        may_add = named(m, "may_add", is_open & (holder == label.owner))
        naming = [registers.erase, registers.erase_slot, registers.seal_key]
        commands = [registers.key_begin, registers.key_end, *naming]
        commanded = named(m, "commanded", or_all(register.written for register in commands))
        with m.If(commanded):
            m.d.sync += [self.privilege.eq(holder), sealing.eq(registers.seal_key.written)]
            m.d.sync += victim.eq(registers.erase.value)  # All of a block see the same word.
        with m.If(~is_open):
            m.d.sync += low_word.eq(0)

        def end(status: Any) -> None:
            m.d.sync += [code.eq(status), self.done.eq(1)]
            m.next = "IDLE"

        m.d.sync += self.done.eq(0)
        with m.FSM() as fsm:
            with m.State("IDLE"):
                with m.If(registers.key_data.written):
                    word = registers.key_data.value
                    m.d.comb += [port.request.valid.eq(1), request.action.eq(Action.WRITE)]
                    m.d.comb += request.data.eq(Cat(Mux(words[0], low_word, word), word))
                    m.d.sync += [low_word.eq(word), words.eq(words + 1)]
                with m.Elif(registers.key_begin.written):
                    m.d.sync += [label.spec.eq(registers.key_begin.value), label.owner.eq(holder)]
                    m.d.sync += [label.purpose.child.eq(child), words.eq(0)]
                    m.next = "BEGIN"
                with m.Elif(registers.key_end.written):
                    m.d.sync += imported.eq(0)
                    with m.If(~may_add):
                        end(Mux(self.panic, Refusal.PANIC, Refusal.EMPTY_SLOT))
                    with m.Elif(registers.key_end.value & whole):
                        m.next = "COMMIT"
                    with m.Else():
                        m.d.sync += code.eq(gate(registers.key_end.value, Status.BAD_KEY_LENGTH))
                        m.next = "DROP"
                with m.Elif(registers.erase_slot.written):
                    m.next = "FIND"
                with m.Elif(commanded):
                    m.next = "ACT"
                with m.Elif(self.panic & is_open):
                    m.d.sync += code.eq(Refusal.PANIC)
                    m.next = "DROP"
            with m.State("BEGIN"):
                fault = new_key_fault(label.spec, label.purpose.child)
                m.d.sync += code.eq(Mux(self.panic, Refusal.PANIC, fault))
                m.next = "RESERVE"
                with m.If(is_open):  # An import that was never ended.
                    m.next = "BEGIN"
                    with m.If(ask(m, port, Action.DISCARD)):
                        m.d.sync += is_open.eq(0)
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
                    m.next = "ACT"
            with m.State("ACT"):
                m.d.comb += [request.handle.eq(victim), request.label.owner.eq(self.privilege)]
                with m.If(ask(m, port, Mux(sealing, Action.SEAL, Action.ERASE))):
                    end(self._fault(port.answer, sealing))

        busy, status = named(m, "busy", ~fsm.ongoing("IDLE")), registers.vault.value
        # A write is judged a cycle before it arrives, and by then a panic may have begun to drop.
        dropping = self.panic & is_open
        m.d.comb += [register.veto.eq(busy | dropping) for register in commands]
        m.d.comb += [
            registers.seal_key.veto.eq(busy | dropping | ~access.supervises(holder)),
            registers.key_data.veto.eq(busy | dropping | ~may_add | whole),
            registers.busy.eq(busy | is_open),
            status.busy.eq(busy & registers.held),
            status.code.eq(Mux(registers.held, code, Refusal.NOT_OWNER)),
        ]
        return m

    def _fault(self, answer: Any, sealing: Any) -> Any:
        return first_fault(
            (~answer.found, Refusal.EMPTY_SLOT),
            (self.privilege < answer.label.owner, Refusal.NOT_OWNER),
            (sealing & (answer.label.spec.kind == 0), Refusal.WRONG_KIND),
            (~sealing & answer.sealed, Refusal.SEALED),
        )
