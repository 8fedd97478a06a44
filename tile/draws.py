"""Shares one DRBG among the engines that draw on it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal

from ..engines import Engine
from ..engines.logic import fires, first_set, forward


class DrawArbiter(Elaboratable):
    """Gives the DRBG to one engine from its first beat of input to the last beat of the answer.

    If that engine is zeroised meanwhile, the draw is finished for it and the answer thrown away.
    """

    def __init__(self, engines: Sequence[Engine], draw: Any, random: Any) -> None:
        self._engines, self._draw, self._random = engines, draw, random

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        draw, random = self._draw, self._random
        owner, busy, asked = Signal(len(self._engines)), Signal(), Signal()
        requests = Cat(engine.draw.valid & ~engine.zeroise for engine in self._engines)
        with m.If(~busy):
            m.d.sync += [owner.eq(first_set(m, requests)), busy.eq(requests.any()), asked.eq(0)]
        with m.Elif(~owner.any()):
            m.d.comb += [draw.valid.eq(~asked), draw.p.last.eq(1), draw.p.count.eq(8)]
            m.d.comb += random.ready.eq(1)
        for number, engine in enumerate(self._engines):
            with m.If(busy & owner[number]):
                m.d.comb += [*forward(engine.draw, draw, ~asked), draw.p.eq(engine.draw.p)]
                m.d.comb += [*forward(random, engine.random), engine.random.p.eq(random.p)]
                with m.If(engine.zeroise):
                    m.d.sync += owner.eq(0)
        with m.If(fires(draw) & draw.p.last):
            m.d.sync += asked.eq(1)
        with m.If(fires(random) & random.p.last):
            m.d.sync += busy.eq(0)
        return m
