"""The cycle counter and its interrupt."""

from typing import Any

from amaranth import Elaboratable, Module, Signal

from ..tile.registers import Register, RegisterBlock


class TimerRegisters(RegisterBlock):
    name = "timer"

    def __init__(self) -> None:
        self.cycles = Register("r", 64, "Cycles since reset. Read the low word first.")
        self.deadline = Register(
            "rw",
            64,
            "The timer interrupts from this cycle on. Write the low word first.",
            init=2**64 - 1,
        )
        super().__init__()


class Timer(Elaboratable):
    def __init__(self) -> None:
        self.registers, self.irq = TimerRegisters(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cycles = Signal(64)
        m.d.sync += [cycles.eq(cycles + 1), self.irq.eq(cycles >= self.registers.deadline.value)]
        m.d.comb += self.registers.cycles.value.eq(cycles)
        return m
