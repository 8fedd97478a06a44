"""Routes a placed design on an ECP5, so that nextpnr has only to check it and add the clocks.

nextpnr's own router takes half an hour over half an 85F.
"""

from functools import cache
from typing import Any

import numpy as np

from ..placer.netlist import Netlist, Port, part_of, tile_of
from ..placer.timing import Paths
from .chip import Chip
from .graph import usable
from .handover import hand_over
from .negotiation import Demands, negotiate
from .pins import allowed_shift, pin_wire


def route(module: dict[str, Any]) -> None:
    """Give the nets of ``module``, from the placer's JSON, their wires."""
    netlist, chip = Netlist(module), Chip(part_of(module))
    cells = netlist.cells

    @cache
    def wire(port: Port) -> int | None:
        return pin_wire(chip, cells[port.cell], port.name)

    nets = [
        (driver, ends)
        for driver, sinks in (*netlist.connections, *netlist.constants)
        if wire(driver) is not None and (ends := [s for s in sinks if wire(s) is not None])
    ]
    # Neighbours in turn, for the sake of the processor's cache.
    nets.sort(key=lambda net: wire(net[0]) or 0)
    sinks = [sink for _, ends in nets for sink in ends]
    demands = Demands(
        np.array([wire(driver) for driver, _ in nets]),
        np.cumsum([0, *(len(ends) for _, ends in nets)]),
        np.array([wire(sink) for sink in sinks]),
    )
    shifts = (allowed_shift(cells[sink.cell]) for sink in sinks)
    graph = usable(chip, demands.drivers, dict(zip(demands.sinks.tolist(), shifts, strict=True)))

    # One more arc, of no length, stands for all sinks that are not timed.
    paths = Paths(netlist)
    numbers = {port: arc for arc, port in enumerate(paths.ports)}
    arcs = np.array([numbers.get(sink, -1) for sink in sinks])
    wires = np.r_[paths.estimate(np.array([tile_of(cell) for cell in cells])), 0]

    def through(delays: np.ndarray) -> np.ndarray:
        wires[arcs] = delays
        return np.r_[paths.through(wires[:-1]), 0][arcs]

    trees = negotiate(graph, demands, through, wires[arcs])
    bits = (cells[driver.cell]["connections"][driver.name][0] for driver, _ in nets)
    hand_over(module, chip, graph, dict(zip(bits, trees, strict=True)))
