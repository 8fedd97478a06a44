"""The tile's registers on a 32-bit AXI4 port."""

from typing import Any

from amaranth import Module, Signal

from ...engines.logic import gate, named
from ..tile import ADDRESS_BITS
from . import subordinate

REGION_BITS = 12
"""The registers are in a user's region of this size, then again in the supervisor's."""


def serve_config(axi: Any, bus: Any, privilege: Any) -> Module:
    """Reads and writes take turns at the Wishbone ``bus``."""
    m = Module()
    accesses = subordinate.reads(m, axi, bus.dat_r), subordinate.writes(m, axi)
    writing = Signal()
    answered = named(m, "answered", bus.ack | bus.err)
    m.d.comb += [bus.cyc.eq(bus.stb), bus.we.eq(writing)]
    m.d.comb += [bus.dat_w.eq(axi.w.p.data), bus.sel.eq(axi.w.p.strb)]
    for number, access in enumerate(accesses):
        with m.If(writing == number):
            past_the_end = access.address[ADDRESS_BITS:REGION_BITS].any()
            m.d.comb += [
                bus.stb.eq(access.valid),
                bus.adr.eq(access.address[2:] | gate(past_the_end, -1)),  # No register is last.
                privilege.eq(gate(access.address[REGION_BITS], access.privilege)),
                access.done.eq(answered),
                access.error.eq(bus.err),
            ]
            with m.If((answered | ~access.valid) & accesses[1 - number].valid):
                m.d.sync += writing.eq(~writing)
    return m
