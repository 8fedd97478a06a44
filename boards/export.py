"""Engines and the tile as Verilog, for other people's designs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..engines import Beat, KeyBeat
from ..tile import AxiTile, Tile, TileProfile, driver
from ..tile.axi.bus import Axi4
from ..tile.driver.svd import svd
from . import tools
from .cache import cached
from .simulator import convert

PREFIX = "cryptotile_"
# Logic becomes assignments, since simulators differ on whether an always block runs at time 0.
_SCRIPT = "proc -norom; opt_expr; opt_clean; memory_collect; write_verilog -noattr top.v"
_HABITS = ("WIDTH", "CASEOVERLAP", "CMPCONST", "UNSIGNED", "LITENDIAN", "UNOPTFLAT")
"""Of Yosys's Verilog. They are sound, but Verilator would stop at them."""


@dataclass
class _Ports:
    """Flat ports with the names that Verilog tools recognise, wired to a component in ``m``."""

    m: Module = field(default_factory=Module)
    signals: list[Signal] = field(default_factory=list)

    def wire(self, name: str, flow: wiring.Flow, inner: Any, width: int = 0) -> None:
        inner = Value.cast(inner)
        if len(inner):
            self.signals.append(outer := Signal(width or len(inner), name=name))
            self.m.d.comb += inner.eq(outer) if flow == In else outer.eq(inner)

    def handshake(self, stem: str, flow: wiring.Flow, port: Any) -> None:
        self.wire(f"{stem}valid", flow, port.valid)
        self.wire(f"{stem}ready", flow.flip(), port.ready)

    def axi_stream(self, name: str, flow: wiring.Flow, port: Any) -> None:
        stem, payload = f"{_side(flow)}_axis_{name}_t", port.payload
        self.handshake(stem, flow, port)
        if payload.shape() == Beat:
            fields = {"data": payload.data, "last": payload.last, "user": payload.pause}
            fields["keep"] = keep = Signal(8)
            if flow == In:
                self.m.d.comb += payload.count.eq(sum(keep, Const(0)))
            else:
                self.m.d.comb += keep.eq(Cat(payload.size() > n for n in range(8)))
        elif payload.shape() == KeyBeat:
            fields = {"data": payload.data, "user": payload.length}
        else:
            return self.wire(f"{stem}data", flow, payload, -(-len(Value.cast(payload)) // 8) * 8)
        for suffix, value in fields.items():
            self.wire(stem + suffix, flow, value)

    def axi(self, name: str, flow: wiring.Flow, bus: Any) -> None:
        for channel in ("aw", "w", "b", "ar", "r"):
            port, stem = getattr(bus, channel), f"{_side(flow)}_axi_{name}_{channel}"
            way = flow.flip() if channel in "br" else flow
            self.handshake(stem, way, port)
            for suffix, _ in port.payload.shape():
                self.wire(stem + suffix, way, port.payload[suffix])

    def add(self, name: str, member: Any, port: Any) -> None:
        if not member.is_signature:
            return self.wire(name, member.flow, port)
        signature = member.signature if member.flow == Out else member.signature.flip()
        if isinstance(signature, stream.Signature):
            self.axi_stream(name, member.flow, port)
        elif isinstance(signature, Axi4):
            self.axi(name, member.flow, port)
        else:
            for inner, each in member.signature.members.items():
                self.add(f"{name}_{inner}", each, getattr(port, inner))


def _side(flow: wiring.Flow) -> str:
    return "s" if flow == In else "m"


def _members(component: Any) -> Iterator[tuple[str, Any, Any]]:
    for name, member in component.signature.members.items():
        if not member.dimensions:  # Only a tile's data ports are an array, and AXI carries those.
            yield name, member, getattr(component, name)


def to_verilog(component: Any, name: str, prefix: str = PREFIX) -> str:
    """Return the module ``prefix + name``. The names of those inside it start with its own."""
    if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]{0,99}", prefix + name):
        raise ValueError(
            f"a module's name has up to 100 letters, digits and _, and starts with no digit, "
            f"unlike {prefix + name!r}"
        )
    ports = _Ports()
    ports.m.submodules.core = component
    for member in _members(component):
        ports.add(*member)
    design = convert(ports.m, prefix + name, ports=ports.signals)

    def write(folder: Path) -> None:
        with tools.working(f"Writing {name} as Verilog"):
            tools.yosys({"top.il": design}, _SCRIPT, folder)
        (folder / "top.il").unlink()

    folder = cached("verilog", [design, _SCRIPT, tools.tool_version("yosys")], write)
    _, _, text = (folder / "top.v").read_text().partition("\n")  # The banner has Yosys's own paths.
    waivers = "".join(f"/* verilator lint_off {habit} */\n" for habit in _HABITS)
    return f"/* verilator lint_save */\n{waivers}{text}/* verilator lint_restore */\n"


def tile_files(profile: TileProfile, prefix: str = PREFIX, *, axi: bool = True) -> dict[str, str]:
    """Return a tile's Verilog, C library and SVD, by file name."""
    top = AxiTile(profile) if axi else Tile(profile)
    tile = top.tile if isinstance(top, AxiTile) else top
    text = to_verilog(top, "tile", prefix)
    return {"tile.v": text, "tile.svd": svd(tile, f"{prefix}tile"), **driver.sources(tile)}
