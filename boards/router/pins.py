"""The wire at each port of a placed cell."""

import re
from typing import Any

from ..placer.netlist import tile_of
from .chip import Chip

_BLOCKS = {"DP16KD": "EBR", "MULT18X18D": "MULT18"}
_OF_SLOT, _OF_SLICE = ("A", "B", "C", "D", "F", "M", "Q"), ("CE", "LSR", "WRE")
_SITE = re.compile(r"Y\d+/(?:SLICE(.)\D*(\d?))?")


def pin_wire(chip: Chip, cell: dict[str, Any], port: str) -> int | None:
    """Return ``None`` for the chip's own pins, and for ports with only one way to or from them,
    such as a carry's. nextpnr connects those."""
    [(letter, half)] = _SITE.findall(cell["attributes"]["BEL"])
    number = "ABCD".index(letter)
    if cell["type"] in _BLOCKS:
        name = f"J{port}_{_BLOCKS[cell['type']]}"
    elif cell["type"] == "TRELLIS_RAMW" and port[0] in _OF_SLOT:
        name = f"{port[0]}{2 * number + int(port[1])}_SLICE"
    elif half and port in _OF_SLOT:
        name = f"{port}{2 * number + int(half)}_SLICE"
    elif half and port in _OF_SLICE:
        name = f"{port}{number}_SLICE"
    else:
        return None
    x, y = tile_of(cell)
    return chip.wire(x, y, name)


def allowed_shift(cell: dict[str, Any]) -> int:
    """Return the most that ``Chip.shifts`` may be for a switch into this cell."""
    if cell["type"] != "TRELLIS_COMB":
        return 0
    return {"LOGIC": 3, "CCU2": 1}.get(cell["parameters"].get("MODE", "LOGIC"), 0)
