"""Records how many bits of a design switch in each cycle."""

import math
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from ...boards.activity import Meter, Probed
from ...boards.simulation import Simulation, Stream
from ...engines import Engine, Status
from ..jobs import Job, Part
from ..testing import SMOOTH, Bench
from .traces import Array

NOISE_LIMIT = 1e9


def check_noise(noise: float) -> float:
    if not (math.isfinite(noise) and 0 <= noise <= NOISE_LIMIT):
        raise ValueError(f"noise is from 0 to {NOISE_LIMIT:g} toggles, not {noise}")
    return noise


class Scope:
    """A component, or a ``Probed`` one, on the simulator. Drive it through ``simulation``.

    ``noise`` is the standard deviation, in toggles, of Gaussian noise on each sample. ``random``
    makes that noise, and may make the inputs too, so that one ``seed`` repeats an experiment.
    """

    def __init__(self, design: Any, *, noise: float = 0, seed: int | None = None) -> None:
        self.noise, self.random = check_noise(noise), np.random.default_rng(seed)
        probed = design if isinstance(design, Probed) else Probed(design)
        self.signals, self.simulation = probed.signals, self._simulate(probed)
        self._meter, self._apart = Meter(self.simulation, probed), False

    def _simulate(self, probed: Probed) -> Simulation:
        simulation = Simulation(probed.compile())
        simulation.run()  # Or the first trace would count the logic settling from all zeros.
        return simulation

    def record(self, cycles: int, *, until: Stream | None = None) -> Array:
        """Run for ``cycles``, or until a transfer on a stream. Return a sample for each cycle."""
        counts = np.frombuffer(self._meter.run(cycles, until, apart=self._apart), np.uint32)
        if self._apart:
            return counts.reshape(-1, len(self.signals)).astype(np.float32)
        return self.noisy(counts, self.noise)

    def noisy(self, trace: Array, noise: float) -> Array:
        if not noise:
            return trace.astype(np.float64)
        return trace + self.random.normal(0, noise, len(trace))

    @contextmanager
    def apart(self) -> Generator[None]:
        """Meanwhile a trace has a column for each of ``signals``, and no noise."""
        self._apart = True
        try:
            yield
        finally:
            self._apart = False


class _ProbedBench(Bench):
    def __init__(self, probed: Probed) -> None:
        self.engine, self.patience = cast(Engine, probed.design), 2_000_000
        self._start(probed.compile())


class EngineScope(Scope):
    """A scope on an engine, with the test harness's ``bench`` to drive it."""

    def _simulate(self, probed: Probed) -> Simulation:
        self.bench = _ProbedBench(probed)
        self.status: Status | None = None
        """How the last job ended, if it did."""
        return self.bench.simulation

    def prepare(self) -> None:
        """Make each job start from the same state."""
        self.bench.zeroise()

    def start(self, job: Job) -> None:
        self.prepare()
        self.bench.start(job, Part(0, job.segments, pause=False), None, SMOOTH)

    def finish(self) -> Array:
        """Return the trace of the rest of the job."""
        result = self.bench.streams["result"]
        trace = self.record(self.bench.patience, until=result)
        if not result.queued:
            raise ValueError(f"the engine gave no result in {self.bench.patience:,} cycles")
        self.status = cast(Any, Status)(result.receive()[0])
        return trace

    def trace(self, job: Job) -> Array:
        """Return the trace of ``job``, from its command to its result."""
        self.start(job)
        return self.finish()
