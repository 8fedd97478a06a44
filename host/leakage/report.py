"""Turns the results of the experiments into report.json and a page."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jinja2
import numpy as np

from ..terminal import progress_bar
from . import experiments, plots
from .aes import Attack
from .fixed_random import TTest
from .scope import check_noise
from .study import Study
from .traces import Verdict

_PROTECTED = "ladder", "comb"


def _doubted(verdict: Verdict, control: Verdict) -> Verdict:
    """An analysis that missed a known leak says nothing when it finds no other."""
    return verdict if Verdict.LEAK in (verdict, control) else Verdict.NOT_ENOUGH


def _t_test(test: TTest, control: TTest) -> dict[str, Any]:
    return {
        "verdict": _doubted(test.verdict, control.verdict),
        "traces": test.traces,
        "peak": test.peak,
        "threshold": test.threshold,
        "resolution": test.resolution,
        "signals": [{"name": name, "cycle": at, "toggles": by} for name, at, by in test.signals],
    }


def _attack(attack: Attack) -> dict[str, Any]:
    return {
        "verdict": Verdict.LEAK if attack.traces_to_key else Verdict.NOT_ENOUGH,
        "key": attack.key.hex(),
        "as_recorded": attack.as_recorded.traces_to_key,
        "realigned": attack.realigned.traces_to_key,
        "tried": max([*attack.as_recorded.bytes_right, *attack.realigned.bytes_right], default=0),
    }


def summarise(results: experiments.Results) -> dict[str, Any]:
    readings, tests = results.readings, results.t_tests
    controls = {"ecc": "ecc_point_unblinded", "aes": "aes_plaintext"}
    shares = {name: reading.bits_read for name, reading in readings.items()}
    ours = [shares.get(name) for name in _PROTECTED]
    return {
        "scalar_bits_read": {
            "double_and_add": shares.get("double_and_add"),
            "protected": None if None in ours else max(share or 0 for share in ours),
        },
        "aes_traces_to_key": {name: each.traces_to_key for name, each in results.attacks.items()},
        "single_trace": {
            name: {
                "verdict": _doubted(reading.verdict, readings[reading.control].verdict),
                "bits_read": reading.bits_read,
                "chance_limit": reading.chance_limit,
                "bits": reading.bits,
                "learning_traces": reading.learning_traces,
                "traces": reading.traces,
                "by_noise": {f"{noise:g}": share for noise, share in reading.by_noise.items()},
            }
            for name, reading in readings.items()
        },
        "aes": {name: _attack(attack) for name, attack in results.attacks.items()},
        "t_tests": {name: _t_test(test, tests[controls[name[:3]]]) for name, test in tests.items()},
        "operations": {
            engine: {name: asdict(timing) for name, timing in timings.items()}
            for engine, timings in results.timings.items()
        },
    }


def write_pages(folder: Path, results: experiments.Results, **settings: Any) -> dict[str, Any]:
    report = {"version": version("cryptotile"), **settings, **summarise(results)}
    (folder / "report.json").write_text(json.dumps(report, indent=2, allow_nan=False) + "\n")
    pictures = plots.draw(folder, results)
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    (folder / "index.html").write_text(page.render(report, pictures=pictures), encoding="utf-8")
    return report


def write_report(
    out: Path, *, noise: float, traces: int, seed: int, parts: list[str], curves: list[str]
) -> dict[str, Any]:
    """Measure, and return what report.json holds. No file appears before all are whole."""
    check_noise(noise)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".partial-") as name:
        folder = Path(name)
        with progress_bar() as progress:
            study = Study(folder, noise, traces, np.random.default_rng(seed), progress)
            results = experiments.run(study, parts, curves)
        report = write_pages(
            folder, results, noise=noise, traces=traces, seed=seed, curve=curves[0]
        )
        for file in sorted(folder.rglob("*.*")):
            (target := out / file.relative_to(folder)).parent.mkdir(exist_ok=True)
            file.replace(target)
    return report
