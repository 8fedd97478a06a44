"""Synthesis, placement and routing for the ECP5."""

import json
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import tools
from .cache import cached

# Wide LUTs make XOR networks unroutable. And ABC lengthens paths that it thinks have slack,
# so it is told the usual delay of a wire in a full chip, not the least.
_SYNTHESIS = """
synth_ecp5 -nowidelut -top top -run :map_luts
abc9 -maxlut 4 -W 1000
clean
synth_ecp5 -nowidelut -run map_cells: -json top.json
tee -q -o cells.json stat -json
"""
_PACK = ["--json", "top.json", "--pack-only", "--write", "packed.json"]
_FINISH = ["--json", "routed.json", "--timing-allow-fail", "--report", "timing.json"]


class Unroutable(tools.BuildError):
    """A placement needs more wires than there are."""


class Placement(NamedTuple):
    haste: float = 1
    """The placer aims at so many times the clock rate."""
    seed: int = 0


PLACEMENTS = tuple(Placement(haste, seed) for seed in range(4) for haste in (1, 1.1))
_MOST_AT_ONCE = 3
"""Each takes up to 4 GB."""


@dataclass(frozen=True)
class Resources:
    luts: int
    ffs: int
    brams: int
    dsps: int

    def beyond(self, capacity: Resources) -> list[str]:
        """Name each resource of which ``capacity`` has too little."""
        return [
            f"{needed} {name} where there are {getattr(capacity, name)}"
            for name, needed in vars(self).items()
            if needed > getattr(capacity, name)
        ]


@dataclass(frozen=True)
class Routed:
    folder: Path
    used: Resources
    fmax_mhz: float
    critical_path: str

    @property
    def kept_luts(self) -> list[str]:
        """The names of the routed LUTs that synthesis was told to keep."""
        return json.loads((self.folder / "kept.json").read_text())


def synthesise(
    name: str, sources: dict[str, str], apart: Sequence[str] = ()
) -> tuple[Path, Resources]:
    """Return the netlist of the module ``top``, and the least that it will take.

    ABC lets every path grow as long as the longest. Modules that match ``apart`` are mapped by
    themselves, so that each part keeps to its own longest path. That costs some area.
    """
    script = _SYNTHESIS
    if apart:
        keep = f"setattr -mod -set keep_hierarchy 1 {' '.join(apart)}"
        join = "setattr -mod -unset keep_hierarchy\nflatten\nhierarchy -top top\nclean\n"
        script = keep + script.replace("clean\n", join)

    def build(folder: Path) -> None:
        with tools.working(f"Synthesising {name}"):
            tools.yosys(sources, script, folder)

    folder = cached("netlist", [*sources.values(), script, tools.tool_version("yosys")], build)
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    luts = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}
    return folder / "top.json", Resources(
        luts=sum(cells.get(cell, 0) * weight for cell, weight in luts.items()),
        ffs=cells.get("TRELLIS_FF", 0),
        brams=cells.get("DP16KD", 0) + cells.get("PDPW16KD", 0),
        dsps=cells.get("MULT18X18D", 0),
    )


def route(
    name: str,
    netlist: Path,
    options: list[str],
    constraints: str | None = None,
    placement: Placement = PLACEMENTS[0],
) -> Routed:
    """Place and route, or raise ``Unroutable``. With ``constraints`` for its pins, the folder
    gets ``top.config``."""
    options = [*options, *(["--out-of-context"] if constraints is None else ["--lpf", "top.lpf"])]
    for_board = [] if constraints is None else ["--textcfg", "top.config"]

    def build(folder: Path) -> None:
        (folder / "top.json").write_bytes(netlist.read_bytes())
        (folder / "top.lpf").write_text(constraints or "")
        with tools.working(f"Placing {name}"):
            tools.run("nextpnr-ecp5", *_PACK, *options, cwd=folder)
            tools.run("placer", "packed.json", "placed.json", *map(str, placement), cwd=folder)
        with tools.working(f"Routing {name} (minutes; see {folder})"):
            tools.run("router", "placed.json", "routed.json", cwd=folder)
            if (folder / "routed.json").exists():
                tools.run("nextpnr-ecp5", *_FINISH, *options, *for_board, cwd=folder)
        cells = json.loads((folder / "placed.json").read_text())["modules"]["top"]["cells"]
        luts = (name for name, cell in cells.items() if cell["type"] == "TRELLIS_COMB")
        kept = [name for name in luts if "keep" in cells[name]["attributes"]]
        (folder / "kept.json").write_text(json.dumps(kept))
        for large in ("top.json", "packed.json", "placed.json", "routed.json"):
            (folder / large).unlink(missing_ok=True)

    code = tools.own_code()
    inputs = [netlist.parent.name, *options, constraints or "", tools.tool_version("nextpnr-ecp5")]
    folder = cached("routed", [*inputs, *_FINISH, *for_board, str(placement), *code], build)
    if not (folder / "timing.json").exists():
        cause = (folder / "router.log").read_text().splitlines()[-1]
        raise Unroutable(f"{name} cannot be routed: {cause} (see {folder})")
    report = json.loads((folder / "timing.json").read_text())
    used = {cell: counts["used"] for cell, counts in report["utilization"].items()}
    clock, timing = min(report["fmax"].items(), key=lambda item: item[1]["achieved"])
    [steps] = (
        path["path"]
        for path in report["critical_paths"]
        if path["from"] == path["to"] == f"posedge {clock}"
    )
    ends = (re.sub(r"_(TRELLIS|LUT4|CCU2C).*", "", steps[n]["to"]["cell"]) for n in (0, -1))
    return Routed(
        folder,
        Resources(used["TRELLIS_COMB"], used["TRELLIS_FF"], used["DP16KD"], used["MULT18X18D"]),
        round(timing["achieved"], 2),
        " to ".join(ends),
    )


def close_timing(
    name: str, netlist: Path, options: list[str], constraints: str, clock_mhz: float
) -> Routed:
    """Return the first of ``PLACEMENTS`` that meets the clock, however many cores there are.

    The first usually does, so it runs alone. The others then run side by side.
    """
    options = [*options, "--freq", str(clock_mhz)]

    def attempt(placement: Placement) -> Routed | Unroutable:
        try:
            return route(name, netlist, options, constraints, placement)
        except Unroutable as failure:
            return failure

    results: list[Routed | Unroutable] = []
    routed: list[Routed] = []
    while waiting := PLACEMENTS[len(results) :]:
        batch = waiting[: min(os.cpu_count() or 1, _MOST_AT_ONCE) if results else 1]
        with ThreadPoolExecutor(len(batch)) as pool:
            results += pool.map(attempt, batch)
        routed = [result for result in results if isinstance(result, Routed)]
        if met := [result for result in routed if result.fmax_mhz >= clock_mhz]:
            return met[0]
    if not routed:
        raise tools.BuildError(f"in each of {len(results)} placements, {results[0]}")
    best = max(routed, key=lambda result: result.fmax_mhz)
    raise tools.BuildError(
        f"timing is missed: the best of {len(results)} placements reaches {best.fmax_mhz} MHz of "
        f"{clock_mhz:g}, on the path from {best.critical_path} (see {best.folder})"
    )
