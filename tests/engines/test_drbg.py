import random

import pytest
from engine_checks import job_for, state_after_zeroise
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import exported, model
from rng_bench import NOISE, DrbgBench
from strategies import drbg_jobs

from cryptotile.engines import Beat, DrbgEngine, Status, beats
from cryptotile.engines.rng import operations as ops
from cryptotile.host.testing import Job, Outcome, Schedule
from cryptotile.models.hash_drbg import HashDrbg

INTERVAL = 3


@pytest.fixture(scope="module")
def compiled():
    return DrbgBench(DrbgEngine(reseed_interval=INTERVAL))


@pytest.fixture
def bench(compiled):
    compiled.simulation["noise_failed"] = 0
    compiled.zeroise()
    return compiled


def draw(bench, additional):
    bench.offer_noise()
    bench.streams["answer"].restart()
    bench.streams["drawn"].send(Beat.const(beat).as_bits() for beat in beats(additional))
    bench.simulation.run(12_000)
    return b"".join(
        Beat.from_bits(b).data.to_bytes(8, "little") for b in bench.streams["answer"].receive()
    )


def test_callers_drbgs_match_the_model(bench, tmp_path):
    bench.check(model, drbg_jobs(), examples=60, waveform=tmp_path / "failure.vcd")


requests = st.tuples(
    st.sampled_from([ops.RANDOM, ops.RANDOM_RESEEDED, ops.RANDOM_KEY, "draw", "callers", "raw"]),
    st.integers(1, 100),
    st.binary(max_size=80),
)


@settings(max_examples=40)
@given(st.lists(requests, min_size=1, max_size=8), st.data())
def test_its_own_drbg_matches_the_model(compiled, requests, data):
    """It reseeds when told and when due. Callers' DRBGs and raw captures leave it as it was."""
    compiled.zeroise()
    drbg = HashDrbg(NOISE, b"")
    for op, length, additional in requests:
        if op == "callers":
            job = data.draw(drbg_jobs())
            assert compiled.run(job) == model(job)
        elif op == "raw":
            outcome = compiled.run(Job(ops.RAW_NOISE, (b"",), length=256))
            assert outcome == Outcome((NOISE,))
        else:
            rest = additional
            if op == ops.RANDOM_RESEEDED or drbg.reseed_counter > INTERVAL:
                drbg.reseed(NOISE, additional)
                rest = b""
            if op == "draw":
                assert draw(compiled, additional) == drbg.generate(32, rest)
                continue
            job, expected = Job(op, (additional,), length=length), drbg.generate(length, rest)
            outcome = compiled.run(job, data.draw(compiled.schedules(job)))
            assert outcome == (Outcome(secret=expected) if op.makes else Outcome((expected,)))


@pytest.mark.parametrize("v", [2**440 - 2, 2**256 - 1, 0])
def test_carries_go_all_the_way_and_take_no_longer(bench, v):
    counts = set()
    for value in (v, 12345):
        drbg = HashDrbg(NOISE, b"")
        drbg.v = drbg.c = value.to_bytes(55)
        job = Job(ops.GENERATE, (exported(drbg), b"more"[: 4 * (v == 0)]), length=128)
        bench.run(job)
        assert bench.run(job) == model(job)
        counts.add(bench.cycles)
    assert len(counts) == 1


def test_the_longest_request_and_input(bench):
    job = Job(ops.GENERATE, (bytes(128), bytes(range(256)) * 4), length=2**16)
    assert bench.run(job) == model(job)


@pytest.mark.parametrize(
    ("op", "sizes", "status"),
    [
        (ops.INSTANTIATE, {"entropy": 31, "nonce": 99}, Status.TOO_LITTLE_ENTROPY),
        (
            ops.INSTANTIATE,
            {"entropy": 32, "nonce": 15, "personalization": 9},
            Status.TOO_LITTLE_ENTROPY,
        ),
        (ops.RESEED, {"state": 128, "entropy": 31, "additional": 50}, Status.TOO_LITTLE_ENTROPY),
        (ops.INSTANTIATE, {"entropy": 1000, "nonce": 25}, Status.TOO_LONG),
        *((ops.GENERATE, {"state": size}, Status.BAD_CONTEXT) for size in (0, 127, 129, 400)),
        *((ops.RANDOM, {"length": size}, Status.TOO_LONG) for size in (2**16 + 1, 2**31 + 8)),
        (ops.RANDOM_KEY, {"length": 0}, Status.BAD_TAG_LENGTH),
    ],
)
def test_bad_jobs_are_named_and_change_nothing(bench, op, sizes, status):
    assert bench.run(job_for(op, 0, **sizes)).status == status
    assert bench.run(job_for(ops.RANDOM, 0)) == Outcome((HashDrbg(NOISE, b"").generate(16),))


def test_a_request_leaves_only_the_new_state(bench):
    """So whoever reads the hardware later learns neither the seed nor earlier output."""
    drbg, additional = HashDrbg(NOISE, b""), random.Random(1).randbytes(40)
    drbg.reseed(NOISE, additional)
    old_v, key = drbg.v, drbg.generate(32)
    assert bench.run(Job(ops.RANDOM_RESEEDED, (additional,), length=32)) == Outcome((key,))
    bench.simulation.run(30)
    state = bench.simulation.state()
    store = next(held for name, held in state.items() if name.endswith("store rows"))[::4]
    assert store == exported(drbg).ljust(len(store), b"\0")
    words = {secret[n : n + 4] for secret in (old_v[:52], key) for n in range(0, len(secret), 4)}
    assert not any(w in held or w[::-1] in held for w in words for held in state.values())


def test_zeroise_and_failure_in_any_cycle(bench):
    job = Job(ops.RANDOM, (b"additional",), length=70)
    clean = state_after_zeroise(bench)
    for cycle in range(1, 4600, 29):
        bench.begin(job, Schedule())
        bench.simulation.run(cycle)
        if cycle % 2:
            bench.streams["o"].receive()
            ended = bench.streams["result"].queued
            bench.simulation["noise_failed"] = 1
            bench.simulation.run(20)
            assert not bench.streams["o"].queued
            assert ended or bench.streams["result"].receive() in ([Status.NOISE_FAILED.value], [0])
            assert bench.run(job).status == Status.NOISE_FAILED
            assert draw(bench, b"") == b""
            bench.simulation["noise_failed"] = 0
        assert state_after_zeroise(bench) == clean
