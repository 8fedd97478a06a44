"""The pictures of a report."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .aes import Attack
from .experiments import Results
from .fixed_random import TTest
from .scalars import Reading
from .timing import Timing

_BLUE, _RED, _GREY = "#1f5fa8", "#b3261e", "#999999"
_SHOWN_CYCLES, _FIRST_STEP = 1100, 20
_TITLES = {
    "double_and_add": "double-and-add",
    "ecc_point_unblinded": "Ladder, fixed against random point, coordinates not randomised",
    "ecc_point_blinded": "Ladder, fixed against random point, coordinates randomised",
    "ecc_scalar_blinded": "Ladder, fixed against random scalar, coordinates randomised",
    "aes_plaintext": "AES, fixed against random plaintext",
    "aes_control": "AES, random against random",
}


def _panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Any, Any]:
    figure: Any = Figure(figsize=(9, height), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _scalar_traces(readings: Mapping[str, Reading]) -> Any:
    figure, panels = _panels(2, 1, 4.4, sharex=True, sharey=True)
    for panel, name in zip(panels, ("double_and_add", "ladder"), strict=True):
        reading = readings[name]
        assert reading.example
        trace, starts, symbols = reading.example
        panel.plot(trace[starts[_FIRST_STEP] :][:_SHOWN_CYCLES], lw=0.7, c=_BLUE)
        starts = starts[_FIRST_STEP:] - starts[_FIRST_STEP]
        for start, end, bit in zip(starts, starts[1:], symbols[_FIRST_STEP:], strict=False):
            if end <= _SHOWN_CYCLES:
                panel.axvline(end, c=_GREY, lw=0.5)
                above = panel.get_xaxis_transform()
                panel.text((start + end) / 2, 1, bit, ha="center", c=_RED, transform=above)
        share = "" if reading.bits_read is None else f": {reading.bits_read:.1%} of bits read"
        panel.set_title(
            f"One trace of {_TITLES.get(name, 'our ladder')}{share}", loc="left", pad=16
        )
        panel.set(ylabel="toggles", xlim=(0, _SHOWN_CYCLES))
    panels[-1].set_xlabel("cycle; the secret bit of each step is in red")
    return figure


def _scalar_bits(readings: Mapping[str, Reading]) -> Any:
    figure, (products, signing) = _panels(1, 2, 3.6, sharey=True)
    for panel, title in ((products, "Multiplying a point"), (signing, "The rest of signing")):
        own = {
            name: reading
            for name, reading in readings.items()
            if (reading.action == "sign") == (panel is signing)
        }
        for name, reading in own.items():
            shares = [100 * share for share in reading.by_noise.values()]
            label = _TITLES.get(name, name.replace("_", " "))
            panel.plot([f"{n:g}" for n in reading.by_noise], shares, "o-", ms=4, label=label)
        limit = 100 * max((reading.chance_limit or 0.5 for reading in own.values()), default=0.5)
        panel.axhspan(100 - limit, limit, color=_GREY, alpha=0.3, lw=0, label="chance")
        panel.set(title=title, xlabel="noise, in toggles")
        panel.legend(frameon=False, fontsize=9, loc="upper right" if panel is signing else "center")
    products.set_ylabel("bits read from one trace, %")
    return figure


def _aes_key(attacks: Mapping[str, Attack]) -> Any:
    figure, (recorded, realigned, guesses) = _panels(1, 3, 3.3)
    for name, attack in attacks.items():
        for panel, search in ((recorded, attack.as_recorded), (realigned, attack.realigned)):
            panel.semilogx(*zip(*search.bytes_right.items(), strict=True), label=name)
    for panel, title in ((recorded, "As recorded"), (realigned, "Realigned")):
        panel.set(title=title, xlabel="traces", ylabel="key bytes right", ylim=(-0.5, 16.5))
        panel.set_yticks(range(0, 17, 4))
    recorded.legend(title="cycles skipped", frameon=False, loc="upper left")
    off: Any = attacks["off"]
    guesses.plot(off.correlations.T, c=_GREY, lw=0.3)
    guesses.plot(off.correlations[off.key[0]], c=_RED, label="the right one")
    guesses.set(title="Guesses at a byte, no skips", xlabel="cycle", ylabel="correlation")
    guesses.legend(frameon=False)
    return figure


def _t_tests(tests: Mapping[str, TTest]) -> Any:
    figure, panels = _panels(len(tests), 1, 1.4 * len(tests) + 0.3)
    for panel, (name, test) in zip(panels, tests.items(), strict=True):
        panel.plot(test.t, lw=0.7, c=_BLUE)
        for sign in (1, -1):
            panel.axhline(sign * test.threshold, c=_RED, lw=0.7, ls="--")
        reach = 1.1 * max(test.peak, 1.5 * test.threshold)
        panel.set(ylabel="t", ylim=(-reach, reach), xlim=(0, len(test.t) - 1))
        panel.xaxis.get_major_locator().set_params(integer=True)
        panel.set_title(_TITLES[name], loc="left")
    panels[-1].set_xlabel("cycle; dashes mark the threshold")
    return figure


def _family(operation: str) -> str:
    """A bar stands for the operations that share a mode, an algorithm or an action."""
    first, *rest = operation.split("_")
    if first == "aes" or first[1:].isdigit():
        return f"{first} {rest[0]}"
    return "sha3" if first == "sha3" else first


def _activity(timings: Mapping[str, Mapping[str, Timing]]) -> Any:
    families = defaultdict[tuple[str, str], list[float]](list)
    for engine, operations in timings.items():
        for name, timing in operations.items():
            families[engine, _family(name)].append(timing.activity)
    figure, [panel] = _panels(1, 1, 4.2)
    for engine in timings:
        places = [n for n, family in enumerate(families) if family[0] == engine]
        means = [np.mean(values) for family, values in families.items() if family[0] == engine]
        panel.bar(places, means, label=engine)
    panel.set_xticks(range(len(families)), [name for _, name in families], rotation=90, size=8)
    panel.set(ylabel="mean toggles in a cycle", xlim=(-1, len(families)))
    figure.legend(title="engine", loc="outside right upper", frameon=False)
    return figure


def draw(folder: Path, results: Results) -> list[str]:
    """Write a PNG of all that has enough traces to show. Return their names."""
    figures = dict[str, Any]()
    if results.readings:
        figures["scalar-traces"] = _scalar_traces(results.readings)
    if read := {name: each for name, each in results.readings.items() if each.by_noise}:
        figures["scalar-bits"] = _scalar_bits(read)
    if results.attacks and results.attacks["off"].correlations is not None:
        figures["aes-key"] = _aes_key(results.attacks)
    if results.t_tests:
        figures["t-tests"] = _t_tests(results.t_tests)
    if results.timings:
        figures["activity"] = _activity(results.timings)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=100)
    return list(figures)
