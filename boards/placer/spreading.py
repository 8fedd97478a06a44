"""Global placement: wires pull bodies together while cells repel each other like charges."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter

from ..jit import njit
from .congestion import Congestion
from .fabric import SLOTS, Fabric
from .legaliser import nearest_rows, nearest_sites
from .netlist import BLOCK, FF, LUT, PIN, ROW, Netlist, Nets, tile_of
from .timing import Timing

_STEPS = 1000
_REPULSION = (2.5e-3, 80)
_SOFTNESS = (12, 0.6)
"""The distance below which a wire's pull fades."""
_MOMENTUM = 0.96
_FILLS = (0.75, 0.6)
"""The share of LUTs and of flip-flops that is used where wires are few."""
_WEIGHS, _CHARGES = 0.3, 0.55
"""Shares of the steps. Tolls wait until the cells have left their first heap."""
_INFLATES = (0.55, 0.85)
_FIXES_BLOCKS, _FIXES_ROWS = 0.8, 0.88
_FILLER = 0.4
_INSISTS, _INSISTENCE, _EVENING = 0.8, 0.01, 1.5
"""Near the end a region that stays overfull repels ever more, or it would spill into thin ones."""
_TIGHT, _SWELL, _USABLE = 0.8, 1.2, 0.97
"""Where the wires' load is above the first, cells grow, by at most the second in a step."""
_LATENESS = 300
"""The crowding that is as bad as a path, or the flux through a cut, at twice its limit."""


class _Layer:
    """The LUTs or the flip-flops, and fillers that keep them together by taking the spare room."""

    def __init__(self, cells: np.ndarray, fill: float, fabric: Fabric) -> None:
        self.cells, self._blocked = cells, 1.0 - fabric.is_logic
        self._room, self._excess = fabric.is_logic.sum(), np.zeros_like(self._blocked)
        self.area = np.full(len(cells), 1 / (SLOTS * fill))
        self.inflate(np.ones(len(cells)))
        tiles, chance = np.argwhere(fabric.is_logic), np.random.default_rng(0)
        count = int((self._room - self.area.sum()) / _FILLER) + 1
        self._fillers = chance.choice(tiles, count) + chance.uniform(-0.5, 0.5, (count, 2))
        self._speed = np.zeros_like(self._fillers)
        x, y = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in self._blocked.shape)
        self._laplacian = np.add.outer(x, y)
        self._laplacian[0, 0] = np.inf

    def inflate(self, factor: np.ndarray) -> None:
        """Scale each cell's area, as far as there is room for all."""
        extra = np.clip(self.area * factor, self.area, 4 / SLOTS) - 1 / SLOTS
        spare = _USABLE * self._room - len(extra) / SLOTS
        self.area = 1 / SLOTS + extra * np.clip(spare / max(extra.sum(), 1), 0, 1)

    def field(self, positions: np.ndarray, insistence: float) -> np.ndarray:
        """Return the field at each cell, and let it move the fillers."""
        density, fillers = self._blocked.copy(), self._fillers
        _deposit(density, positions, self.area)
        each = (self._room - self.area.sum()) / len(fillers)
        _deposit(density, fillers, np.full(len(fillers), each))
        self._excess += insistence * gaussian_filter(density - 1, _EVENING)
        potential = np.asarray(fft.idctn(fft.dctn(density + self._excess) / self._laplacian))
        field = -np.dstack([np.gradient(potential, axis=axis) for axis in range(2)])
        self._speed = np.clip(0.7 * self._speed + 0.3 * _sample(field, fillers), -2, 2)
        self._fillers = np.clip(fillers + self._speed, 0, np.array(density.shape) - 1.001)
        return _sample(field, positions)


class Spread(NamedTuple):
    """Blocks and rows have places of their own. Loose bodies still overlap a little."""

    positions: np.ndarray
    areas: np.ndarray
    """The share of a tile that each cell should have."""
    timing: Timing
    tolls: np.ndarray
    trouble: float
    """Grows with crowded wires and long paths."""


def spread(netlist: Netlist, fabric: Fabric, timing: Timing, seed: int) -> Spread:
    size, bodies = fabric.is_logic.shape, len(netlist.shape)
    layers = [_Layer(np.flatnonzero(netlist.layer == n), _FILLS[n], fabric) for n in (LUT, FF)]
    lengths = np.zeros(bodies, int)
    np.maximum.at(lengths, netlist.body, netlist.offset + 1)
    limits = np.array(size) - 0.001 - np.c_[lengths, np.ones(bodies)]
    positions = limits / 2 + np.random.default_rng(seed).normal(0, 2, (bodies, 2))
    blocks, rows, fixed = (netlist.shape == shape for shape in (BLOCK, ROW, PIN))
    for pin in np.flatnonzero(fixed):
        positions[pin] = tile_of(netlist.cells[netlist.leader[pin]])
    positions = np.minimum(positions, limits)

    speed, nets = np.zeros_like(positions), netlist.nets
    congestion, tolls = Congestion(nets, fabric), nets.tolls
    pins = np.bincount(nets.bodies, minlength=bodies)
    sites = nearest_sites(netlist, fabric, positions)
    schedule = zip(np.geomspace(*_REPULSION, _STEPS), np.geomspace(*_SOFTNESS, _STEPS), strict=True)
    for step, (repulsion, softness) in enumerate(schedule):
        progress, at = step / _STEPS, netlist.positions(positions)
        if step % 20 == 10 and progress > _WEIGHS:
            if progress > _CHARGES:
                tolls = (tolls + congestion.tolls(positions)) / 2
            nets = timing.weigh(positions, tolls)
        if step % 40 == 0 and _INFLATES[0] < progress < _INFLATES[1]:
            crowding = congestion.loads(positions)[0].mean(axis=(0, 1)) / _TIGHT
            for layer in layers:
                layer.inflate(np.minimum(crowding[*at[layer.cells].round().astype(int).T], _SWELL))
        if step % 10 == 0 and not fixed[blocks].all():
            sites = nearest_sites(netlist, fabric, positions)
            if progress >= _FIXES_BLOCKS:
                positions[blocks], fixed = sites, fixed | blocks
        if progress >= _FIXES_ROWS and not fixed[rows].all():
            positions[rows] = nearest_rows(positions[rows], lengths[rows], fabric)
            fixed = fixed | rows

        force, stiffness = _pull(nets, positions, softness)
        for layer in layers:
            owners, charge = netlist.body[layer.cells], repulsion * layer.area
            field = layer.field(at[layer.cells], _INSISTENCE * (progress > _INSISTS))
            for axis in range(2):
                force[:, axis] += np.bincount(owners, charge * field[:, axis], bodies)
            stiffness += np.bincount(owners, 2 * charge, bodies)
        spring = 0.04 * repulsion * pins[blocks]
        force[blocks] += spring[:, None] * (sites - positions[blocks])
        stiffness[blocks] += spring
        speed = np.clip(_MOMENTUM * speed + force / stiffness[:, None], -1, 1) * ~fixed[:, None]
        positions = np.clip(positions + speed, 0, limits)

    areas = np.zeros(len(netlist.cells))
    for layer in layers:
        areas[layer.cells] = layer.area
    load, flux = congestion.loads(positions)
    crowded, jammed = (np.maximum(load - 1, 0) ** 2).sum(), max(0, flux.max() - 1)
    late = max(0, timing.worst / timing.period - 1)
    summary = f"crowding {crowded:.0f}, flux {flux.max():.0%}, longest path {timing.worst:.1f} ns"
    print(f"Start {seed}: {summary}", flush=True)
    return Spread(positions, areas, timing, tolls, crowded + _LATENESS * (late + jammed))


@njit(error_model="numpy")
def _pull(nets: Nets, positions: np.ndarray, softness: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the force of the wires on each body, and how quickly it changes with distance.

    A net's length is that of its box, whose edges are soft maxima of its pins.
    """
    of_bodies = np.exp(positions / softness)
    of_offsets = np.exp(np.arange(nets.offsets.max() + 1) / softness)
    sums, powers = np.zeros((len(positions), 3)), np.zeros((np.diff(nets.starts).max(), 4))
    for net, weight in enumerate(nets.weights):
        first, count = nets.starts[net], nets.starts[net + 1] - nets.starts[net]
        right = left = bottom = top = 0.0
        for n in range(count):
            body = nets.bodies[first + n]
            x, y = of_bodies[body, 0] * of_offsets[nets.offsets[first + n]], of_bodies[body, 1]
            powers[n, 0], powers[n, 1], powers[n, 2], powers[n, 3] = 1 / x, x, 1 / y, y
            left, right = left + powers[n, 0], right + x
            top, bottom = top + powers[n, 2], bottom + y
        left, right = (1 + nets.tolls[net, 0, 0]) / left, (1 + nets.tolls[net, 1, 0]) / right
        top, bottom = (1 + nets.tolls[net, 0, 1]) / top, (1 + nets.tolls[net, 1, 1]) / bottom
        for n in range(count):
            body = nets.bodies[first + n]
            east, west = powers[n, 0] * left, powers[n, 1] * right
            south, north = powers[n, 2] * top, powers[n, 3] * bottom
            sums[body, 0] += weight * (east - west)
            sums[body, 1] += weight * (south - north)
            sums[body, 2] += weight * (east + west + south + north)
    return sums[:, :2].copy(), 1e-3 + sums[:, 2] / (2 * softness)


@njit
def _deposit(density: np.ndarray, positions: np.ndarray, areas: np.ndarray) -> None:
    """Share each area among the four nearest tiles."""
    for n, area in enumerate(areas):
        x, y = positions[n, 0], positions[n, 1]
        for i in (int(x), int(x) + 1):
            for j in (int(y), int(y) + 1):
                density[i, j] += area * (1 - abs(x - i)) * (1 - abs(y - j))


@njit
def _sample(field: np.ndarray, positions: np.ndarray) -> np.ndarray:
    samples = np.zeros_like(positions)
    for n in range(len(positions)):
        x, y = positions[n, 0], positions[n, 1]
        for i in (int(x), int(x) + 1):
            for j in (int(y), int(y) + 1):
                for axis in range(2):
                    samples[n, axis] += field[i, j, axis] * (1 - abs(x - i)) * (1 - abs(y - j))
    return samples
