"""Nets may share wires at first, and then bid for them until none does. Urgent ones bid most."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.typed.typedlist import List

from ..jit import njit
from .graph import Graph
from .trees import WIRE, Market, Scratch, regrow

_PRESSURES = np.r_[np.geomspace(0.4, 20, 20), np.full(130, 20), np.geomspace(20, 2000, 30)]
"""For each round, the price of a wire that is taken. At the last, long paths cannot pay it."""
_HISTORY = 0.4
_MOST_URGENT, _SHARPNESS, _MEMORY = 0.96, 4, 0.7
_CRITICAL, _CONTENT, _TUNING = 0.95, 1.02, 44
"""As shares of the best time seen: paths that are laid again for so many rounds, and after."""
_PATIENCE = 40
"""Rounds in which to better the first result."""
_SETTLED, _HOPELESS = 22, 200
"""If so many wires are still shared after so many rounds, more will not help."""


class Crowded(Exception):
    """The placement needs more wires than there are."""


class Demands(NamedTuple):
    """Net n joins the wire ``drivers[n]`` to the ``sinks`` from ``starts[n]`` on."""

    drivers: np.ndarray
    starts: np.ndarray
    sinks: np.ndarray


def negotiate(
    graph: Graph, demands: Demands, through: Callable[[np.ndarray], np.ndarray], delays: np.ndarray
) -> list[np.ndarray]:
    """Return each net's tree. From the delay to each sink, ``through`` gives the longest path by
    way of each. ``delays`` starts as an estimate."""
    wires = len(graph.owner)
    market = Market(np.zeros(wires, np.int16), np.zeros(wires, np.float32))
    trees: Any = List([np.array([[wire, 0, 0]], np.int32) for wire in demands.drivers])
    scratch, urgency = Scratch.of(wires), np.zeros(len(delays))
    lengths, least = through(delays), np.inf
    best, best_trees, patience = np.inf, None, _PATIENCE
    for turn, pressure in enumerate(_PRESSURES):
        share = lengths / min(least, lengths.max())
        wanted = _MOST_URGENT * np.minimum(share, 1) ** _SHARPNESS
        urgency = np.maximum(wanted, _MEMORY * urgency + (1 - _MEMORY) * wanted)
        redo = (turn == 0) | (share > (_CRITICAL if turn < _TUNING else _CONTENT))
        _round(graph, market, scratch, demands, trees, urgency, redo, delays, pressure)
        lengths, shared = through(delays), np.flatnonzero(market.users > 1)
        market.history[shared] += _HISTORY * (market.users[shared] - 1)
        worst, least = lengths.max(), min(least, lengths.max())
        print(f"Round {turn}: {len(shared)} wires shared, longest path {worst:.2f} ns", flush=True)
        if not len(shared) and worst < best:
            best, best_trees = worst, list(trees)
        patience -= bool(best_trees)
        hopeless = turn >= _SETTLED and len(shared) > _HOPELESS
        if best <= _CONTENT * least or not patience or hopeless:
            break
    if best_trees:
        return best_trees
    x, y = np.median(graph.middle[market.users > 1], axis=0)
    raise Crowded(f"the wires run out around the tile X{x:.0f}/Y{y:.0f}")


@njit
def _round(
    graph: Graph,
    market: Market,
    scratch: Scratch,
    demands: Demands,
    trees: list[np.ndarray],
    urgency: np.ndarray,
    redo: np.ndarray,
    delays: np.ndarray,
    pressure: float,
) -> None:
    for net, tree in enumerate(trees):
        own = slice(demands.starts[net], demands.starts[net + 1])
        if redo[own].any() or market.users[tree[:, WIRE]].max() > 1:
            wishes = demands.sinks[own], urgency[own], redo[own]
            trees[net] = regrow(graph, market, scratch, tree, *wishes, delays[own], pressure)
