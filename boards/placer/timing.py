"""Estimates the delay of each path, and pulls the cells of long ones together."""

from collections import defaultdict
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import numpy as np

from ..jit import njit
from .netlist import Netlist, Nets, Port

# Nanoseconds at speed grade 6: from a cell's port to its core, or from there to a port.
_DELAYS = {
    "TRELLIS_FF": defaultdict(float, Q=0.52, LSR=0.4),
    "DP16KD": defaultdict(lambda: 0.25),
    "MULT18X18D": defaultdict(lambda: 1.97),
    "CCU2": defaultdict(lambda: 0.45, F=0.4, FCI=0.036, FCO=0.0),
    "LUT": defaultdict(lambda: 0.12),
}
_RAM_READ = 5.7
_DETOURS = {"CCU2": 0.25}
"""Wires to these take longer, since their inputs cannot all be swapped."""
_DIRECT = ("FCI", "DI")
"""Inputs that no general wire leads to."""
_CLOCKED = ("TRELLIS_FF", "DP16KD", "TRELLIS_RAMW", "TRELLIS_IO")
_PULL, _RELAXED, _MEMORY = 2.0, 0.65, 0.85


class Paths:
    """Arc n leads from the cell ``source[n]`` to the input ``ports[n]`` of ``sink[n]``."""

    def __init__(self, netlist: Netlist) -> None:
        kinds = [
            "CCU2" if cell["parameters"].get("MODE") == "CCU2" else cell["type"]
            for cell in netlist.cells
        ]
        delays = [_DELAYS.get(kind, _DELAYS["LUT"]) for kind in kinds]
        pairs = [
            (driver, sink)
            for driver, sinks in netlist.connections
            for sink in sinks
            if "TRELLIS_IO" not in (kinds[driver.cell], kinds[sink.cell])
        ]
        arcs = np.array(
            [
                (
                    driver.cell,
                    sink.cell,
                    kinds[sink.cell] in _CLOCKED or sink.name.startswith("W"),
                    sink.name not in _DIRECT,
                    _DETOURS.get(kinds[sink.cell], 0),
                    delays[driver.cell][driver.name]
                    + delays[sink.cell][sink.name]
                    + _RAM_READ * (kinds[driver.cell] == "DP16KD"),
                )
                for driver, sink in pairs
            ]
        )
        self._cells = len(kinds)
        source, sink, ends = arcs[:, :3].T.astype(int)
        order = _in_order(source, sink, ends, self._cells)
        arcs, self.ports = arcs[order], [pairs[arc][1] for arc in order]
        self.source, self.sink, self._ends = arcs[:, :3].T.astype(int, order="C")
        self._wired, self._detour, self._delay = arcs[:, 3:].T

    def estimate(self, tiles: np.ndarray) -> np.ndarray:
        """Return the likely delay of each arc's wires, from the x and y of each cell."""
        distance = np.abs(tiles[self.source] - tiles[self.sink])
        wire = 0.45 + (0.065 * distance + 0.055 * np.minimum(distance, 5)).sum(axis=1)
        return (wire + self._detour) * self._wired

    def through(self, wires: np.ndarray) -> np.ndarray:
        """Return the longest path through each arc."""
        delay = self._delay + wires
        return _longest_through(self.source, self.sink, self._ends, delay, self._cells)


class Timing:
    """``worst`` is the longest path, in nanoseconds, as of the last ``weigh``."""

    def __init__(self, netlist: Netlist, paths: Paths, period: float) -> None:
        self._netlist, self._paths, self.period, self.worst = netlist, paths, period, 0.0
        self._apart = netlist.body[self._paths.source] != netlist.body[self._paths.sink]
        self._pull = np.zeros(len(self._apart))

    def _through(self, positions: np.ndarray) -> np.ndarray:
        return self._paths.through(self._paths.estimate(self._netlist.positions(positions)))

    def slack(self, positions: np.ndarray) -> dict[Port, float]:
        """Return the time to spare at each input. There is none where it is not known."""
        spare = (self.period - self._through(positions)).tolist()
        return defaultdict(float, zip(self._paths.ports, spare, strict=True))

    def weigh(self, positions: np.ndarray, tolls: np.ndarray) -> Nets:
        """Return the design's nets, and one more of two pins for each arc of a long path.

        An arc keeps much of its former pull, so that paths do not take turns at being long.
        """
        netlist, nets = self._netlist, self._netlist.nets
        through = self._through(positions)
        self.worst = through.max()
        urgency = np.clip((through / self.period - _RELAXED) / (1 - _RELAXED), 0, 2)
        self._pull += (1 - _MEMORY) * (_PULL * urgency**3 * self._apart - self._pull)

        pulled = self._pull > 0.05
        cells = np.c_[self._paths.source[pulled], self._paths.sink[pulled]].ravel()
        return Nets(
            np.r_[nets.starts[:-1], nets.starts[-1] + np.arange(0, len(cells) + 1, 2)],
            np.r_[nets.bodies, netlist.body[cells]],
            np.r_[nets.offsets, netlist.offset[cells]],
            np.r_[nets.weights, self._pull[pulled]],
            np.r_[tolls, np.zeros((pulled.sum(), 2, 2))],
        )


def _in_order(source: np.ndarray, sink: np.ndarray, ends: np.ndarray, cells: int) -> np.ndarray:
    """Return the arcs so that each follows those that feed it. Ring oscillators are left out."""
    sorter = TopologicalSorter(dict.fromkeys(range(cells), ()))
    for before, after in zip(source[ends == 0].tolist(), sink[ends == 0].tolist(), strict=True):
        sorter.add(after, before)
    with suppress(CycleError):  # It still gives every cell that no loop feeds.
        sorter.prepare()
    level, depth = np.full(cells, -1), 0
    while ready := sorter.get_ready():
        level[list(ready)], depth = depth, depth + 1
        sorter.done(*ready)
    order = np.argsort(level[source], kind="stable")
    return order[level[source[order]] >= 0]


@njit
def _longest_through(
    source: np.ndarray, sink: np.ndarray, ends: np.ndarray, delay: np.ndarray, cells: int
) -> np.ndarray:
    before, after, through = np.zeros(cells), np.zeros(cells), np.zeros(len(delay))
    for arc in range(len(delay)):
        if not ends[arc]:
            before[sink[arc]] = max(before[sink[arc]], before[source[arc]] + delay[arc])
    for arc in range(len(delay) - 1, -1, -1):
        rest = delay[arc] + (0 if ends[arc] else after[sink[arc]])
        after[source[arc]] = max(after[source[arc]], rest)
        through[arc] = before[source[arc]] + rest
    return through
