"""Runs the experiments of a report, side by side."""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from threadpoolctl import threadpool_limits  # pyright: ignore[reportMissingTypeStubs]

from ...boards.activity import Probed
from ...engines import AesEngine, EccEngine, Engine, RngEngine, Sha2Engine, Sha3MlKemEngine
from ...tile.clock_manager import Paced
from . import aes, scalars
from .fixed_random import TTest
from .operations import time_operations
from .study import Study
from .timing import Timing

_ENGINES: dict[str, Callable[[], Engine]] = {
    "sha3": Sha3MlKemEngine,
    "ecc": EccEngine,
    "aes": lambda: Paced(AesEngine()),
    "sha2": Sha2Engine,
    "rng": RngEngine,
}
_MOST_THREADS = 4


@dataclass
class Results:
    readings: dict[str, scalars.Reading] = field(default_factory=dict[str, scalars.Reading])
    attacks: dict[str, aes.Attack] = field(default_factory=dict[str, aes.Attack])
    t_tests: dict[str, TTest] = field(default_factory=dict[str, TTest])
    timings: dict[str, dict[str, Timing]] = field(default_factory=dict[str, dict[str, Timing]])


def run(study: Study, parts: Collection[str], curves: Sequence[str]) -> Results:
    """``parts`` are among scalars, aes and operations. Scalars are on the first of ``curves``.

    Threads will do, as the work is in the compiler, the simulator and NumPy. Amaranth runs in
    this thread only.
    """
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))

    @cache
    def probed(name: str) -> Probed:
        design = Probed(_ENGINES[name]())
        pool.submit(design.compile)  # A failure comes again in the experiment.
        return design

    def submit(experiment: Callable[..., Any], engine: str, *arguments: Any) -> Future[Any]:
        own = replace(study, random=study.random.spawn(1)[0])
        return pool.submit(experiment, own, probed(engine), *arguments)

    timed = list(_ENGINES) * ("operations" in parts)
    reads, settings = "scalars" in parts, aes.SETTINGS * ("aes" in parts)
    compared: dict[str, Callable[..., dict[str, TTest]]] = {}
    compared |= {"ecc": partial(scalars.compare_ladders, curve=curves[0])} if reads else {}
    compared |= {"aes": aes.compare_plaintexts} if settings else {}
    blas = threadpool_limits(1)  # Its idle threads would spin on the cores that we need.
    try:
        for name in [*timed, *compared]:  # So that no experiment holds a thread just to wait.
            probed(name)
        t_tests = {name: submit(compare, name) for name, compare in compared.items()}
        targets = scalars.target_names(probed("ecc"), curves[0]) if reads else []
        readings = [submit(scalars.read_scalar, "ecc", name, curves[0]) for name in targets]
        attacks = {name: submit(aes.find_key, "aes", name) for name in settings}
        timings = {name: submit(time_operations, name, curves) for name in sorted(timed)}
        return Results(
            {name: each for future in readings for name, each in future.result().items()},
            {name: future.result() for name, future in attacks.items()},
            {f"{e}_{n}": test for e, each in t_tests.items() for n, test in each.result().items()},
            {name: future.result() for name, future in timings.items()},
        )
    finally:
        study.stopped.set()
        pool.shutdown(cancel_futures=True)
        blas.restore_original_limits()
