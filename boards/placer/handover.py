"""Writes a placement into the packed netlist, in a form that nextpnr will read again."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from .buffers import Buffer
from .fabric import Fabric
from .legaliser import Slots
from .netlist import Netlist

_IN_SLICE = {"TRELLIS_COMB": "K{}", "TRELLIS_FF": "FF{}", "TRELLIS_RAMW": "RAMW"}


def _site(cell_type: str, x: int, y: int, slot: int) -> str:
    return f"X{x}/Y{y}/SLICE{'ABCD'[slot // 2]}.{_IN_SLICE[cell_type].format(slot % 2)}"


def hand_over(
    module: dict[str, Any],
    netlist: Netlist,
    fabric: Fabric,
    slots: Slots,
    buffers: Iterable[Buffer],
) -> None:
    tiles = netlist.positions(slots.place[:, :2]).tolist()
    in_tiles = (slots.place[netlist.body, 2] + netlist.slot).tolist()
    for cell, (x, y), slot in zip(netlist.cells, tiles, in_tiles, strict=True):
        if cell["type"] in _IN_SLICE:
            cell["attributes"]["BEL"] = _site(cell["type"], x, y, slot)
        elif sites := fabric.sites.get(cell["type"]):
            cell["attributes"]["BEL"] = f"X{x}/Y{y}/{sites[x, y]}"
    for cell in module["cells"].values():
        cell["attributes"].pop("NEXTPNR_BEL", None)  # The packer places clock buffers anew.
    new_bits = count(1 + max(bit for net in module["netnames"].values() for bit in net["bits"]))
    for name, cell in _buffer_cells(netlist, buffers, new_bits):
        module["cells"][name] = cell
        module["netnames"][f"{name}$F"] = {"bits": cell["connections"]["F"], "attributes": {}}
    module["cells"] |= _carry_pairs(netlist, new_bits)
    if "arch.ooc" in module["settings"]:
        module["ports"] = {}  # For a bit that has no net, nextpnr wrote a number from freed memory.
    # That placer only checks the sites, and finds one for each cell that has none.
    module["settings"] |= {"placer": "sa", "placer1/startTemp": "0.0"}


def _buffer_cells(
    netlist: Netlist, buffers: Iterable[Buffer], new_bits: Iterator[int]
) -> Iterator[tuple[str, Any]]:
    for (x, y, slot, sinks), bit in zip(buffers, new_bits, strict=False):
        source = netlist.cells[sinks[0].cell]["connections"][sinks[0].name]
        for sink in sinks:
            netlist.cells[sink.cell]["connections"][sink.name] = [bit]
        cell = {
            "type": "TRELLIS_COMB",
            "parameters": {"INITVAL": "1" * 8 + "0" * 8},
            "attributes": {"BEL": _site("TRELLIS_COMB", x, y, slot)},
            "port_directions": {"D": "input", "F": "output"},
            "connections": {"D": source, "F": [bit]},
        }
        yield f"$buffer{bit}", cell


def _carry_pairs(netlist: Netlist, new_bits: Iterator[int]) -> Iterator[tuple[str, Any]]:
    """Join the two LUTs of each carry slice with a multiplexer that nothing reads.

    The JSON does not say which is the second, so nextpnr would count a slice's delay twice. Packing
    the multiplexer tells it, and sets no bit. The price is the first flip-flop's own input.
    """
    for pair in netlist.carry_pairs.items():
        halves = [netlist.cells[cell]["connections"] for cell in pair]
        for half in halves:
            half["F"] = half["F"] or [next(new_bits)]
        cell = {
            "type": "PFUMX",
            "attributes": {},
            "port_directions": {"BLUT": "input", "ALUT": "input"},
            "connections": {"BLUT": halves[0]["F"], "ALUT": halves[1]["F"]},
        }
        yield f"{netlist.names[pair[0]]}$PAIR", cell
