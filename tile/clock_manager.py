"""The clock manager: it stops, divides or randomly skips an engine's cycles, through its enable."""

from typing import Any

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    EnableInserter,
    Module,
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

    def _tick(self, m: Module) -> Any:
        """Return whether the next cycle is one of the engine's."""
        clock, count = self.clock, Signal(3, name="count")
        m.submodules.dice = dice = InsecureGenerator()
        m.d.comb += dice.stir.eq(self.stir)
        on_beat = ~Cat(count[n] & (clock.divide > n) for n in range(len(count))).any()
        skipped = Cat(dice.value[n] | (clock.skip <= n) for n in range(len(SKIPS) - 1)).all()
        ticks = Signal(init=1)
        m.d.sync += count.eq(count + 1)
        m.d.sync += ticks.eq(on_beat & ~(skipped & (clock.skip != 0)) & ~self.stopped)
        return ticks

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine = self._engine
        # These two reach every flip-flop, so they come straight from registers. A reset sets them.
        zeroise, enable, accepting = Signal(init=1), Signal(init=1), Signal()
        runs = named(m, "runs", self._tick(m) | zeroise | ~engine.zeroised)
        m.d.sync += [zeroise.eq(self.zeroise), enable.eq(runs | self.zeroise)]
        m.d.sync += accepting.eq(runs & ~self.zeroise)

        # A flip-flop has one reset. With the domain's above the enable and the engine's own below
        # it, every bit would cost a LUT. So the domain has none.
        domain: Any = ClockDomain(paced_domain(self.name), reset_less=True, local=True)
        m.domains += domain
        m.submodules.engine = DomainRenamer(domain.name)(EnableInserter(enable)(engine))
        for name, member in engine.signature.members.items():
            outer, inner = getattr(self, name), getattr(engine, name)
            if not member.is_signature:
                m.d.comb += inner.eq(outer) if member.flow == wiring.In else outer.eq(inner)
            elif member.flow == wiring.In:
                m.d.comb += [inner.valid.eq(outer.valid), inner.payload.eq(outer.payload)]
                m.d.comb += outer.ready.eq(inner.ready & accepting)
            else:
                taken = Signal(init=1, name=f"{name}_taken")  # Since the engine's last cycle.
                m.d.sync += taken.eq(self.zeroise | ~enable & (taken | fires(outer)))
                m.d.comb += [outer.valid.eq(inner.valid & ~taken), outer.payload.eq(inner.payload)]
                m.d.comb += inner.ready.eq(outer.ready | taken)
        m.d.comb += [domain.clk.eq(ClockSignal()), engine.zeroise.eq(zeroise)]
        m.d.comb += self.zeroised.eq(engine.zeroised & ~zeroise)
        return m
