"""Moves bodies from where they would like to be to places that exist and are free."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..jit import njit
from ..tools import BuildError
from .fabric import SLOTS, Fabric
from .netlist import BLOCK, FF, LOOSE, LUT, NEITHER, ROW, Netlist

FREE = -1
_CROWDING = 12.0


class Slots(NamedTuple):
    """``holds[x, y, slot, layer]`` is a cell, and ``load[x, y, layer]`` sums their ``area``.

    No flip-flop may go where ``barred[x, y, slot]``.
    ``parts[body, layer]`` is the cell of a loose body, and ``place[body]`` its x, y and slot.
    """

    is_logic: np.ndarray
    barred: np.ndarray
    holds: np.ndarray
    load: np.ndarray
    place: np.ndarray
    parts: np.ndarray
    body: np.ndarray
    area: np.ndarray
    tile_key: np.ndarray
    slice_key: np.ndarray
    is_inverted: np.ndarray
    is_ram: np.ndarray


def nearest_sites(netlist: Netlist, fabric: Fabric, positions: np.ndarray) -> np.ndarray:
    """Return a site for each hard block, for the least squared distance in all."""
    blocks = netlist.shape == BLOCK
    types = np.array([netlist.cells[cell]["type"] for cell in netlist.leader[blocks]], str)
    chosen = positions[blocks]
    for cell_type, named in fabric.sites.items():
        sites, these = np.array(list(named)), types == cell_type
        chosen[these] = sites[linear_sum_assignment(cdist(chosen[these], sites, "sqeuclidean"))[1]]
    return chosen


def nearest_rows(positions: np.ndarray, lengths: np.ndarray, fabric: Fabric) -> np.ndarray:
    """Return the left end of a run of tiles for each row. The longest choose first."""
    taken, chosen = ~fabric.is_logic, positions.copy()
    for row in np.argsort(-lengths, kind="stable"):
        length, before = lengths[row], taken.cumsum(axis=0)
        free = np.argwhere(before[length:] == before[:-length]) + np.array([1, 0])
        if not len(free):
            raise BuildError("the FPGA has no room for every carry chain")
        x, y = chosen[row] = free[((free - positions[row]) ** 2).sum(axis=1).argmin()]
        taken[x : x + length, y] = True
    return chosen


def fill_slots(netlist: Netlist, fabric: Fabric, positions: np.ndarray, areas: np.ndarray) -> Slots:
    """Put the rows where they are, and each loose body in a slot near by."""
    size, bodies = fabric.is_logic.shape, len(positions)
    slots = Slots(
        fabric.is_logic,
        np.zeros((*size, SLOTS), bool),
        np.full((*size, SLOTS, 2), FREE, np.int32),
        np.zeros((*size, 2)),
        np.c_[positions.round(), np.zeros(bodies)].astype(int),
        np.full((bodies, 2), FREE, np.int32),
        netlist.body,
        areas,
        netlist.tile_key,
        netlist.slice_key,
        netlist.is_inverted,
        netlist.is_ram,
    )
    shape, layer = netlist.shape[netlist.body], netlist.layer
    in_rows = np.flatnonzero((shape == ROW) & (layer != NEITHER))
    x, y = netlist.positions(slots.place[:, :2])[in_rows].T
    slots.holds[x, y, netlist.slot[in_rows], layer[in_rows]] = in_rows
    np.add.at(slots.load, (x, y, layer[in_rows]), areas[in_rows])
    slots.barred[x, y, netlist.slot[in_rows]] = np.isin(in_rows, list(netlist.carry_pairs))
    slots.barred[slots.holds[..., FF] != FREE] = False
    loose = np.flatnonzero(shape == LOOSE)
    slots.parts[netlist.body[loose], layer[loose]] = loose

    # Pairs are the hardest to please, and a LUT alone the easiest.
    needs = (slots.parts != FREE) @ np.array([1, 2])
    order = np.argsort(-needs, kind="stable")[: np.count_nonzero(needs)]
    steps = np.argwhere(np.ones(2 * np.array(size))) - size
    if not _fill(slots, order, positions, steps[np.argsort(np.hypot(*steps.T), kind="stable")]):
        raise BuildError("the FPGA has no room for every LUT and flip-flop")
    return slots


@njit
def is_legal(slots: Slots, x: int, y: int) -> bool:
    """Say whether the flip-flops of a tile can share their control signals."""
    last, first_lut = FREE, slots.holds[x, y, 0, LUT]
    has_ram = first_lut != FREE and slots.is_ram[first_lut]
    for slot in range(SLOTS):
        cell, other = slots.holds[x, y, slot, FF], slots.holds[x, y, slot ^ 1, FF]
        if cell != FREE:
            if slots.barred[x, y, slot] or (has_ram and slots.is_inverted[cell]):
                return False
            if last != FREE and slots.tile_key[cell] != slots.tile_key[last]:
                return False
            if other != FREE and slots.slice_key[cell] != slots.slice_key[other]:
                return False
            last = cell
    return True


@njit
def crowding(load: float) -> float:
    """Return the cost of a tile's load, as a length of wire."""
    return _CROWDING * max(load - 1, 0) ** 2


@njit
def _cost(slots: Slots, body: int, x: int, y: int, slot: int) -> float:
    cost = 0.0
    for layer in (LUT, FF):
        cell = slots.parts[body, layer]
        if cell != FREE:
            if slots.holds[x, y, slot, layer] != FREE:
                return np.inf
            load = slots.load[x, y, layer]
            cost += (crowding(load + slots.area[cell]) - crowding(load)) / 3
    if slots.parts[body, FF] != FREE:
        slots.holds[x, y, slot, FF] = slots.parts[body, FF]
        legal = is_legal(slots, x, y)
        slots.holds[x, y, slot, FF] = FREE
        if not legal:
            return np.inf
        # The first in a tile or slice keeps flip-flops of other kinds out.
        cost += 0.8 * (slots.load[x, y, FF] == 0) + 0.4 * (slots.holds[x, y, slot ^ 1, FF] == FREE)
    return cost


@njit
def _fill(slots: Slots, order: np.ndarray, positions: np.ndarray, steps: np.ndarray) -> bool:
    width, height = slots.is_logic.shape
    for body in order:
        best, home_x, home_y = np.inf, slots.place[body, 0], slots.place[body, 1]
        for step in range(len(steps)):
            x, y = home_x + steps[step, 0], home_y + steps[step, 1]
            distance = np.hypot(x - positions[body, 0], y - positions[body, 1])
            if distance > best + 1.5:
                break
            if 0 <= x < width and 0 <= y < height and slots.is_logic[x, y]:
                for slot in range(SLOTS):
                    cost = distance + _cost(slots, body, x, y, slot)
                    if cost < best:
                        best = cost
                        slots.place[body, 0], slots.place[body, 1] = x, y
                        slots.place[body, 2] = slot
        if best == np.inf:
            return False
        x, y, slot = slots.place[body]
        for layer in (LUT, FF):
            cell = slots.parts[body, layer]
            if cell != FREE:
                slots.holds[x, y, slot, layer] = cell
                slots.load[x, y, layer] += slots.area[cell]
    return True
