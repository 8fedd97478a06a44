"""Switching activity: how many bits of a simulated design's signals change in each cycle."""

import ctypes
import platform
from collections import Counter, defaultdict
from collections.abc import Iterator
from ctypes import c_bool, c_int, c_int64, c_size_t, c_uint32, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from amaranth import Cat, Fragment, Signal, Value
from amaranth.hdl import _ir  # pyright: ignore[reportAttributeAccessIssue]

from . import tools
from .cache import cached
from .simulation import Simulation, Stream
from .simulator import compile_design, convert

_FLAGS = ("-std=c++23", "-O2", "-g0", "-shared", "-fPIC")
_SLICE = 4096
"""Cycles between returns to Python."""


def _used(netlist: Any) -> set[Any]:
    """Return the nets on which an output depends. Synthesis would remove the others."""
    writers = defaultdict(list)
    for number, cell in enumerate(netlist.cells):
        if hasattr(cell, "memory") and not cell.output_nets(number):
            writers[cell.memory].append(number)
    nets, seen, waiting = set(), set(), [0]
    while waiting:
        if (number := waiting.pop()) not in seen:
            seen.add(number)
            cell = netlist.cells[number]
            nets |= (inputs := {net for net in cell.input_nets() if not net.is_const})
            waiting += {net.cell for net in inputs}
            waiting += writers[getattr(cell, "memory", None)]
    return nets


def _signals(netlist: Any) -> Iterator[tuple[str, Value]]:
    """Yield named pieces of signals, in which each net comes once, however many names it has.

    A net takes its name from the module that drives it, and from the widest signal there.
    """
    clocks = {cell.clk for cell in netlist.cells if hasattr(cell, "clk")}
    used, claims = _used(netlist) - clocks, defaultdict(list)
    named = [
        (number, signal, (*module.name[1:], name))
        for number, module in enumerate(netlist.modules)
        for signal, name in module.signal_names.items()
    ]
    for rank, (module, signal, _) in enumerate(named):
        for place, net in enumerate(netlist.signals[signal]):
            if net in used:
                foreign = netlist.cells[net.cell].module_idx != module
                claims[net].append((foreign, -len(signal), signal.duid, rank, place))
    places, repeats = defaultdict(list), Counter()
    for *_, rank, place in sorted(map(min, claims.values())):
        places[rank].append(place)
    for rank, own in sorted(places.items()):
        _, signal, (*path, name) = named[rank]
        if name.startswith("$"):  # Amaranth found no name. The line that made it does as well.
            file, line = signal.src_loc
            name = f"({Path(file).name}:{line})"
        whole = len(own) == len(signal)
        name = ".".join([*path, name])
        repeats[name] += 1
        name += f"${repeats[name]}" * (repeats[name] > 1)
        yield name, signal if whole else Cat(signal[place] for place in own)


class Probed:
    """A component with one more output for each of its ``signals``, for a ``Meter`` to read."""

    def __init__(self, design: Any) -> None:
        members = design.signature.flatten(design)
        ports = {"__".join(map(str, path)): (Value.cast(port), None) for path, _, port in members}
        fragment: Any = Fragment.get(design, None)
        prepared = fragment.prepare(ports)
        added = {name for name, *_ in prepared.ports} - ports.keys()
        if fragment.domains and added != {"clk", "rst"}:
            raise ValueError("a design to measure takes one clock, sync, from outside")
        signals, probes = list(_signals(_ir.build_netlist(prepared))), []
        for number, (_, value) in enumerate(signals):
            # Inverted, or a port would take the signal's place, and could not be split like it.
            fragment.add_statements("comb", (probe := Signal(len(value))).eq(~value))
            probes.append((f"probe${number}", probe, None))
        if not fragment.domains:  # The simulator needs a clock, even if the design does not.
            probes.append(("clk", Signal(), _ir.PortDirection.Input))
        self.design, self.signals = design, tuple(name for name, _ in signals)
        self._source = convert(fragment, ports=prepared.ports + probes, propagate_domains=False)

    def compile(self) -> Path:
        """Return a library for ``Simulation``. Several threads may do this at once."""
        return compile_design({"top.il": self._source})


class _Probe(ctypes.Structure):
    _fields_ = (("now", c_void_p), ("words", c_uint32))


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join runs of words that are neighbours in memory, which are quicker to count together."""
    runs = list[tuple[int, int]]()
    for start, words in sorted(spans):
        if runs and runs[-1][0] + 4 * runs[-1][1] == start:
            start, before = runs.pop()
            words += before
        runs.append((start, words))
    return runs


@cache
def _measure() -> Any:
    glue = Path(__file__).with_suffix(".cc")

    def build(folder: Path) -> None:
        tools.run("c++", *_FLAGS, glue, "-o", "activity.so", cwd=folder)

    inputs = [glue.read_text(), *_FLAGS, tools.tool_version("c++"), platform.machine()]
    function = ctypes.CDLL(str(cached("meter", inputs, build) / "activity.so")).measure
    function.restype = c_int64
    run, probes = (c_void_p, c_void_p, c_int64, c_int), (c_void_p, c_size_t, c_void_p)
    function.argtypes = [*run, *probes, c_void_p, c_bool]
    return function


class Meter:
    """Runs a ``simulation`` of a design that is ``probed``, and counts what switches."""

    def __init__(self, simulation: Simulation, probed: Probed) -> None:
        self._simulation, self.signals = simulation, probed.signals
        ports = [simulation._objects[f"probe${n}"] for n in range(len(self.signals))]
        spans = [(port.curr, port.size // 4) for port in ports]
        self._apart, self._joined = ((_Probe * len(s))(*s) for s in (spans, _joined(spans)))
        self._before = (c_uint32 * sum(words for _, words in spans))()
        self._counts = (c_uint32 * (_SLICE * len(ports)))()

    def run(self, cycles: int, until: Stream | None = None, *, apart: bool = False) -> bytearray:
        """Run for ``cycles``, or until a transfer on a stream. Return 32-bit counts: one for each
        cycle or, if ``apart``, one for each signal in each cycle."""
        simulation, counts = self._simulation, bytearray()
        design, watched = (simulation._library.sim_run, simulation._handle), until and until.index
        spans = self._apart if apart else self._joined
        probes = spans, len(spans), self._before
        for start in range(0, cycles, _SLICE):
            span = min(_SLICE, cycles - start), -1 if watched is None else watched
            ran = _measure()(*design, *span, *probes, self._counts, apart)
            counts += memoryview(self._counts)[: abs(ran) * (len(self.signals) if apart else 1)]
            if ran < 0:
                break
        return counts
