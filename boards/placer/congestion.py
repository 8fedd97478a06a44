"""Estimates how many wires will cross each tile, and puts a price on the crowded ones."""

from itertools import product

import numpy as np
from scipy.ndimage import binary_closing, gaussian_filter

from .fabric import Fabric
from .netlist import Nets

_WIRES, _PER_PIN = 56, 0.5
"""The router lays so many over a tile in one direction, if each pin there counts as a share."""
_TRACKS, _BREADTH = 42, 5
"""So many wires cross between two tiles in one direction. Others go round, but not very far."""
_EASY_FLUX = 0.86
_BLUR, _PRICE_STEP, _REACH = 2.5, 1.2, 2
_PAIRS = list(product(range(2), repeat=2))


class Congestion:
    """Each net's wire is taken to lie evenly over its box, and to lead away from its driver.

    A wire works one way only. So maps are by side and axis, for the wires that head there.
    """

    def __init__(self, nets: Nets, fabric: Fabric) -> None:
        self._nets, self._size = nets, np.array(fabric.is_logic.shape)
        self._price = np.zeros((2, 2, *self._size))
        # The margin has next to no wires, so it does not thin out the load beside it.
        self._near_logic = gaussian_filter(binary_closing(fabric.is_logic).astype(float), _BLUR)

    def _pins(self, positions: np.ndarray) -> np.ndarray:
        pins = positions[self._nets.bodies]
        pins[:, 0] += self._nets.offsets
        return np.clip(pins.round().astype(int), 0, self._size - 1)

    def _boxes(self, pins: np.ndarray) -> np.ndarray:
        """Return the first tile of each net's box, its last, and its driver's."""
        starts = self._nets.starts[:-1]
        edges = (extreme.reduceat(pins, starts) for extreme in (np.minimum, np.maximum))
        return np.array([*edges, pins[starts]])

    def loads(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the load on the neighbourhood of each tile, and the flux through a broad cut
        there, as shares of what fits. Wide buses fill a cut long before its neighbourhood."""
        pins, corners = self._pins(positions), np.zeros((2, 2, *self._size + 1))
        boxes = self._boxes(pins)
        for way in _PAIRS:
            part, share = _towards(boxes, *way)
            for i, j in _PAIRS:
                wire = (-1) ** (i + j) * share * self._nets.weights
                np.add.at(corners[way], (part[i, :, 0], part[j, :, 1]), wire)
        counts = np.bincount(np.ravel_multi_index(pins.T, self._size), minlength=self._size.prod())
        wires = corners.cumsum(axis=2).cumsum(axis=3)[..., :-1, :-1]
        near = gaussian_filter(wires + _PER_PIN * counts.reshape(self._size), _BLUR, axes=(2, 3))
        cuts = [gaussian_filter(wires[:, axis], _BREADTH, axes=2 - axis) for axis in range(2)]
        return near / self._near_logic / _WIRES, np.stack(cuts, axis=1) / _TRACKS

    def tolls(self, positions: np.ndarray) -> np.ndarray:
        """Raise the price of crowded tiles and lower that of others. Return what each net would
        pay to move an edge of its box a tile outwards, by net, side and axis."""
        load, flux = self.loads(positions)
        excess = np.maximum(load, flux / _EASY_FLUX) - 1
        self._price = np.maximum(0, self._price + _PRICE_STEP * excess)
        sums = np.pad(self._price.cumsum(axis=2).cumsum(axis=3), ((0, 0), (0, 0), (1, 0), (1, 0)))

        def cost(boxes: np.ndarray) -> np.ndarray:
            total = np.zeros(boxes.shape[1])
            for way in _PAIRS:
                part, share = _towards(boxes, *way)
                for i, j in _PAIRS:
                    total += (-1) ** (i + j) * share * sums[way][part[i, :, 0], part[j, :, 1]]
            return total

        boxes = self._boxes(self._pins(positions))
        now, tolls = cost(boxes), np.zeros((boxes.shape[1], 2, 2))
        for side, axis in _PAIRS:
            wider, step = boxes.copy(), _REACH if side else -_REACH
            wider[side, :, axis] += step
            wider[2, :, axis] += step * (boxes[2, :, axis] == boxes[side, :, axis])
            tolls[:, side, axis] = (cost(np.clip(wider, 0, self._size - 1)) - now) / _REACH
        return np.maximum(tolls, -0.95)


def _towards(boxes: np.ndarray, side: int, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the part of each box from its driver to one side, as its first tile and the one past
    its last, and the wire that heads that way over each of its tiles."""
    part = boxes[:2].copy()
    part[1 - side, :, axis] = boxes[2, :, axis]
    part[1] += 1
    extent = (part[1] - part[0]).T
    return part, (extent[axis] - 0.75) / (extent[0] * extent[1])
