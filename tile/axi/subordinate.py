"""An AXI4 subordinate's bursts, taken apart into single accesses."""

from typing import Any

from amaranth import Const, Module, Mux, Signal

from ...engines.logic import fires, gate, named
from .bus import FIXED, OKAY, SLVERR, WRAP, privilege_of


class Access:
    """``valid`` and the rest hold until the user raises ``done``, perhaps with ``error``."""

    def __init__(self, m: Module, addresses: Any) -> None:
        self.burst, self.busy = Signal.like(addresses.payload), Signal()
        self.valid, self.done, self.error = Signal(), Signal(), Signal()
        self.address, self.privilege = self.burst.addr, named(m, "who", privilege_of(self.burst))
        burst, beats = self.burst, Signal(8)
        self.last = named(m, "last", beats == burst.len)

        step = named(m, "step", (Const(1) << burst.size))
        wrapped = named(m, "wrapped", ((burst.len[:4] + 1) << burst.size) - 1)
        everything = 2 ** len(burst.addr) - 1
        moving = gate(burst.burst != FIXED, Mux(burst.burst == WRAP, wrapped, everything))
        following = (burst.addr | step - 1) + 1
        m.d.comb += addresses.ready.eq(~self.busy)
        with m.If(fires(addresses)):
            m.d.sync += [burst.eq(addresses.payload), self.busy.eq(1), beats.eq(0)]
        with m.If(self.done):
            m.d.sync += [beats.eq(beats + 1), self.busy.eq(~self.last)]
            m.d.sync += burst.addr.eq(burst.addr & ~moving | following & moving)


def writes(m: Module, bus: Any) -> Access:
    """The data is on ``bus.w``. A burst gets an error if any of its accesses does."""
    access, failed = Access(m, bus.aw), Signal()
    m.d.comb += access.valid.eq(access.busy & bus.w.valid & ~bus.b.valid)
    m.d.comb += bus.w.ready.eq(access.done)
    with m.If(bus.b.ready):
        m.d.sync += bus.b.valid.eq(0)
    with m.If(access.done):
        m.d.sync += [
            failed.eq((failed | access.error) & ~access.last),
            bus.b.valid.eq(access.last),
            bus.b.p.id.eq(access.burst.id),
            bus.b.p.resp.eq(Mux(failed | access.error, SLVERR, OKAY)),
        ]
    return access


def reads(m: Module, bus: Any, word: Any) -> Access:
    """``word`` is the answer, in the cycle of ``done``."""
    access = Access(m, bus.ar)
    m.d.comb += access.valid.eq(access.busy & (~bus.r.valid | bus.r.ready))
    with m.If(bus.r.ready):
        m.d.sync += [bus.r.valid.eq(0), bus.r.p.data.eq(0)]
    with m.If(access.done):
        m.d.sync += [
            bus.r.valid.eq(1),
            bus.r.p.id.eq(access.burst.id),
            bus.r.p.data.eq(gate(~access.error, word)),
            bus.r.p.resp.eq(Mux(access.error, SLVERR, OKAY)),
            bus.r.p.last.eq(access.last),
        ]
    return access
