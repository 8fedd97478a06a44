"""Gives each neighbourhood its own copy of a net that reaches hundreds of cells.

The router lays every branch again when it rips up a trunk, so such nets would slow it down.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .legaliser import FREE, Slots
from .netlist import LUT, Netlist, Port
from .timing import Timing

_LARGE, _FEWEST = 128, 12
_NEIGHBOURHOOD = 12
_SLACK = 4.5
"""The nanoseconds that a path must have to spare. It may pass more than one buffer."""


class Buffer(NamedTuple):
    x: int
    y: int
    slot: int
    sinks: list[Port]


def add_buffers(netlist: Netlist, slots: Slots, timing: Timing) -> Iterator[Buffer]:
    tiles = [(x, y) for x, y in netlist.positions(slots.place[:, :2]).tolist()]
    slack = timing.slack(slots.place[:, :2])
    free = np.argwhere((slots.holds[..., LUT] == FREE) & slots.is_logic[..., None])
    for _, sinks in netlist.connections:
        if len(sinks) < _LARGE:
            continue
        # The flip-flops of a tile share their control signals, so they change nets together.
        urgent = {tiles[s.cell] for s in sinks if slack[s] < _SLACK or s.name == "DI"}
        groups: dict[tuple[int, int], list[Port]] = defaultdict(list)
        for sink in sinks:
            if (tile := tiles[sink.cell]) not in urgent:
                groups[tile[0] // _NEIGHBOURHOOD, tile[1] // _NEIGHBOURHOOD].append(sink)
        for group in groups.values():
            middle = np.mean([tiles[sink.cell] for sink in group], axis=0)
            distance = np.abs(free[:, :2] - middle).sum(axis=1)
            if len(group) >= _FEWEST and (distance < _NEIGHBOURHOOD / 3).any():
                x, y, slot = free[distance.argmin()].tolist()
                yield Buffer(x, y, slot, group)
                free = np.delete(free, distance.argmin(), axis=0)
