"""The clock manager: it stops, divides or randomly skips an engine's cycles, through its enable."""

from typing import Any

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    EnableInserter,
    Module,
    ResetSignal,
    Signal,
    unsigned,
)
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from ..engines import Engine, InsecureGenerator
from ..engines.logic import fires, named

DIVISORS = (1, 2, 4, 8)
SKIPS = (0, 2, 4, 8, 16, 32)
"""One cycle in so many is skipped, on average, or none."""


class Clock(data.Struct):
    """``divide`` and ``skip`` count along ``DIVISORS`` and ``SKIPS``."""

    divide: unsigned(2)
    skip: unsigned(3)
    second_source: unsigned(1)


def paced_domain(engine: str) -> str:
    return f"{engine}_paced"


class Paced(Engine):
    """``engine``, running only in the cycles that ``clock`` allows, and in none while ``stopped``.

    It zeroises at full speed whatever they say. Noise on ``stir`` makes the skips hard to foresee.
    """

    clock: Any
    stopped: Signal
    stir: Signal

    def __init__(self, engine: Engine) -> None:
        self.name, self._engine = engine.name, engine
        ports = {"clock": In(Clock), "stopped": In(1), "stir": In(1)}
        super().__init__(engine.operations, **engine.more_ports, **ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine, clock, count = self._engine, self.clock, Signal(3, name="count")
        ticks = Signal(init=1)
        m.submodules.dice = dice = InsecureGenerator()
        on_beat = ~Cat(count[n] & (clock.divide > n) for n in range(len(count))).any()
        skipped = Cat(dice.value[n] | (clock.skip <= n) for n in range(len(SKIPS) - 1)).all()
        m.d.comb += dice.stir.eq(self.stir)
        m.d.sync += count.eq(count + 1)
        m.d.sync += ticks.eq(on_beat & ~(skipped & (clock.skip != 0)) & ~self.stopped)

        # A flip-flop has one reset. With the domain's above the enable and the engine's own below
        # it, every bit would cost a LUT. So the domain has none, and a reset zeroises instead.
        domain: Any = ClockDomain(paced_domain(self.name), reset_less=True, local=True)
        m.domains += domain
        zeroise = named(m, "zeroise", self.zeroise | ResetSignal(allow_reset_less=True))
        enable = named(m, "enable", ticks | zeroise | ~engine.zeroised)
        m.submodules.engine = DomainRenamer(domain.name)(EnableInserter(enable)(engine))
        for name, member in engine.signature.members.items():
            outer, inner = getattr(self, name), getattr(engine, name)
            if not member.is_signature:
                m.d.comb += inner.eq(outer) if member.flow == wiring.In else outer.eq(inner)
            elif member.flow == wiring.In:
                m.d.comb += [inner.valid.eq(outer.valid), inner.payload.eq(outer.payload)]
                m.d.comb += outer.ready.eq(inner.ready & enable)
            else:
                taken = Signal(name=f"{name}_taken")  # Since the engine's last cycle.
                m.d.sync += taken.eq(~enable & (taken | fires(outer)))
                m.d.comb += [outer.valid.eq(inner.valid & ~taken), outer.payload.eq(inner.payload)]
                m.d.comb += inner.ready.eq(outer.ready | taken)
        m.d.comb += [domain.clk.eq(ClockSignal()), engine.zeroise.eq(zeroise)]
        return m
