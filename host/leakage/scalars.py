"""What the ECC engine shows of a scalar: in one trace, and in t-tests of many."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...boards.activity import Probed
from ...engines.ecc.fields import TEETH, Field
from ..jobs import Job
from . import curve_jobs, microcodes
from .curve_jobs import CurveJobs, Series
from .exposure import Exposure
from .fixed_random import TTest, stats
from .scope import EngineScope
from .study import Study
from .templates import Steps, Templates
from .traces import Array, Verdict, fitted

NOISES = (0, 30, 100, 300, 1000)
"""Each trace is read with these too."""
_FALSE_ALARMS, _FEWEST_BITS = 1e-3, 2000
_TESTED_RUNGS, _BATCH = 10, 100
_BOTH = "key", "nonce"
_LOOP_COUNTER = "sequencer.counts"


@dataclass(frozen=True)
class Reading:
    """``bits_read`` is the share of ``bits`` that were read right, each from its one trace.

    Chance would stay below ``chance_limit``. ``example`` is a trace, with the starts of its steps
    and the symbols that they handle. ``control`` is a known leak that the analysis must find.
    """

    verdict: Verdict
    bits_read: float | None
    bits: int
    chance_limit: float | None
    by_noise: dict[float, float]
    learning_traces: int
    traces: int
    action: str
    control: str
    example: tuple[Array, Array, Array] | None = None


@dataclass(frozen=True)
class _Target:
    """``symbols`` gives the series that a secret makes the steps handle, of ``widths`` bits.

    Steps start when the signal ``counter`` moves, for the ``moves`` that are listed. Without any,
    the whole trace is searched for the most exposed bit. ``shares`` are the traces to learn from
    and to read, for each of a t-test. ``load`` replaces the microcode.
    """

    action: str
    symbols: Callable[[Field, int], Series]
    shares: tuple[float, float]
    moves: Sequence[int] = ()
    counter: str = _LOOP_COUNTER
    widths: Sequence[int] = (1,)
    kinds: int = 1
    secrets: Sequence[str] = ("key",)
    load: Callable[[EngineScope], None] | None = None
    control: str = "double_and_add"


def _targets(field: Field) -> dict[str, _Target]:
    rungs, tables, abridged = range(field.curve.bits + 1), field.tables, microcodes.load_abridged
    # The counter moves as the comb's first loop starts and repeats, and then likewise for each row
    # and for the loop in it. An addition looks up the entry for the next, so the last has none.
    rows = (tables + 2 + row * (tables + 2) for row in range(field.spacing))
    additions = [row + n for row in rows for n in range(tables)][:-1]
    ladder = _Target("exchange", curve_jobs.swaps, (0.08, 0.02), rungs)
    comb = _Target("public", curve_jobs.entries_and_signs, (0.3, 0.02), additions)
    division = _Target(
        "sign",
        curve_jobs.parities,
        (0.02, 0.02),
        rungs[:-1],
        counter="divider.left",
        control="key_as_divisor",
    )
    return {
        "double_and_add": replace(
            ladder,
            symbols=curve_jobs.climbed_bits,
            shares=(0.01, 0.02),
            load=microcodes.load_double_and_add,
        ),
        "ladder": ladder,
        "ladder_end": _Target("exchange", curve_jobs.last_swap, (1, 1), [tables], load=abridged),
        "comb": replace(comb, widths=(TEETH - 1, 1), kinds=tables),
        "key_as_divisor": replace(division, load=microcodes.load_key_as_divisor),
        "key_in_division": division,
        "nonce_in_division": replace(division, secrets=("nonce",)),
        "exposed_bits": _Target(
            "sign", curve_jobs.plain_and_recoded_bits, (1, 1), secrets=_BOTH, load=abridged
        ),
    }


def _moves(scope: EngineScope, job: Job, counter: str) -> Array:
    """Return the cycles in which a signal moves. An attacker would find them in the pattern."""
    [column] = (n for n, name in enumerate(scope.signals) if name.endswith(counter))
    with scope.apart():
        return np.flatnonzero(scope.trace(job)[:, column])


@dataclass
class _Attack:
    """Learns from traces of known secrets. Then it reads others, each from its own trace."""

    study: Study
    scope: EngineScope
    jobs: CurveJobs
    name: str
    target: _Target

    def __post_init__(self) -> None:
        self.learning, self.traces = (int(self.study.traces * x) for x in self.target.shares)
        self.noises, self.point = sorted({*NOISES, self.study.noise}), self.jobs.point()

    def run(self) -> tuple[bytes, Job, Array]:
        """Return fresh secrets, a job with them, and the symbols of each in turn."""
        jobs, target = self.jobs, self.target
        drawn = {name: jobs.scalar() for name in _BOTH}
        job = jobs.job(target.action, drawn["key"], self.point, drawn["nonce"])
        secrets = [drawn[name] for name in target.secrets]
        symbols = np.array([row for k in secrets for row in target.symbols(jobs.field, k)])
        return b"".join(k.to_bytes(jobs.field.curve.size) for k in secrets), job, symbols

    def attempts(self, length: int) -> Iterator[tuple[float, Array, Array]]:
        """Yield each trace to be read with each noise, and its symbols."""
        with self.study.files(f"ecc-{self.name}", "scalars") as save:
            for _ in self.study.count(f"Reading {self.name}", self.traces):
                secret, job, symbols = self.run()
                trace = fitted(self.scope.trace(job), length)
                for noise in self.noises:
                    yield noise, (noisy := self.scope.noisy(trace, noise)), symbols
                    if noise == self.study.noise:
                        save(noisy, secret)

    def reading(self, right: dict[float, float] | None, bits: int, tries: int = 1) -> Reading:
        """``right`` counts bits for each noise, by the best of ``tries`` ways to read them."""
        about = self.learning, self.traces, self.target.action, self.target.control
        if right is None or bits < _FEWEST_BITS:
            return Reading(Verdict.NOT_ENOUGH, None, bits, None, {}, *about)
        shares = {noise: count / bits for noise, count in right.items()}
        limit = float(stats.binom.isf(_FALSE_ALARMS / tries, bits, 0.5)) / bits
        verdict = Verdict.LEAK if shares[self.study.noise] > limit else Verdict.NONE_FOUND
        return Reading(verdict, shares[self.study.noise], bits, limit, shares, *about)

    def by_templates(self) -> Reading:
        scope, target, (_, job, first) = self.scope, self.target, self.run()
        starts = _moves(scope, job, target.counter)[list(target.moves)]
        example = scope.noisy(scope.trace(job), self.study.noise)
        steps = Steps.seen(starts, first[0])
        sets = [Templates(steps, width, target.kinds) for width in target.widths]

        def bits_of(symbols: Array) -> Array:
            return np.hstack([each.bits_of[row] for each, row in zip(sets, symbols, strict=True)])

        secret = np.zeros_like(bits_of(first), bool)  # Some bits are the same for every scalar.
        for _ in self.study.count(f"Learning {self.name}", self.learning):
            _, job, symbols = self.run()
            trace, secret = scope.trace(job), secret | (bits_of(symbols) != bits_of(first))
            for each, row in zip(sets, symbols, strict=True):
                each.learn(trace, row)

        readers = {
            noise: [[each.reader(noise, pooled=one) for each in sets] for one in (True, False)]
            for noise in self.noises
        }
        right = {noise: np.zeros((2, sum(target.widths))) for noise in self.noises}
        longest = len(example) + steps.extra * int((first[0] == 0).sum())
        for noise, trace, symbols in self.attempts(longest):
            guesses = np.array([np.hstack([read(trace) for read in r]) for r in readers[noise]])
            right[noise] += ((guesses == bits_of(symbols)) & secret).sum(axis=1)

        places = np.cumsum([0, *target.widths[:-1]])
        best = {  # For each series, the better of the two readers counts.
            noise: float(np.add.reduceat(counts, places, axis=1).max(axis=0).sum())
            for noise, counts in right.items()
        }
        learnt, bits = all(each.learnt for each in sets), int(secret.sum()) * self.traces
        reading = self.reading(best if learnt else None, bits, 2 ** len(sets))
        return replace(reading, example=(example, starts, first[0]))

    def by_exposure(self) -> list[Reading]:
        """Return one for each series, from the same traces."""
        _, job, first = self.run()
        if self.traces < _FEWEST_BITS:
            return [self.reading(None, self.traces) for _ in first]
        length = len(self.scope.trace(job))
        exposures = [Exposure(length, len(bits)) for bits in first]
        for _ in self.study.count(f"Learning {self.name}", self.learning // _BATCH):
            runs = [self.run() for _ in range(_BATCH)]
            traces = np.array([self.scope.trace(job) for _, job, _ in runs])
            for series, exposure in enumerate(exposures):
                exposure.learn(traces, np.array([symbols[series] for *_, symbols in runs]))
        readers = [{noise: each.reader(noise) for noise in self.noises} for each in exposures]
        right = [dict.fromkeys(self.noises, 0.0) for _ in exposures]
        for noise, trace, symbols in self.attempts(length):
            for counts, reader, bits in zip(right, readers, symbols, strict=True):
                place, read = reader[noise]
                counts[noise] += int(read(trace) == bits[place])
        return [self.reading(counts, self.traces) for counts in right]


def _field(engine: Probed, curve: str) -> Field:
    return next(field for field in engine.design._fields.all if field.curve.name == curve)


def _jobs(scope: EngineScope, engine: Probed, curve: str) -> CurveJobs:
    return CurveJobs(_field(engine, curve), scope.random)


def target_names(engine: Probed, curve: str) -> list[str]:
    return list(_targets(_field(engine, curve)))


def read_scalar(study: Study, engine: Probed, name: str, curve: str) -> dict[str, Reading]:
    """Attack one of ``target_names``. The last has a reading for the key and one for the nonce."""
    jobs = _jobs(scope := study.scope(engine, noisy=False), engine, curve)
    target = _targets(jobs.field)[name]
    if target.load:
        target.load(scope)
    attack = _Attack(study, scope, jobs, name, target)
    if target.moves:
        return {name: attack.by_templates()}
    readings = zip(target.secrets, attack.by_exposure(), strict=True)
    return {f"exposed_{secret}_bit": reading for secret, reading in readings}


def compare_ladders(study: Study, engine: Probed, curve: str) -> dict[str, TTest]:
    """Test the ladder's first rungs. To be off, the blind is the same in every job."""
    jobs = _jobs(scope := study.scope(engine), engine, curve)
    key, point, blind = jobs.scalar(), jobs.point(), scope.random.bytes(32)
    moves = _moves(scope, jobs.job("exchange", key, point), _LOOP_COUNTER)
    first, last = int(moves[1]), int(moves[1 + _TESTED_RUNGS])

    def measure(k: int, given: bytes, *, blinded: bool) -> Array:
        job = jobs.job("exchange", k, given)
        scope.start(job if blinded else replace(job, random=(blind,)))
        scope.simulation.run(first)
        return scope.record(last - first)

    tests: dict[str, Callable[[bool], Array]] = {
        "point_unblinded": lambda fixed: measure(
            key, point if fixed else jobs.point(), blinded=False
        ),
        "point_blinded": lambda fixed: measure(key, point if fixed else jobs.point(), blinded=True),
        "scalar_blinded": lambda fixed: measure(
            key if fixed else jobs.scalar(), point, blinded=True
        ),
    }
    return {name: study.t_test(f"ecc-{name}", scope, test) for name, test in tests.items()}
