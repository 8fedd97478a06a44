"""Detailed placement: swaps loose bodies between nearby slots, by simulated annealing."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..jit import njit
from .fabric import SLOTS
from .legaliser import FREE, Slots, crowding, is_legal
from .netlist import FF, LUT, Netlist, Nets
from .timing import Timing

_TEMPERATURES = np.geomspace(2.5, 0.25, 40)
_SWEEPS = 12
_VISIT = 2.5
"""What it costs a net to reach one more tile, as a length. Each takes a wire of its own."""
_BUCKETS = 2048
_LARGE = 24
"""One short move seldom changes the box of a net with more pins, so those are left out."""


class _Visits(NamedTuple):
    """``pins[x, y, bucket]`` counts a net's pins in a tile. Nets share buckets, but seldom there.

    A body's nets are in the ``buckets`` from ``starts[body]`` on.
    """

    pins: np.ndarray
    starts: np.ndarray
    buckets: np.ndarray


def _visits(slots: Slots, nets: Nets) -> _Visits:
    buckets = np.arange(len(nets.weights)).repeat(np.diff(nets.starts)) % _BUCKETS
    pins = np.zeros((*slots.is_logic.shape, _BUCKETS), np.int8)
    x, y, _ = slots.place[nets.bodies].T
    np.add.at(pins, (x + nets.offsets, y, buckets), 1)
    order = np.argsort(nets.bodies, kind="stable")
    starts = np.searchsorted(nets.bodies[order], np.arange(len(slots.place) + 1))
    return _Visits(pins, starts, buckets[order])


def anneal(slots: Slots, netlist: Netlist, timing: Timing, tolls: np.ndarray) -> None:
    loose, visits = np.flatnonzero((slots.parts != FREE).any(axis=1)), _visits(slots, netlist.nets)
    for seed, temperature in enumerate(_TEMPERATURES):
        nets = timing.weigh(slots.place[:, :2].astype(float), tolls)
        sizes = np.diff(nets.starts)
        counted = np.repeat(sizes <= _LARGE, sizes)
        members = csr_array((counted, nets.bodies, nets.starts), (len(sizes), len(slots.place)))
        by_body = members.tocsc()
        by_body.eliminate_zeros()
        # Neighbours in turn, for the sake of the processor's cache.
        order = loose[np.lexsort(slots.place[loose, :2].T)]
        _sweep(slots, nets, visits, by_body.indptr, by_body.indices, order, temperature, seed)


@njit(inline="always")
def _length(nets: Nets, place: np.ndarray, net: int) -> float:
    left = top = 1 << 16
    right = bottom = 0
    for pin in range(nets.starts[net], nets.starts[net + 1]):
        x, y = place[nets.bodies[pin], 0] + nets.offsets[pin], place[nets.bodies[pin], 1]
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    length = right - left + bottom - top
    toll = right * nets.tolls[net, 1, 0] - left * nets.tolls[net, 0, 0]
    toll += bottom * nets.tolls[net, 1, 1] - top * nets.tolls[net, 0, 1]
    return nets.weights[net] * (length + toll)


@njit(inline="always")
def _swap(slots: Slots, here: tuple, there: tuple, layers: range) -> None:
    for layer in layers:
        leaving, coming = slots.holds[*here, layer], slots.holds[*there, layer]
        slots.holds[*here, layer], slots.holds[*there, layer] = coming, leaving
        for cell, old, new in ((leaving, here, there), (coming, there, here)):
            if cell != FREE:
                body = slots.body[cell]
                slots.place[body, 0], slots.place[body, 1], slots.place[body, 2] = new
                slots.load[old[0], old[1], layer] -= slots.area[cell]
                slots.load[new[0], new[1], layer] += slots.area[cell]


@njit(inline="always")
def _carry_pins(slots: Slots, visits: _Visits, here: tuple, there: tuple, layers: range) -> int:
    """Count the pins that a swap has moved in their new tiles. Return the visits that it saved."""
    saved = 0
    for old, new in ((here, there), (there, here)):
        last = FREE
        for layer in layers:
            cell = slots.holds[*new, layer]
            if cell != FREE and slots.body[cell] != last:
                last = slots.body[cell]
                for n in range(visits.starts[last], visits.starts[last + 1]):
                    bucket = visits.buckets[n]
                    visits.pins[old[0], old[1], bucket] -= 1
                    saved += visits.pins[old[0], old[1], bucket] == 0
                    saved -= visits.pins[new[0], new[1], bucket] == 0
                    visits.pins[new[0], new[1], bucket] += 1
    return saved


@njit(inline="always")
def _crowding(slots: Slots, x: int, y: int) -> float:
    return crowding(slots.load[x, y, LUT]) + crowding(slots.load[x, y, FF])


@njit
def _sweep(
    slots: Slots,
    nets: Nets,
    visits: _Visits,
    starts: np.ndarray,
    nets_of: np.ndarray,
    order: np.ndarray,
    temperature: float,
    seed: int,
) -> None:
    np.random.seed(seed)
    width, height = slots.is_logic.shape
    lengths = np.array([_length(nets, slots.place, net) for net in range(len(nets.weights))])
    trial, touched = np.zeros(len(lengths)), np.zeros(len(lengths), np.int64)
    seen = np.full(len(lengths), -1)
    for move in range(_SWEEPS * len(order)):
        body, dice = order[move // 3 % len(order)], np.random.randint(1 << 30)
        here = slots.place[body, 0], slots.place[body, 1], slots.place[body, 2]
        reach = (1, 1, 2, 4)[dice & 3]
        x = here[0] + (dice >> 2 & 1023) % (2 * reach + 1) - reach
        y = here[1] + (dice >> 12 & 1023) % (2 * reach + 1) - reach
        there = x, y, (dice >> 22) % SLOTS
        if not (0 <= x < width and 0 <= y < height and slots.is_logic[x, y]) or here == there:
            continue

        # If either slot holds a pair, both layers move. A row's cells stay.
        layer = LUT if slots.parts[body, LUT] != FREE else FF
        other = slots.holds[x, y, there[2], layer]
        both = slots.parts[body, 1 - layer] != FREE
        both |= other != FREE and slots.parts[slots.body[other], 1 - layer] != FREE
        layers = range(LUT, FF + 1) if both else range(layer, layer + 1)
        in_row = False
        for layer in layers:
            for cell in (slots.holds[*here, layer], slots.holds[*there, layer]):
                in_row |= cell != FREE and slots.parts[slots.body[cell], layer] == FREE
        if in_row:
            continue

        gain = _crowding(slots, here[0], here[1]) + _crowding(slots, x, y)
        _swap(slots, here, there, layers)
        if layer == FF and not (is_legal(slots, x, y) and is_legal(slots, here[0], here[1])):
            _swap(slots, here, there, layers)
            continue
        gain -= _crowding(slots, here[0], here[1]) + _crowding(slots, x, y)
        gain += _VISIT * _carry_pins(slots, visits, here, there, layers)
        count = 0
        for layer in layers:
            for cell in (slots.holds[*here, layer], slots.holds[*there, layer]):
                if cell != FREE:
                    for n in range(starts[slots.body[cell]], starts[slots.body[cell] + 1]):
                        net = nets_of[n]
                        if seen[net] != move:
                            seen[net], touched[count], count = move, net, count + 1
                            trial[net] = _length(nets, slots.place, net)
                            gain += lengths[net] - trial[net]
        if gain > temperature * np.log(np.random.random()):
            for n in range(count):
                lengths[touched[n]] = trial[touched[n]]
        else:
            _swap(slots, here, there, layers)
            _carry_pins(slots, visits, here, there, layers)
