import hashlib
from functools import cache

import pytest
from engine_checks import (
    assert_constant_time,
    assert_zeroise_leaves_nothing,
    cycles,
    job_for,
    with_right_tag,
)
from reference import model
from strategies import hash_jobs

from cryptotile.engines import Sha2Engine, Sha3Engine, Status
from cryptotile.host.algorithms import OPERATIONS
from cryptotile.host.testing import Bench, Job, Schedule
from cryptotile.models.hmac import HASHES


@cache
def bench_of(engine):
    return Bench({"sha2": Sha2Engine, "sha3": Sha3Engine}[engine](), patience=100_000)


def usual(name, seed=0, **changes):
    sizes = {"text": 200, "salt": 20, "info": 9, "custom": 5, "function": 3, "tag": 16}
    job = job_for(OPERATIONS[name], seed, **sizes | changes)
    return bench_of(job.operation.engine), job


@pytest.mark.parametrize(
    ("engine", "family"),
    [
        *(("sha2", family) for family in ("sha", "hmac", "hkdf")),
        *(("sha3", family) for family in ("sha", "hmac", "hkdf", "cshake", "kmac", "keccak", "")),
    ],
)
def test_matches_model(engine, family, tmp_path):
    bench = bench_of(engine)
    operations = [op for op in bench.engine.operations if op.name.startswith(family)]
    bench.check(model, hash_jobs(operations), examples=60, waveform=tmp_path / "failure.vcd")


def test_one_round_in_a_cycle(tmp_path):
    bench = Bench(Sha2Engine(["sha224", "sha256"], rounds_per_cycle=1), patience=100_000)
    bench.check(model, hash_jobs(bench.engine.operations), waveform=tmp_path / "failure.vcd")


@pytest.mark.parametrize("name", HASHES)
def test_padding_at_every_length(name):
    for size in range(2 * HASHES[name].block_size + 2):
        bench, job = usual(name, text=size, length=0)
        assert bench.run(job).outputs == (hashlib.new(name, job.named["text"]).digest(),)


@pytest.mark.parametrize("name", HASHES)
@pytest.mark.parametrize(("key", "text"), [(0, 0), (0, 5), (32, 0)])
def test_hmac_of_nothing(name, key, text):
    bench, job = usual(f"hmac_{name}_sign", key=key, text=text)
    assert bench.run(job) == model(job)


@pytest.mark.parametrize(("name", "each"), [("sha256", 33), ("sha512", 81), ("sha3_256", 24)])
def test_cycles_for_each_block(name, each):
    short, long = (cycles(*usual(name, text=n * HASHES[name].block_size)) for n in (3, 13))
    assert long - short == 10 * each


SAMPLE = [
    *("sha256", "sha384", "sha3_256", "shake_128", "cshake_256", "keccak_f1600"),
    *("hmac_sha256_sign", "hmac_sha512_verify", "hmac_sha3_224_verify", "hkdf_sha256"),
    *("hkdf_sha3_512", "kmac128_sign", "kmacxof256_verify"),
]


@pytest.mark.parametrize("name", SAMPLE)
def test_cycles_do_not_depend_on_key_or_data(name):
    others = [usual(name, seed)[1] for seed in range(1, 5)]
    if name.endswith("verify"):
        others.append(with_right_tag(others[0], OPERATIONS[name.replace("verify", "sign")]))
    assert_constant_time(*usual(name), *others)


@pytest.mark.parametrize("name", ["hkdf_sha256", "hmac_sha512_verify", "kmac256_sign"])
def test_zeroise_in_any_cycle(name):
    assert_zeroise_leaves_nothing(*usual(name, text=30))


@pytest.mark.parametrize(
    ("name", "changes", "status"),
    [
        *(("hmac_sha256_sign", {"length": n}, Status.BAD_TAG_LENGTH) for n in (0, 3, 33, 2**31)),
        *(("hmac_sha3_256_verify", {"tag": n}, Status.BAD_TAG_LENGTH) for n in (0, 8, 15, 17)),
        ("kmac128_sign", {"length": 3}, Status.BAD_TAG_LENGTH),
        ("kmac128_sign", {"custom": 1025}, Status.TOO_LONG),
        ("hkdf_sha256", {"info": 1025}, Status.TOO_LONG),
        ("hkdf_sha256", {"length": 513}, Status.BAD_TAG_LENGTH),
        *(("keccak_f1600", {"text": n}, Status.BAD_TEXT_LENGTH) for n in (0, 199, 201)),
    ],
)
def test_bad_jobs_are_named_and_leave_it_working(name, changes, status):
    bench, job = usual(name, **changes)
    assert bench.run(job).status == status
    assert cycles(*usual(name))


@pytest.mark.parametrize("name", ["sha256", "sha3_256", "hmac_sha512_sign"])
def test_a_pause_inside_a_block_is_refused(name):
    bench, job = usual(name)
    assert bench.run(job, Schedule(cuts=((0, 24),))).status == Status.BAD_PAUSE


def test_the_longest_strings():
    job = Job.of(
        OPERATIONS["hkdf_sha384"], bytes(512), length=512, salt=b"s" * 1024, info=b"i" * 1024
    )
    assert bench_of("sha2").run(job) == model(job)
    bench, job = usual("cshake_128", function=1024, custom=1024)
    assert bench.run(job) == model(job)
