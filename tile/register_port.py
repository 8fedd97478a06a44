"""The bus port in front of blocks of registers.

It stands in for amaranth-soc's multiplexer, which knows no errors, and whose shadow registers
would keep a key's last word and show one privilege's data to the next.
"""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..engines.logic import gate, named, or_all
from . import access
from .buses import Privilege, config_bus
from .error_log import LogEntry
from .registers import RegisterBlock
from .slots import Refusal

_BLOCK_BITS = exact_log2(RegisterBlock.SIZE // 4)


class RegisterPort(wiring.Component):
    """Puts ``blocks``, by byte offset, on a bus. An access takes two cycles, once ``hold`` is low.

    An access to no register, against a register's direction, of part of a word or against the
    access rules gets an error and changes nothing. ``refusal`` describes it during the error.
    """

    bus: Any
    privilege: Signal
    hold: Signal
    unsealed: Signal
    refusal: Any

    def __init__(self, blocks: Mapping[int, RegisterBlock], addr_width: int) -> None:
        self._blocks = blocks
        super().__init__(
            {
                "bus": In(config_bus(addr_width)),
                "privilege": In(2),
                "hold": In(1),
                "unsealed": In(1),
                "refusal": Out(LogEntry),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, refusal = self.bus, self.refusal
        request = named(m, "request", bus.cyc & bus.stb & ~bus.ack & ~bus.err & ~self.hold)
        exists, allowed, answers = list[Any](), list[Any](), list[Any]()
        for base, block in self._blocks.items():
            m.submodules[f"{block.name}_{base:x}"] = inner = Module()
            chosen = named(inner, "chosen", bus.adr[_BLOCK_BITS:] == base // block.SIZE)
            outcome = self._serve(inner, block, named(inner, "asked", request & chosen))
            exists.append(chosen & outcome[0])
            allowed.append(chosen & outcome[1])
            answers.append(outcome[2])

        legal = named(m, "legal", or_all(allowed))
        m.d.comb += bus.dat_r.eq(or_all(answers))
        m.d.sync += [bus.ack.eq(request & legal), bus.err.eq(request & ~legal)]
        with m.If(request):
            m.d.sync += [
                refusal.code.eq(Mux(or_all(exists), Refusal.FORBIDDEN, Refusal.BUS_ERROR)),
                refusal.privilege.eq(self.privilege),
                refusal.offset.eq(bus.adr << 2),
            ]
        return m

    def _serve(self, m: Module, block: RegisterBlock, asked: Any) -> tuple[Any, Any, Any]:
        """Return whether the block has the register, whether it allows the access, and its data."""
        bus, privilege = self.bus, self.privilege
        holder: Any = Privilege.SUPERVISOR
        if register := getattr(block, "holder", None):
            holder = register.value
            handing_over = access.may_hand_over(privilege, holder, bus.dat_w[:2], block.busy)
            m.d.comb += register.veto.eq(~handing_over)
        m.d.comb += block.held.eq(access.holds(privilege, holder))

        whole = named(m, "whole", bus.we & bus.sel.all())
        given, answer = Signal(32), Signal(32)
        exists, allowed, contents = list[Any](), list[Any](), list[Any]()
        for placed in block:
            register, spent = placed.register, placed.spent
            may_read = access.may_read(register.who, privilege, holder)
            may_write = access.may_write(register.who, privilege, holder, self.unsealed, spent)
            for number, word in enumerate(register.words):
                m.submodules[f"{placed.name}{number or ''}"] = word
                here = named(m, "here", bus.adr[:_BLOCK_BITS] == placed.offset // 4 + number)
                if "r" in register.access:
                    reading = named(m, "reading", here & ~bus.we & may_read)
                    m.d.comb += word.element.r_stb.eq(asked & reading)
                    exists.append(here & ~bus.we)
                    allowed.append(reading)
                    contents.append(gate(here & may_read, word.element.r_data))
                if "w" in register.access:
                    writing = named(m, "writing", here & whole & may_write)
                    m.d.sync += word.element.w_stb.eq(asked & writing & ~register.veto)
                    m.d.sync += register.vetoed.eq(asked & writing & register.veto)
                    m.d.comb += word.element.w_data.eq(given & register.mask >> 32 * number)
                    exists.append(here & whole)
                    allowed.append(writing & ~register.veto)
            if register.who == access.Who.ONCE:
                m.d.sync += spent.eq(spent | register.written)
        m.d.sync += given.eq(gate(asked, bus.dat_w))
        m.d.sync += answer.eq(gate(asked & ~bus.we, or_all(contents)))
        return or_all(exists), or_all(allowed), answer
