"""Shares one DRBG among the engines that draw on it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Elaboratable, Module, ResetInserter, Signal

from ..engines.logic import fires, first_set, forward, gate


class DrawArbiter(Elaboratable):
    """Gives the DRBG to one client from its first beat of input to the last beat of the answer.

    A client has an engine's ``draw``, ``random`` and ``zeroise``. If it is zeroised meanwhile, the
    draw is finished for it and the answer thrown away. Its bit of ``starved`` says that no answer
    will come: the DRBG is ``unavailable``, or was ``restarted`` in the middle.
    """

    def __init__(self, clients: Sequence[Any], draw: Any, random: Any) -> None:
        self._clients, self._draw, self._random = clients, draw, random
        self.unavailable, self.restarted = Signal(), Signal()
        self.starved = Signal(len(clients))

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        draw, random = self._draw, self._random
        owner, busy, asked = Signal(len(self._clients)), Signal(), Signal()
        requests = Cat(client.draw.valid & ~client.zeroise for client in self._clients)
        lost, begun = self.unavailable | self.restarted, Signal()
        with m.If(~busy):
            m.d.sync += [owner.eq(first_set(m, requests)), busy.eq(requests.any()), asked.eq(0)]
        with m.Elif(~owner.any() & ~lost):
            m.d.comb += [draw.valid.eq(~asked), draw.p.last.eq(1), draw.p.count.eq(8)]
            m.d.comb += random.ready.eq(1)
        for number, client in enumerate(self._clients):
            with m.If(busy & owner[number] & ~lost):
                m.d.comb += [*forward(client.draw, draw, ~asked), draw.p.eq(client.draw.p)]
                m.d.comb += [*forward(random, client.random), client.random.p.eq(random.p)]
                with m.If(client.zeroise):
                    m.d.sync += owner.eq(0)
        with m.If(fires(draw)):
            m.d.sync += [begun.eq(1), asked.eq(draw.p.last)]
        with m.If(fires(random) & random.p.last):
            m.d.sync += [busy.eq(0), begun.eq(0)]
        m.d.comb += self.starved.eq(gate(lost & begun, owner) | gate(self.unavailable, requests))
        return ResetInserter(lost)(m)
