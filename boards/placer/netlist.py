"""A netlist that nextpnr has packed, as arrays, with its cells grouped into rigid bodies."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .fabric import SLOTS

LUT, FF, NEITHER = range(3)
"""The layers of a slot."""
LOOSE, ROW, BLOCK, PIN = range(4)
"""A body is a LUT, a flip-flop or a pair of them; a carry chain or LUT RAM; a hard block; a pin."""

_LAYERS = {"TRELLIS_COMB": LUT, "TRELLIS_FF": FF}
_SHAPES = {"DP16KD": BLOCK, "MULT18X18D": BLOCK, "TRELLIS_IO": PIN}
_PLACED = {*_LAYERS, *_SHAPES, "TRELLIS_RAMW"}
_CLOCKS = re.compile("CLK.?|WCK")
_RAM_PART = re.compile(r"(.*)\$(?:DPRAM_COMB(\d)|RAMW_BLOCK(\d)|RAMW_SLICE)")
_RAM_WRITE_SLOT = 4


class Port(NamedTuple):
    cell: int
    name: str


type Connection = tuple[Port, list[Port]]


class Nets(NamedTuple):
    """Net n has the pins from ``starts[n]`` on, its driver first. Each is ``offsets`` tiles right
    of its body.

    Moving an edge of its box a tile outwards costs its weight times 1 + ``tolls[n, side, axis]``.
    """

    starts: np.ndarray
    bodies: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    tolls: np.ndarray


def part_of(module: dict[str, Any]) -> str:
    return module["settings"]["arch.type"].upper().replace("_", "-")


def tile_of(cell: dict[str, Any]) -> list[int]:
    """Return the x and y of a cell that has a site."""
    return [int(number) for number in re.findall(r"\d+", cell["attributes"]["BEL"])[:2]]


class Netlist:
    """``cells`` are those that need a place. nextpnr finds one for the PLL and its kin.

    Each cell lies in ``body``, ``offset`` tiles from its left end, and in a row also at ``slot``.
    Flip-flops in one tile must have the same ``tile_key``, and in one slice the same ``slice_key``.
    """

    def __init__(self, module: dict[str, Any]) -> None:
        chosen = {name: cell for name, cell in module["cells"].items() if cell["type"] in _PLACED}
        self.names, self.cells = list(chosen), list(chosen.values())
        self.layer = np.array([_LAYERS.get(cell["type"], NEITHER) for cell in self.cells])
        self.tile_key = self._keys(("CLK", "LSR"), ("CLKMUX", "LSRMUX", "SRMODE"))
        self.slice_key = self._keys(("CE",), ("CEMUX", "GSR"))
        self.is_inverted = np.array(
            ["INV" in map(cell["parameters"].get, ("CLKMUX", "LSRMUX")) for cell in self.cells]
        )
        self.is_ram = np.array([cell["parameters"].get("MODE") == "DPRAM" for cell in self.cells])
        self.connections, self.constants = self._connections()
        self._following = {
            driver.cell: sinks[0].cell for driver, sinks in self.connections if driver.name == "FCO"
        }
        self._group()
        self.carry_pairs = {
            low: high for low, high in self._following.items() if ~self.slot[low] & 1
        }
        """The two LUTs of each slice in a carry chain."""
        self.nets = self._nets()

    def _keys(self, ports: tuple[str, ...], parameters: tuple[str, ...]) -> np.ndarray:
        numbers: dict[str, int] = {}
        keys = (
            str([*map(cell["connections"].get, ports), *map(cell["parameters"].get, parameters)])
            for cell in self.cells
        )
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    def _connections(self) -> tuple[list[Connection], list[Connection]]:
        """Return each driver with its sinks, but for clocks. Constants that wires carry, and which
        have no bearing on places or times, come apart from the rest."""
        drivers: dict[int, Port] = {}
        sinks: dict[int, list[Port]] = defaultdict(list)
        for number, cell in enumerate(self.cells):
            for port, bits in cell["connections"].items():
                if not bits or _CLOCKS.fullmatch(port):
                    continue
                if cell["port_directions"][port] == "output":
                    drivers[bits[0]] = Port(number, port)
                else:
                    sinks[bits[0]].append(Port(number, port))
        signals: dict[Port, list[Port]] = defaultdict(list)
        constants: dict[Port, list[Port]] = defaultdict(list)
        for bit, driver in drivers.items():
            is_constant = self.names[driver.cell].startswith("$PACKER_")
            for sink in sinks[bit]:
                (constants if is_constant and sink.name != "DI" else signals)[driver].append(sink)
        return list(signals.items()), list(constants.items())

    def _rows(self) -> Iterable[list[tuple[int, int]]]:
        """Return the cells of each carry chain and LUT RAM, with their slots from its left end."""
        following = self._following
        rows: dict[Any, list[tuple[int, int]]] = defaultdict(list)
        for first in sorted(following.keys() - following.values()):
            cell = first
            while cell is not None:
                rows[first].append((cell, len(rows[first])))
                cell = following.get(cell)
        for cell, name in enumerate(self.names):
            if part := _RAM_PART.fullmatch(name):
                slot = int(part[2]) if part[2] else _RAM_WRITE_SLOT + int(part[3] or 0)
                rows[part[1]].append((cell, slot))
        return rows.values()

    def _group(self) -> None:
        leader, place = np.arange(len(self.cells)), np.zeros(len(self.cells), int)
        shape = np.array([_SHAPES.get(cell["type"], LOOSE) for cell in self.cells])
        for row in self._rows():
            for cell, slot in row:
                leader[cell], place[cell], shape[cell] = row[0][0], slot, ROW
        for driver, sinks in self.connections:
            for sink in sinks:
                if sink.name == "DI":  # Only the LUT in its own slot reaches that input.
                    leader[sink.cell], place[sink.cell] = leader[driver.cell], place[driver.cell]
        self.leader, self.body = np.unique(leader, return_inverse=True)
        self.shape = shape[self.leader]
        self.offset, self.slot = np.divmod(place, SLOTS)

    def _nets(self) -> Nets:
        places = list(zip(self.body.tolist(), self.offset.tolist(), strict=True))
        nets = (
            list(dict.fromkeys(places[port.cell] for port in (driver, *sinks)))
            for driver, sinks in self.connections
        )
        nets = [net for net in nets if any(body != net[0][0] for body, _ in net)]
        sizes = np.array([len(net) for net in nets])
        bodies, offsets = np.array([pin for net in nets for pin in net]).T.copy()
        # A tree through many pins is longer than half the perimeter of their box.
        weights = np.maximum(1, 0.25 + 0.38 * np.sqrt(sizes))
        return Nets(np.r_[0, sizes.cumsum()], bodies, offsets, weights, np.zeros((len(nets), 2, 2)))

    def positions(self, of_bodies: np.ndarray) -> np.ndarray:
        """Return the x and y of each cell."""
        of_cells = of_bodies[self.body]
        of_cells[:, 0] += self.offset
        return of_cells
