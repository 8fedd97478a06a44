"""Registers in a stream, which keep the logic on its two sides out of each other's cycle."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream


def registered(m: Module, source: Any, *, ready_too: bool = False) -> Any:
    """Return ``source`` a cycle later, at full rate, with ``valid`` and ``payload`` in registers.

    ``ready_too`` also puts ``source.ready`` in one, for a multiplexer on each bit.
    """
    out = stream.Signature(source.payload.shape()).create(path=("registered",))
    free = ~out.valid | out.ready
    valid, payload = source.valid, source.payload
    if ready_too:
        spare, full = Signal.like(payload, name="spare"), Signal()
        m.d.comb += source.ready.eq(~full)
        m.d.sync += full.eq(~free & (full | valid))
        with m.If(valid & ~full):
            m.d.sync += spare.eq(payload)
        valid, payload = valid | full, Mux(full, spare, payload)
    else:
        m.d.comb += source.ready.eq(free)
    with m.If(free):
        m.d.sync += out.valid.eq(valid)
        with m.If(valid):
            m.d.sync += out.payload.eq(payload)
    return out


def halved(m: Module, source: Any) -> Any:
    """Return ``source`` a cycle later, with all of it in registers, at half the rate."""
    out = stream.Signature(source.payload.shape()).create(path=("halved",))
    m.d.comb += source.ready.eq(~out.valid)
    m.d.sync += out.valid.eq(Mux(out.valid, ~out.ready, source.valid))
    with m.If(source.valid & ~out.valid):
        m.d.sync += out.payload.eq(source.payload)
    return out
