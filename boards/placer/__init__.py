"""Places a packed design on an ECP5, for the router.

nextpnr's own placers give long carry chains and many multipliers more wire than a router can lay.
"""

from typing import Any

from .annealer import anneal
from .buffers import add_buffers
from .fabric import Fabric
from .handover import hand_over
from .legaliser import fill_slots
from .netlist import Netlist, part_of
from .spreading import spread
from .timing import Paths, Timing

_STARTS, _EASY = 6, 20
"""Which part lies next to which is settled by chance, early and for good. So several are tried."""
_PACE_5G = 1.35
"""The 5G parts are so much faster than our delays. Long paths can pull less, which saves wire."""


def place(module: dict[str, Any], haste: float = 1, seed: int = 0) -> None:
    """Give each cell of ``module``, from nextpnr's JSON, a site on the part that it names.

    It aims at ``haste`` times the clock rate, which shortens the long paths but adds wire.
    Each ``seed`` has random starts of its own.
    """
    netlist, fabric = Netlist(module), Fabric(part_of(module))
    pace = _PACE_5G if "5G" in part_of(module) else 1
    period = 1e9 / float(module["settings"]["target_freq"]) / haste * pace
    first, *others = range(seed * _STARTS, (seed + 1) * _STARTS)
    paths = Paths(netlist)
    best = spread(netlist, fabric, Timing(netlist, paths, period), first)
    for start in others:
        if best.trouble > _EASY:
            other = spread(netlist, fabric, Timing(netlist, paths, period), start)
            best = min(best, other, key=lambda each: each.trouble)
    slots = fill_slots(netlist, fabric, best.positions, best.areas)
    anneal(slots, netlist, best.timing, best.tolls)
    hand_over(module, netlist, fabric, slots, add_buffers(netlist, slots, best.timing))
