"""The DRBG in its tile: where its noise goes, who draws on it, and how it fails."""

import pytest
from probe import FOLD, KIND, MINT, fold
from tile_rig import Rig, sound_noise

from cryptotile.engines import Status, Use
from cryptotile.engines.rng.operations import INSTANTIATE, RANDOM, RANDOM_KEY, RAW_NOISE
from cryptotile.models import xorshift
from cryptotile.models.hash_drbg import HashDrbg
from cryptotile.tile import Refusal

SPEC = {"kind": KIND, "uses": Use.ENCRYPT, "length": 20}
FAILED = Status.NOISE_FAILED.value


def seeded(**options):
    rig = Rig(**options)
    rig.supply_noise()
    while not rig.tile["insecure_random"]:
        rig.simulation.run(1000)
    rig.simulation.run(1000)
    return rig


def twin(rig):
    """Return a model in the state that the engine's store holds."""
    store = next(held for name, held in rig.simulation.state().items() if "store rows" in name)[::4]
    drbg = HashDrbg(b"", b"")
    drbg.v, drbg.c = store[9:64], store[73:128]
    return drbg


def packed(samples):
    return bytes(sum(samples[n + k] << k for k in range(8)) for n in range(0, len(samples) - 7, 8))


def test_a_request_waits_for_the_start_up_test_and_its_seed_is_the_noise():
    rig, samples = Rig(), sound_noise(5000)
    started = rig.start(RANDOM, b"", length=64)
    for supplied in (samples[:1023], samples[1023:3071]):
        rig.supply_noise(supplied)
        rig.simulation.run(20_000)
        assert rig.sockets["rng"]["status", "busy"]
        assert rig.tile["noise", "started"] == (len(supplied) > 1023)
        assert rig.tile["insecure_random"] == rig.sockets["rng"]["produced"] == 0
    rig.supply_noise(samples[3071:])
    code, output, _ = rig.finish(started)
    candidates = [HashDrbg(packed(samples[start:])[:256], b"") for start in range(1024, 1028)]
    assert code == 0
    assert output in [drbg.generate(32) and drbg.generate(64) for drbg in candidates]


def test_bytes_draws_and_keys_come_from_one_drbg():
    rig = seeded()
    drbg = twin(rig)
    assert rig.run(RANDOM, b"extra", length=45)[:2] == (0, drbg.generate(45, b"extra"))
    minted = rig.run(MINT, b"additional")[2]
    assert rig.run(FOLD, b"x", key=minted)[1] == fold(fold(drbg.generate(32, b"additional")), b"x")
    code, output, key = rig.run(RANDOM_KEY, b"", new_key=SPEC, length=1)
    secret = drbg.generate(20)
    assert (code, output) == (0, b"")
    rig.simulation.run(50)
    holders = [name for name, held in rig.simulation.state().items() if secret[:4] in held]
    assert holders == ["tile vault rows"]
    assert rig.run(FOLD, b"x", key=key)[1] == fold(secret, b"x")


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"uses": Use.ENCRYPT | Use.PLAIN_CONTEXT}, Refusal.USE_DENIED),
        ({"uses": Use.DERIVE}, Refusal.WRONG_KIND),
        ({"kind": 0}, Refusal.WRONG_KIND),
        ({"length": 513}, Status.BAD_KEY_LENGTH),
    ],
)
def test_a_random_key_obeys_the_key_rules(changes, refusal):
    assert Rig().run(RANDOM_KEY, b"", new_key=SPEC | changes) == (refusal.value, b"", 0)


def test_the_light_generator_is_xorshift():
    rig = seeded()
    first, second = rig.tile["insecure_random"], rig.tile["insecure_random"]
    assert first and second == xorshift.step(xorshift.step(first))


def test_raw_noise_needs_debug_from_reset():
    rig = seeded()
    rig.simulation["debug"] = 1
    assert rig.run(RAW_NOISE, b"", length=16)[:2] == (Refusal.NOT_DEBUG.value, b"")


def test_raw_samples_are_consecutive_and_seed_nothing():
    rig, samples = seeded(debug=True), sound_noise(9000, seed=1)
    before = twin(rig)
    rig.supply_noise(samples)
    code, output, _ = rig.run(RAW_NOISE, b"", length=125)
    assert code == 0
    assert output in [packed(samples[start:])[:125] for start in range(100)]
    assert rig.run(RANDOM, b"", length=32)[1] == before.generate(32)


def stall(rig):
    """Start a job whose output nobody takes."""
    socket = rig.sockets["rng"]
    socket["length"], socket["start"] = 64, {"operation": RANDOM.code, "direct": 1}
    socket["push"] = {"last": 1}


STATES = {
    "starting": lambda rig: None,
    "idle": lambda rig: None,
    "generating": lambda rig: rig.start(RANDOM, b"", length=3000, room=3000),
    "stalled": stall,
    "disabled": lambda rig: rig.tile.__setitem__("disabled", 8),
    "slowed": lambda rig: rig.sockets["rng"].__setitem__("clock", {"divide": 3, "skip": 1}),
    "zeroising": lambda rig: rig.sockets["rng"].__setitem__("abort", 1),
}


@pytest.mark.parametrize("state", STATES)
def test_a_failure_sticks_in_every_state(state):
    rig = Rig() if state == "starting" else seeded()
    STATES[state](rig)
    rig.supply_noise(bytes(161) + sound_noise(20_000))
    rig.simulation.run(4 * 161 + 4)
    assert rig.tile["noise", "failed"]
    if state == "generating":
        produced = rig.sockets["rng"]["produced"]
        assert (rig.wait(RANDOM), rig.sockets["rng"]["produced"]) == (FAILED, produced)
    rig.sockets["rng"]["abort"], rig.sockets["rng"]["clock"], rig.tile["disabled"] = 1, 0, 0
    rig.simulation.run(30_000)
    assert rig.run(RANDOM, b"", length=8) == (FAILED, b"", 0)
    assert rig.run(RANDOM_KEY, b"", new_key=SPEC) == (FAILED, b"", 0)
    assert rig.run(INSTANTIATE, bytes(48), b"", b"") == (FAILED, b"", 0)
    assert rig.run(MINT, b"") == (Refusal.NO_RANDOM.value, b"", 0)
    assert rig.tile["insecure_random"] == rig.tile["live"] == 0


@pytest.mark.parametrize("victim", ["prob", "rng"])
def test_a_draw_that_is_broken_off_spoils_no_other(victim):
    rig, codes = seeded(), set()
    for delay in (*range(0, 60, 4), 400, 520, 2000):
        rig.supply_noise()
        rig.clear()
        started = rig.start(MINT, bytes(30))
        rig.simulation.run(delay)
        rig.sockets[victim]["abort"] = 1
        code, _, made = rig.finish(started)
        codes.add(code)
        rig.erase(made)
        assert rig.run(RANDOM, b"", length=1)[0] == 0
        drbg, minted = twin(rig), rig.run(MINT, b"next")[2]
        assert rig.run(FOLD, b"x", key=minted)[1] == fold(fold(drbg.generate(32, b"next")), b"x")
        rig.erase(minted)
    assert codes == {0, (Refusal.ABORTED if victim == "prob" else Refusal.NO_RANDOM).value}


def test_a_disabled_engine_refuses_jobs_and_draws():
    rig = seeded()
    rig.tile["disabled"] = 8
    assert rig.run(RANDOM, b"", length=8)[0] == Refusal.ENGINE_DISABLED.value
    assert rig.run(MINT, b"")[0] == Refusal.NO_RANDOM.value
    rig.tile["disabled"] = 0
    assert rig.run(MINT, b"")[0] == 0
