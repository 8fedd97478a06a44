"""Writes each net's wires into the placed netlist, by the names that nextpnr gives them."""

import re
from typing import Any

import numpy as np

from .chip import Chip
from .graph import Graph
from .trees import PARENT, SWITCH, WIRE

_WEAK, _LOCKED = 1, 5
_BETWEEN_TILES = re.compile("[HV]0[126]")
"""nextpnr may take other wires to reach a pin. If it took these, it would unravel a full chip."""


def hand_over(
    module: dict[str, Any], chip: Chip, graph: Graph, trees: dict[int, np.ndarray]
) -> None:
    nets = {net["bits"][0]: net for net in module["netnames"].values() if len(net["bits"]) == 1}
    for bit, tree in trees.items():
        names, tiles = chip.wire_names(tree[:, WIRE]), chip.tiles[tree[:, WIRE]].tolist()
        patterns = chip.patterns[graph.pattern[tree[:, SWITCH]]]
        rows = np.c_[tree[:, PARENT], patterns["from_tile"], patterns["to_tile"]].tolist()
        steps = [f"X{tiles[0][0]}/Y{tiles[0][1]}/{names[0]};;{_WEAK}"]
        for (x, y), name, row in zip(tiles[1:], names[1:], rows[1:], strict=True):
            parent, from_x, from_y, to_x, to_y = row
            switch = f"{from_x}_{from_y}_{names[parent]}->{to_x}_{to_y}_{name}"
            strength = _LOCKED if _BETWEEN_TILES.match(name) else _WEAK
            steps.append(f";X{x - to_x}/Y{y - to_y}/{switch};{strength}")
        nets[bit]["attributes"]["ROUTING"] = ";".join(steps)
