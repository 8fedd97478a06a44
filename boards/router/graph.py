"""The part of a chip's wiring that one design can use, arranged for searches from the sinks."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from .chip import Chip

ANYONE, NO_ONE = -1, -2
_CLOCKS = "G_|[LR]_HPBX|J?CLK"
_SHORT, _LONG = 0.25, 0.4
_DEPTH = 4
"""An output passes no more switches on its way to the general wires."""


class Graph(NamedTuple):
    """The switches into wire w are those from ``firsts[w]`` on. Each comes from ``source``.

    A wire is driven at ``head``, and can be tapped at ``middle``. ``owner`` is the only net that
    can reach it, or ``ANYONE``. ``worth`` weighs taking it against nanoseconds of ``delay``.
    """

    firsts: np.ndarray
    source: np.ndarray
    delay: np.ndarray
    pattern: np.ndarray
    head: np.ndarray
    middle: np.ndarray
    owner: np.ndarray
    worth: np.ndarray


def usable(chip: Chip, drivers: np.ndarray, shifts: dict[int, int]) -> Graph:
    """``drivers`` has each net's first wire, and ``shifts`` each sink's ``allowed_shift``."""
    source, sink, pattern = chip.switches()
    wires, is_long = len(chip.tiles), chip.named("[HV]06")
    most = np.zeros(wires, np.int8)
    most[list(shifts)] = list(shifts.values())
    kept = (chip.shifts[pattern] <= most[sink]) & ~chip.named(_CLOCKS)[sink]
    source, sink, pattern = source[kept], sink[kept], pattern[kept]

    owner = np.full(wires, NO_ONE, np.int32)
    onwards = csr_array((np.ones(len(sink), bool), (source, sink)), (wires, wires))
    x, y = chip.tiles.max(axis=0) // 2
    central = chip.wire(x, y, "H06E0003")
    owner[breadth_first_order(onwards, central, return_predecessors=False)] = ANYONE
    owner[drivers] = np.arange(len(drivers))
    private = np.flatnonzero(owner[sink] == NO_ONE)
    for _ in range(_DEPTH):
        np.maximum.at(owner, sink[private], owner[source[private]])

    order = np.flatnonzero(owner[source] != NO_ONE)
    order = order[np.argsort(sink[order], kind="stable")]
    source, sink, pattern = source[order], sink[order], pattern[order]
    firsts = np.searchsorted(sink, np.arange(wires + 1)).astype(np.int32)
    middle = chip.tiles.astype(np.int16)
    head = middle - chip.patterns["to_tile"][pattern[np.minimum(firsts[:-1], len(sink) - 1)]]
    worth = np.where(is_long, _LONG, _SHORT).astype(np.float32)
    return Graph(firsts, source, chip.delays[pattern], pattern, head, middle, owner, worth)
