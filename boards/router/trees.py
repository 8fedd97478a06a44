"""Grows and prunes the tree of wires of one net, at prices that other nets have raised."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from ..jit import njit
from .graph import ANYONE, Graph

WIRE, SWITCH, PARENT = range(3)
"""The columns of a tree. Its first row is the driver, and each row follows its parent."""
_NONE = -1
_PER_TILE, _PER_NEAR_TILE, _NEAR = 0.075, 0.07, 5
_LEAST_DELAY = 0.12
"""The database gives some switches no delay at all, which no chip would bear out."""


class Market(NamedTuple):
    """Each wire's number of ``users``, and its ``history`` of having had too many."""

    users: np.ndarray
    history: np.ndarray


class Scratch(NamedTuple):
    """By wire: its ``row`` in the growing tree, the ``cost`` from it to the sink, and the ``next``
    wire and switch that way. By row: the ``tree``, its ``arrival`` times and its ``loads``."""

    row: np.ndarray
    cost: np.ndarray
    next: np.ndarray
    tree: np.ndarray
    arrival: np.ndarray
    loads: np.ndarray

    @classmethod
    def of(cls, wires: int) -> Scratch:
        return cls(
            np.full(wires, _NONE, np.int32),
            np.full(wires, np.inf),
            np.zeros((wires, 2), np.int32),
            np.zeros((wires, 3), np.int32),
            np.zeros(wires, np.float32),
            np.zeros(wires, np.int32),
        )


@njit
def regrow(
    graph: Graph,
    market: Market,
    scratch: Scratch,
    tree: np.ndarray,
    sinks: np.ndarray,
    urgency: np.ndarray,
    redo: np.ndarray,
    delays: np.ndarray,
    pressure: float,
) -> np.ndarray:
    """Return the tree with new branches to each sink that has none, is marked ``redo``, or shares
    a wire with another net. ``delays`` gets the time to each sink."""
    size = _prune(market, scratch, tree, sinks, redo)
    _time(graph, scratch, size)
    for n in np.argsort(-urgency, kind="mergesort"):
        if scratch.row[sinks[n]] == _NONE:
            sink = int(sinks[n])
            wire = _search(graph, market, scratch, size, sink, float(urgency[n]), pressure)
            while wire != sink:
                parent = scratch.row[wire]
                wire, switch = scratch.next[wire, 0], scratch.next[wire, 1]
                _add(scratch, size, wire, switch, parent)
                _arrive(graph, scratch, size)
                market.users[wire] += 1
                size += 1
    _time(graph, scratch, size)
    for n, sink in enumerate(sinks):
        delays[n] = scratch.arrival[scratch.row[sink]]
    for row in range(size):
        scratch.row[scratch.tree[row, WIRE]] = _NONE
    return scratch.tree[:size].copy()


@njit
def _add(scratch: Scratch, row: int, wire: int, switch: int, parent: int) -> None:
    scratch.tree[row, WIRE], scratch.tree[row, SWITCH] = wire, switch
    scratch.tree[row, PARENT], scratch.row[wire], scratch.loads[row] = parent, row, 0
    scratch.loads[parent] += row > 0


@njit
def _arrive(graph: Graph, scratch: Scratch, row: int) -> None:
    switch, parent = scratch.tree[row, SWITCH], scratch.tree[row, PARENT]
    delay = graph.delay[switch, 0] + graph.delay[switch, 1] * scratch.loads[parent]
    scratch.arrival[row] = scratch.arrival[parent] + delay


@njit
def _time(graph: Graph, scratch: Scratch, size: int) -> None:
    for row in range(1, size):
        _arrive(graph, scratch, row)


@njit
def _prune(
    market: Market, scratch: Scratch, tree: np.ndarray, sinks: np.ndarray, redo: np.ndarray
) -> int:
    """Copy the branches that stay into ``scratch``, give up the others, and return the size."""
    sound, needed = np.ones(len(tree), np.bool), np.zeros(len(tree), np.bool)
    for row in range(len(tree)):
        scratch.row[tree[row, WIRE]] = row
        sound[row] = sound[tree[row, PARENT]] and market.users[tree[row, WIRE]] <= 1
    for n, sink in enumerate(sinks):
        row = scratch.row[sink]
        if row != _NONE and sound[row] and not redo[n]:
            needed[row] = True
    needed[0] = True
    for row in range(len(tree) - 1, 0, -1):
        needed[tree[row, PARENT]] |= needed[row]
    size = 0
    for row in range(len(tree)):
        wire, parent = tree[row, WIRE], tree[tree[row, PARENT], WIRE]
        if needed[row]:
            _add(scratch, size, wire, tree[row, SWITCH], int(scratch.row[parent]))
            size += 1
        else:
            scratch.row[wire] = _NONE
            market.users[wire] -= 1
    return size


@njit(inline="always")
def _guess(here: np.ndarray, wire: int, x: int, y: int) -> float:
    across, down = abs(here[wire, 0] - x), abs(here[wire, 1] - y)
    return _PER_TILE * (across + down) + _PER_NEAR_TILE * (min(across, _NEAR) + min(down, _NEAR))


@njit
def _search(
    graph: Graph,
    market: Market,
    scratch: Scratch,
    size: int,
    sink: int,
    urgency: float,
    pressure: float,
) -> int:
    """Search back from the sink, towards the most promising wire of the tree, and return the wire
    at which to branch off. Searching this way, a large tree is no more work than a small one."""
    net, thrift = graph.owner[scratch.tree[0, WIRE]], 1 - urgency
    x, y, best, aim = graph.head[sink, 0], graph.head[sink, 1], np.inf, 0
    for row in range(size):
        cost = urgency * scratch.arrival[row] + _guess(graph.middle, scratch.tree[row, WIRE], x, y)
        if cost < best:
            best, aim = cost, row
    x, y = graph.middle[scratch.tree[aim, WIRE], 0], graph.middle[scratch.tree[aim, WIRE], 1]
    wait = urgency * scratch.arrival[aim]

    scratch.cost[sink] = 0
    queue, touched = [(0.0, sink, 0.0)], [sink]
    while scratch.row[queue[0][1]] == _NONE:
        _, wire, paid = heappop(queue)
        if paid > scratch.cost[wire]:
            continue
        for switch in range(graph.firsts[wire], graph.firsts[wire + 1]):
            before = int(np.int64(graph.source[switch]))  # Numba wants the queue's numbers alike.
            if graph.owner[before] != ANYONE and graph.owner[before] != net:
                continue
            row, delay = scratch.row[before], graph.delay[switch, 0]
            if row == _NONE:
                price = (1 + market.history[before]) * (1 + pressure * market.users[before])
                cost = urgency * max(delay, _LEAST_DELAY) + thrift * graph.worth[before] * price
                rest = wait + _guess(graph.head, before, x, y)
            else:
                delay += graph.delay[switch, 1] * (1 + scratch.loads[row])
                cost, rest = urgency * max(delay, _LEAST_DELAY), urgency * scratch.arrival[row]
            cost += paid
            if cost < scratch.cost[before]:
                touched.append(before)
                scratch.cost[before] = cost
                scratch.next[before, 0], scratch.next[before, 1] = wire, switch
                heappush(queue, (float(cost + rest), before, float(cost)))
    for wire in touched:
        scratch.cost[wire] = np.inf
    return queue[0][1]
