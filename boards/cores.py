"""The area and clock rate of a core by itself."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import wiring

from . import ecp5
from .simulator import convert

_PART = ["--85k", "--package", "CABGA381", "--speed", "6"]


def measure(name: str, core: wiring.Component, aim_mhz: int) -> ecp5.Routed:
    """Route ``core`` on an LFE5U-85F-6, with a register on each port so that all paths count."""
    m = Module()
    m.submodules.core = core
    ports: list[Any] = []
    for path, member, port in core.signature.flatten(core):
        inner = Value.cast(port)
        if isinstance(inner, Signal):
            label = "_".join(map(str, path))
            outer = Signal(len(inner), name=f"port_{label}")
            register = Signal(len(inner), name=f"register_{label}", reset_less=True)
            source, sink = (outer, inner) if member.flow == wiring.In else (inner, outer)
            m.d.sync += register.eq(source)
            m.d.comb += sink.eq(register)
            ports.append(outer)
    netlist, _ = ecp5.synthesise(name, {"top.il": convert(m, ports=ports)})
    return ecp5.route(name, netlist, [*_PART, "--freq", str(aim_mhz)])
