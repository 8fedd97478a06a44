"""Hands a program's instructions to the units, in order, each as soon as its unit can take it."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Elaboratable, Module, Signal
from amaranth.lib.memory import Memory

from ..logic import or_all, view
from .instructions import Instruction, Unit


class Sequencer(Elaboratable):
    """While ``running``, runs the routines at ``entries`` that are not 0, and then raises ``done``.

    ``units`` are streams of instructions. One is offered only while its flag in ``held`` is low.
    """

    def __init__(
        self,
        program: Sequence[int],
        entries: Sequence[Any],
        units: Mapping[Unit, Any],
        held: Mapping[Unit, Any],
    ) -> None:
        self._program, self._entries, self._units, self._held = program, entries, units, held
        self.running, self.done = Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        instruction, routine = view(Instruction), Signal(range(len(self._entries) + 1))
        width = len(instruction.as_value())
        m.submodules.rom = rom = Memory(shape=width, depth=len(self._program), init=self._program)
        port, issuing = rom.read_port(), Signal()
        for unit, sink in self._units.items():
            m.d.comb += [
                sink.valid.eq(issuing & (instruction.unit == unit) & ~self._held.get(unit, 0)),
                sink.payload.eq(instruction.body),
            ]
        with m.FSM():
            with m.State("CALL"), m.If(self.running), m.Switch(routine):
                for number, entry in enumerate(self._entries):
                    with m.Case(number):
                        m.d.sync += [port.addr.eq(entry), routine.eq(number + 1)]
                        with m.If(entry != 0):
                            m.next = "FETCH"
                with m.Default():
                    m.d.comb += self.done.eq(1)
            with m.State("FETCH"):
                m.next = "DECODE"
            with m.State("DECODE"):
                m.d.sync += [instruction.eq(port.data), port.addr.eq(port.addr + 1), issuing.eq(1)]
                m.next = "ISSUE"
            with m.State("ISSUE"), m.If(or_all(s.valid & s.ready for s in self._units.values())):
                m.d.sync += issuing.eq(0)
                m.next = "DECODE"
                with m.If(instruction.last):
                    m.next = "CALL"
        return m
