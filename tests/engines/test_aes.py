from dataclasses import replace

import pytest
from engine_checks import (
    assert_constant_time,
    assert_zeroise_leaves_nothing,
    cycles,
    job_for,
    with_right_tag,
)
from reference import model
from strategies import aes_jobs

from cryptotile.engines import AesEngine, Status
from cryptotile.engines.aes import MODES, OPERATIONS
from cryptotile.host.jobs import Part
from cryptotile.host.testing import Bench, Job, Schedule
from cryptotile.models import aes_modes, ghash

KEY = bytes(range(16))
ALL = [(mode, backward) for mode in MODES for backward in (False, True)]


@pytest.fixture(scope="module")
def bench():
    return Bench(AesEngine())


def usual(mode, backward=False, seed=0, **changes):
    sizes = {"iv": 12 if mode in ("gcm", "ccm") else 16, "aad": 21, "tag": 16}
    sizes["text"] = 48 if mode in ("ecb", "cbc") else 43
    return job_for(OPERATIONS[mode][backward], seed, **sizes | changes)


@pytest.mark.parametrize("mode", MODES)
def test_mode_matches_model(bench, mode, tmp_path):
    bench.check(model, aes_jobs([mode]), waveform=tmp_path / "failure.vcd")


def test_modes_interleave(bench, tmp_path):
    bench.check(model, aes_jobs(), waveform=tmp_path / "failure.vcd")


@pytest.mark.parametrize(
    ("modes", "lanes", "ghash_bits"),
    [
        (["ecb", "cbc", "ctr", "gcm"], 1, 16),
        (["cmac"], 3, 32),
        pytest.param(["gcm", "xts", "ccm"], 4, 64, marks=pytest.mark.slow),
        pytest.param(["gcm", "cbc"], 3, 4, marks=pytest.mark.slow),
    ],
)
def test_other_parameters(modes, lanes, ghash_bits, tmp_path):
    bench = Bench(AesEngine(modes, lanes=lanes, ghash_bits=ghash_bits))
    bench.check(model, aes_jobs(modes), waveform=tmp_path / "failure.vcd")
    lacking = Job.of(OPERATIONS["ofb"][0], KEY)
    bench.start(lacking, Part(0, lacking.segments, pause=False), None, Schedule())
    assert bench.simulation.run(10, until=bench.streams["result"])
    assert bench.streams["result"].receive() == [Status.UNKNOWN_OPERATION.value]


@pytest.mark.parametrize(("mode", "backward"), ALL)
@pytest.mark.parametrize(("key", "rounds"), [(16, 10), (32, 14)])
def test_cycles_for_each_block(bench, mode, backward, key, rounds):
    chained = mode in ("ofb", "cmac", "ccm") or (mode in ("cbc", "cfb") and not backward)
    key *= 1 + (mode == "xts")
    short, long = (cycles(bench, usual(mode, backward, key=key, text=n)) for n in (320, 640))
    assert long - short == 20 * (rounds if chained else rounds // 2)


def test_gcm_packets_back_to_back(bench):
    packet = usual("gcm", key=16, aad=0, text=64)
    cycles(bench, packet)
    assert bench.run(packet) == model(packet)
    assert bench.cycles <= 45


@pytest.mark.parametrize(("mode", "backward"), ALL)
def test_cycles_do_not_depend_on_key_or_data(bench, mode, backward):
    others = [usual(mode, backward, seed) for seed in range(1, 6)]
    if backward and MODES[mode].tag_lengths:
        others.append(with_right_tag(others[0], OPERATIONS[mode][0]))
    assert_constant_time(bench, usual(mode, backward), *others)


@pytest.mark.parametrize(("mode", "backward"), [("gcm", 0), ("ccm", 1), ("xts", 1), ("cmac", 0)])
def test_zeroise_in_any_cycle(bench, mode, backward):
    assert_zeroise_leaves_nothing(bench, usual(mode, backward))


def test_gcm_counter_wraps_in_32_bits(bench):
    """Work back from the J0 that is wanted: for one block, J0 = (IV * H + lengths) * H."""
    h, inverse = int.from_bytes(aes_modes.ecb_encrypt(KEY, bytes(16))), 1 << 127
    power = h
    for _ in range(127):
        power = ghash.multiply(power, power)
        inverse = ghash.multiply(inverse, power)
    j0 = 0x0123456789ABCDEF01234567_FFFFFFFD
    iv = ghash.multiply(ghash.multiply(j0, inverse) ^ 128, inverse).to_bytes(16)
    job = Job.of(OPERATIONS["gcm"][0], KEY, length=16, iv=iv, text=bytes(80))
    for schedule in (Schedule(), Schedule(cuts=((2, 48),))):
        outcome = bench.run(job, schedule)
        assert outcome == model(job)
        assert outcome.outputs[0][32:48] == aes_modes.ecb_encrypt(
            KEY, (j0 >> 32 << 32).to_bytes(16)
        )


@pytest.mark.parametrize("bits", [32, 64, 96, 128])
def test_ctr_carries_through_every_bit(bench, bits):
    job = Job.of(OPERATIONS["ctr"][0], KEY, iv=(2**bits - 2).to_bytes(16), text=bytes(53))
    counters = b"".join(((2**bits + n) % 2**128).to_bytes(16) for n in range(-2, 2))
    assert bench.run(job).outputs == (aes_modes.ecb_encrypt(KEY, counters)[:53],)


@pytest.mark.parametrize("mode", ["ctr", "ccm", "cbc", "cfb", "ofb"])
def test_a_request_continues_where_the_last_left_off(bench, mode):
    job = usual(mode)
    text = list(job.named).index("text")
    assert bench.run(job, Schedule(cuts=((text, 16), (text, 32)))) == model(job)


@pytest.mark.parametrize("size", [aes_modes.CCM_LONG_AAD - 1, aes_modes.CCM_LONG_AAD])
def test_ccm_with_long_aad(bench, size):
    job = usual("ccm", aad=size)
    assert bench.run(job, Schedule(cuts=((2, 4096),))) == model(job)


@pytest.mark.parametrize(
    ("job", "status"),
    [
        *((usual("ctr", key=size), Status.BAD_KEY_LENGTH) for size in (0, 8, 15, 17, 48, 512)),
        (usual("xts", key=48), Status.BAD_KEY_LENGTH),
        *((usual("cbc", iv=size), Status.BAD_IV_LENGTH) for size in (0, 15, 17, 32)),
        (usual("gcm", iv=0), Status.BAD_IV_LENGTH),
        *((usual("ccm", iv=size), Status.BAD_IV_LENGTH) for size in (0, 6, 14, 16)),
        *((usual("gcm", length=size), Status.BAD_TAG_LENGTH) for size in (0, 3, 9, 17, 48)),
        (usual("ccm", length=5), Status.BAD_TAG_LENGTH),
        (usual("cmac", length=3), Status.BAD_TAG_LENGTH),
        *((usual("gcm", True, tag=size), Status.BAD_TAG_LENGTH) for size in (0, 12, 17)),
        (usual("ecb", text=17), Status.BAD_TEXT_LENGTH),
        (usual("cbc", True, text=15), Status.BAD_TEXT_LENGTH),
        *((usual("xts", text=size), Status.BAD_TEXT_LENGTH) for size in (0, 15)),
        (usual("ccm", iv=13, text=2**16), Status.TOO_LONG),
        (replace(usual("xts"), keys=(KEY + KEY,)), Status.WEAK_KEY),
        (replace(usual("ccm"), segments=(bytes(8), bytes(12), b"", b"x")), Status.LENGTH_MISMATCH),
    ],
    ids=lambda value: value.name if isinstance(value, Status) else value.operation.name,
)
def test_bad_jobs_are_named_and_leave_it_working(bench, job, status):
    assert bench.run(job).status == status
    assert bench.run(usual("gcm")) == model(usual("gcm"))


def test_a_weak_key_can_be_allowed(bench):
    job = replace(usual("xts"), keys=(KEY + KEY,), allow_weak_key=True)
    assert bench.run(job) == model(job)


@pytest.mark.parametrize(
    ("mode", "limit"), [("gcm", aes_modes.GCM_TEXT_LIMIT), ("xts", aes_modes.XTS_TEXT_LIMIT)]
)
def test_text_ends_at_the_limit(bench, mode, limit):
    """Resume from a context that says how much has gone."""
    job = usual(mode)
    context = bytes(40) + (8 * (limit - 32)).to_bytes(8)
    for size, status in ((32, Status.OK), (33, Status.TOO_LONG), (64, Status.TOO_LONG)):
        bench.zeroise()
        bench.start(job, Part(len(job.segments) - 1, (bytes(size),), False), context, Schedule())
        assert bench.finish()[0] == status
