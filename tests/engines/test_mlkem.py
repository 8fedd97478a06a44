# amaranth: UnusedElaboratable=no
import hashlib
import random
from dataclasses import replace
from functools import cache
from itertools import count, product
from statistics import mean

import pytest
import reference
from engine_checks import job_for
from mlkem_reference import flipped, good_job, mlkem_jobs, model, numbered_job, with_segment
from mlkem_vectors import FUNCTIONS, cases
from strategies import hash_jobs

from cryptotile.engines import Sha3Engine, Status, sha3
from cryptotile.engines.mlkem import EXPANDED_OPERATIONS, OPERATIONS, MlKemEngine, Sha3MlKemEngine
from cryptotile.host.jobs import Part
from cryptotile.host.testing import SMOOTH, Bench, Job, Outcome, Schedule
from cryptotile.models import mlkem
from cryptotile.models.mlkem import PARAMETERS, Q

ALL = OPERATIONS | EXPANDED_OPERATIONS
WIPE_CYCLES = 260
each_set = pytest.mark.parametrize("name", PARAMETERS)


@cache
def bare():
    return Bench(MlKemEngine(expanded_keys=True), patience=100_000)


@cache
def joint():
    return Bench(Sha3MlKemEngine(), patience=100_000)


def either_model(job):
    return (model if job.operation.name in ALL else reference.model)(job)


def cycles(bench, job, schedule=SMOOTH):
    bench.simulation.run(WIPE_CYCLES)
    assert bench.run(job, schedule) == either_model(job)
    return bench.cycles


def vector_job(name, function, case):
    """Return a job, and what must come of it."""
    if function == "keyGen":
        job = Job(ALL[f"{name}_generate"], (b"",), length=64, random=(case["d"], case["z"]))
        return job, Outcome((case["ek"],), case["d"] + case["z"], (b"", b""))
    if function.startswith("encapsulation"):
        job = Job(ALL[f"{name}_encapsulate"], (case["ek"],), random=(case.get("m", bytes(32)),))
        expected = Outcome((case.get("c"), case.get("k")), draws=(b"",))
    else:
        c = case.get("c", bytes(PARAMETERS[name].ciphertext_size))
        job = Job(ALL[f"{name}_decapsulate_expanded"], (case["dk"], c))
        expected = Outcome((case.get("k"),))
    return job, expected


@each_set
@pytest.mark.parametrize("function", FUNCTIONS)
def test_vectors(name, function):
    for case in cases(name, function):
        job, expected = vector_job(name, function, case)
        outcome = bare().run(job)
        if "testPassed" in case:
            assert (outcome.status == Status.OK) == case["testPassed"]
        else:
            assert outcome == expected


@each_set
def test_a_key_expanded_from_its_seed_is_that_of_the_vectors(name):
    for case in cases(name, "keyGen")[:3]:
        seed, p = case["d"] + case["z"], PARAMETERS[name]
        assert bare().run(Job.of(ALL[f"{name}_public"], seed)).outputs == (case["ek"],)
        c = case["dk"][: p.ciphertext_size]
        job = Job.of(ALL[f"{name}_decapsulate"], seed, ciphertext=c)
        assert bare().run(job).outputs == (mlkem.decaps(p, case["dk"], c),)


def test_matches_model(tmp_path):
    bare().check(model, mlkem_jobs(ALL.values()), examples=40, waveform=tmp_path / "failure.vcd")


def test_sha3_and_mlkem_take_turns(tmp_path):
    jobs = mlkem_jobs() | hash_jobs(sha3.OPERATIONS.values())
    joint().check(either_model, jobs, examples=40, waveform=tmp_path / "failure.vcd")


def test_every_operation_of_the_joint_engine():
    alone = Bench(Sha3Engine())
    for hashing, kem in zip(sha3.OPERATIONS.values(), 2 * [*OPERATIONS.values()], strict=False):
        sizes = {"text": 200, "salt": 20, "info": 9, "custom": 5, "tag": 16}
        job = job_for(hashing, 0, length=2000 if "shake" in hashing.name else 16, **sizes)
        assert cycles(joint(), job) <= cycles(alone, job) + 6
        assert joint().run(numbered_job(kem)) == model(numbered_job(kem))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "butterflies"), [("mlkem512", 2), ("mlkem1024", 4)])
def test_smaller_engines(name, butterflies, tmp_path):
    bench = Bench(MlKemEngine([name], butterflies), patience=100_000)
    jobs = mlkem_jobs(bench.engine.operations)
    bench.check(model, jobs, examples=30, waveform=tmp_path / "failure.vcd")


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("mlkem512", (1900, 2550, 3350)),
        ("mlkem768", (3150, 3950, 5000)),
        ("mlkem1024", (3300, 3950, 5500)),
    ],
)
def test_cycles_leave_room_for_the_drbg_and_the_library(name, targets):
    slow_drbg = Schedule(stalls={"random": (500, 0, 0, 0), "secret": (3,)})
    for action, target in zip(("generate", "encapsulate", "decapsulate"), targets, strict=True):
        taken = []
        for job in (numbered_job(ALL[f"{name}_{action}"], n) for n in range(5)):
            joint().run(job)
            taken.append(cycles(joint(), job, slow_drbg))
        assert mean(taken) + 150 <= target


def test_the_expanded_key_outlasts_other_jobs_but_not_another_key():
    bench, job = joint(), numbered_job(ALL["mlkem768_decapsulate"])
    bench.zeroise()
    first, again = cycles(bench, job), cycles(bench, job)
    assert again < first - 1500
    for other in ("mlkem1024_generate", "mlkem1024_encapsulate"):
        cycles(bench, numbered_job(ALL[other], 1))
    cycles(bench, job_for(sha3.OPERATIONS["sha3_256"], 0, text=9))
    assert cycles(bench, job) == again

    # The same bytes under another operation make the bench promise ``same_key``.
    cycles(bench, numbered_job(ALL["mlkem512_decapsulate"]))
    assert cycles(bench, job) == first
    other = numbered_job(job.operation, 1)
    cycles(bench, Job.of(sha3.OPERATIONS["hmac_sha3_256_sign"], *other.keys, length=32))
    cycles(bench, other)


def test_a_loaded_key_displaces_the_kept_one():
    job = numbered_job(ALL["mlkem512_decapsulate"])
    for each in (job, numbered_job(ALL["mlkem512_decapsulate_expanded"], 1), job):
        cycles(bare(), each)


def assert_each_change_is_rejected(name, stride):
    job = numbered_job(ALL[f"{name}_decapsulate"])
    [c], [seed], bench = job.segments, job.keys, bare()
    bench.run(job)
    valid = cycles(bench, job)
    changes = [flipped(c, 8 * n + n % 8) for n in [*range(0, len(c), stride), len(c) - 1]]
    for changed in (*changes, bytes(len(c)), b"\xff" * len(c)):
        bench.simulation.run(WIPE_CYCLES)
        rejection = hashlib.shake_256(seed[32:] + changed).digest(32)
        assert bench.run(with_segment(job, changed)).outputs == (rejection,)
        assert bench.cycles == valid


@each_set
def test_a_changed_word_gives_the_rejection_key_in_the_same_time(name):
    assert_each_change_is_rejected(name, 7)


@pytest.mark.slow
@each_set
def test_a_change_in_any_byte_gives_the_rejection_key_in_the_same_time(name):
    assert_each_change_is_rejected(name, 1)


def test_only_rho_sets_the_time():
    p, noise, taken = PARAMETERS["mlkem512"], random.Random(0), {"ek": set(), "dk": set()}
    for _ in range(4):
        ek, dk = mlkem.key_gen(p, noise.randbytes(64))
        ek = ek[:-32] + bytes(32)
        dk = dk[: 384 * p.k] + ek + mlkem.H(ek) + dk[-32:]
        job = Job(ALL["mlkem512_encapsulate"], (ek,), random=(noise.randbytes(32),))
        taken["ek"].add(cycles(bare(), job))
        job = Job(ALL["mlkem512_decapsulate_expanded"], (dk, noise.randbytes(p.ciphertext_size)))
        taken["dk"].add(cycles(bare(), job))
    assert [len(times) for times in taken.values()] == [1, 1]


def candidates_needed(rho, j, i):
    """Three blocks of SHAKE128 hold 336."""
    bits = int.from_bytes(hashlib.shake_128(rho + bytes([j, i])).digest(672), "little")
    return [n for n in range(448) if bits >> 12 * n & 0xFFF < Q][255] + 1


def unusual_seed(k, wanted):
    """Return the first seed for whose matrix ``wanted`` is true of the candidates needed."""
    for number in count():
        seed = number.to_bytes(64, "little")
        rho = hashlib.sha3_512(seed[:32] + bytes([k])).digest()[:32]
        if wanted({(i, j): candidates_needed(rho, j, i) for i, j in product(range(k), repeat=2)}):
            return seed


def assert_seed_works(name, seed):
    stalled = Schedule(stalls={"o": (0, 7), "i": (1, 0, 0)})
    for action in ("generate", "encapsulate", "decapsulate"):
        job = good_job(ALL[f"{name}_{action}"], seed, seed[:32])
        for schedule in (SMOOTH, stalled):
            cycles(joint(), job, schedule)


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        *(("mlkem512", entry) for entry in product(range(2), repeat=2)),
        *(("mlkem768", entry) for entry in ((0, 0), (1, 2), (2, 2))),
        *(("mlkem1024", entry) for entry in ((0, 0), (3, 3))),
    ],
)
def test_an_entry_that_needs_a_fourth_block(name, entry):
    assert_seed_works(name, unusual_seed(PARAMETERS[name].k, lambda needs: needs[entry] > 336))


@pytest.mark.parametrize("needed", [332, 333, 335, 336, 337, 341])
def test_entries_that_end_near_the_end_of_the_third_block(needed):
    assert_seed_works("mlkem512", unusual_seed(2, lambda needs: needed in needs.values()))


def test_two_long_entries_in_a_row():
    def wanted(needs):
        return any(min(needs[i, j], needs[i, j + 1]) > 336 for i, j in needs if j < 3)

    assert_seed_works("mlkem1024", unusual_seed(4, wanted))


@each_set
@pytest.mark.parametrize("value", [Q - 1, Q, 4095])
def test_the_modulus_check_sees_every_lane_and_polynomial(name, value):
    job = numbered_job(ALL[f"{name}_encapsulate"])
    [ek], last = job.segments, 256 * PARAMETERS[name].k - 1
    for place in (0, 1, 258, last):
        bits = int.from_bytes(ek, "little") & ~(0xFFF << 12 * place) | value << 12 * place
        outcome = bare().run(with_segment(job, bits.to_bytes(len(ek), "little")))
        assert outcome.status == (Status.OK if value < Q else Status.BAD_PUBLIC_KEY)


def _sized(*sizes):
    return tuple(map(bytes, sizes))


@pytest.mark.parametrize(
    ("action", "changes", "status"),
    [
        *(("generate", {"length": n}, Status.BAD_TAG_LENGTH) for n in (0, 32, 64 + 2**20)),
        ("encapsulate_key", {"length": 64}, Status.BAD_TAG_LENGTH),
        *(("generate", {"segments": _sized(n)}, Status.BAD_TEXT_LENGTH) for n in (1, 9)),
        ("public", {"segments": _sized(8)}, Status.BAD_TEXT_LENGTH),
        *(
            (action, {"segments": _sized(n)}, Status.BAD_TEXT_LENGTH)
            for action, size in (("encapsulate", 800), ("decapsulate", 768))
            for n in (0, 320, size - 8, size - 1, size + 1, size + 8, 5000)
        ),
        *(("agree", {"keys": _sized(n)}, Status.BAD_KEY_LENGTH) for n in (0, 32, 63, 65, 512)),
        *(("agree_joined", {"keys": _sized(64, n)}, Status.BAD_KEY_LENGTH) for n in (0, 481, 512)),
        *(("agree_joined", {"keys": _sized(64, n)}, Status.OK) for n in (1, 8, 473, 480)),
    ],
)
def test_lengths_are_checked_and_leave_it_working(action, changes, status):
    good = numbered_job(ALL[f"mlkem512_{action}"])
    job = replace(good, **changes)
    assert model(job).status == status
    cycles(joint(), job)
    assert not job.keys or not joint().streams["key"].queued or len(job.keys[0]) == 64
    cycles(joint(), good)


def test_a_pause_is_refused():
    job = numbered_job(ALL["mlkem512_encapsulate"])
    assert joint().run(job, Schedule(cuts=((0, 64),))).status == Status.BAD_PAUSE


def test_nothing_leaves_after_a_fault():
    job = with_segment(numbered_job(ALL["mlkem512_decapsulate"]), bytes(767))
    joint().start(job, Part(0, job.segments, pause=False), None, SMOOTH)
    assert joint().simulation.run(10_000, until=joint().streams["result"])
    assert not joint().streams["o"].queued


def test_outputs_are_zero_unless_valid():
    bench, job = joint(), numbered_job(ALL["mlkem512_encapsulate_key"])
    bench.start(job, Part(0, job.segments, pause=False), None, SMOOTH)
    while not bench.simulation.run(until=bench.streams["result"]):
        for port in ("o", "secret"):
            assert bench.simulation[f"{port}__valid"] or not bench.simulation[f"{port}__payload"]


def state_at_rest(bench, settle):
    for port in ("i", "key", "command", "random"):
        bench.simulation[f"{port}__payload"] = 0
    settle()
    return bench.simulation.state()


def differences(state, other):
    return [name for name, value in state.items() if value != other[name]]


def assert_zeroise_leaves_nothing(name, stride):
    bench, job = joint(), numbered_job(ALL[name])
    bench.zeroise()
    total = cycles(bench, job)
    clean = state_at_rest(bench, bench.zeroise)
    for cycle in range(1, total + WIPE_CYCLES, stride):
        bench.start(job, Part(0, job.segments, pause=False), None, SMOOTH)
        bench.simulation.run(cycle)
        assert bench.simulation.state() != clean
        assert not differences(state_at_rest(bench, bench.zeroise), clean), f"in cycle {cycle}"
    memories = [n for n in clean if any(x in n for x in ("bank", "sums", "operands", "words"))]
    assert memories and not any(any(clean[n]) for n in memories if len(clean[n]) > 64)


@pytest.mark.parametrize("name", ["mlkem512_generate", "mlkem1024_agree_joined"])
def test_zeroise_in_many_cycles(name):
    assert_zeroise_leaves_nothing(name, 61)


@pytest.mark.slow
def test_zeroise_in_any_cycle():
    assert_zeroise_leaves_nothing("mlkem512_agree_joined", 1)


@pytest.mark.parametrize("action", ["generate", "encapsulate_key"])
def test_nothing_stays_of_a_key_that_was_made(action):
    def state_after(number):
        bench.zeroise()
        cycles(bench, numbered_job(ALL[f"mlkem1024_{action}"], number))
        return state_at_rest(bench, lambda: bench.simulation.run(WIPE_CYCLES))

    bench = joint()
    state = state_after(0)
    assert not differences(state, state_after(1))
    bench.simulation.run()
    assert not differences(state, bench.simulation.state()), "an idle engine must be still"


def test_a_hash_leaves_nothing_in_keccak():
    def keccak_after(job):
        cycles(joint(), job)
        joint().simulation.run(2)
        return {name: x for name, x in joint().simulation.state().items() if "keccak" in name}

    op = sha3.OPERATIONS["kmac128_sign"]
    first, second = (keccak_after(job_for(op, n, text=300)) for n in range(2))
    assert any("snapshot" in name for name in first) and first == second


@pytest.mark.parametrize("options", [{"sets": []}, {"sets": ["kyber"]}, {"butterflies": 3}])
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match="not"):
        MlKemEngine(**options)
