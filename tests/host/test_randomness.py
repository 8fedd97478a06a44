import hashlib
import os
import random
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import pytest

from cryptotile.engines import Sha2Engine
from cryptotile.host import DeviceBusy, KeyRefused, NoiseFailure, NotAllowed, NotSupported, connect
from cryptotile.models.hash_drbg import HashDrbg
from cryptotile.soc import LITE
from cryptotile.tile import TileProfile

ENTROPY, NONCE = bytes(range(32)), bytes(16)


def test_no_two_devices_or_boots_give_the_same_bytes(tmp_path):
    outputs = []
    for folder in "aab":
        with connect(f"sim:{tmp_path / folder}") as dev:
            with dev.generate_key("hmac") as key:
                outputs += [dev.random(32), key.mac("hmac-sha256", b""), dev.insecure_random()]
    assert len(set(outputs)) == len(outputs)


def test_a_forked_process_cannot_repeat_its_parents_bytes(dev, monkeypatch):
    monkeypatch.setattr(os, "getpid", os.getppid)
    with pytest.raises(DeviceBusy, match="the process that connected"):
        dev.random(16)


def test_a_seeded_source_repeats():
    outputs = set()
    for _ in range(2):
        with connect("sim", noise=random.Random(1).randbytes) as dev:
            outputs.add(dev.random(32))
    assert len(outputs) == 1


@pytest.mark.parametrize("count", [0, 1, 33, 60_001])
def test_any_count(dev, count):
    data = dev.random(count)
    assert len(data) == count
    assert len({data[n : n + 16] for n in range(0, count, 16)}) == -(-count // 16)


def test_cycles_for_output_and_for_fresh_noise(dev):
    for _ in range(2):
        dev.random(4096)
    assert dev.cycles <= 80 * 4096 // 32
    dev.random(32, reseed=True, additional=b"more")
    assert dev.cycles > 4 * 2048


def test_generated_keys(dev):
    for kind, bits, mode in (("aes", 128, "ctr"), ("aes", 256, "cbc"), ("aes-xts", 512, "xts")):
        with dev.generate_key(kind, bits) as key, dev.generate_key(kind, bits) as other:
            sealed = key.encrypt(mode, ENTROPY, iv=NONCE)
            assert key.decrypt(mode, sealed, iv=NONCE) == ENTROPY
            assert other.decrypt(mode, sealed, iv=NONCE) != ENTROPY
    with dev.generate_key("hkdf", derives="kmac", derived_uses="sign") as parent:
        tags = [parent.derive(info=info).mac("kmac256", b"") for info in (b"a", b"a", b"b")]
        assert tags[0] == tags[1] != tags[2]
        with pytest.raises(KeyRefused):
            parent.derive().verify_mac("kmac256", b"", tags[0])


def test_callers_drbgs_interleave_up_to_the_longest_request(dev):
    pairs = [(dev.drbg(ENTROPY, NONCE, n), HashDrbg(ENTROPY, NONCE, n)) for n in (b"a", b"b")]
    for size, (ours, model) in zip((5, 2**16, 25_601, 64), cycle(pairs)):
        assert ours.generate(size, additional=b"x") == model.generate(size, b"x")
        assert dev.random(16) != dev.random(16)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda dev: dev.random(-1), "not -1"),
        (lambda dev: dev.random(10**15), "0 to 1073741824 bytes"),
        (lambda dev: dev.random(1.5), "not 1.5"),
        (lambda dev: dev.random(1, additional=bytes(1025)), "additional must be 0 to 1024"),
        (lambda dev: dev.drbg(bytes(31), bytes(32)), "too little entropy: entropy needs 32"),
        (lambda dev: dev.drbg(ENTROPY, b""), "entropy with nonce needs 48"),
        (lambda dev: dev.drbg(ENTROPY, NONCE).reseed(b"short"), "too little entropy"),
        (lambda dev: dev.drbg(ENTROPY, NONCE).generate(2**16 + 1), "1 to 65536"),
        (lambda dev: dev.generate_key("aes", 16), "128, 192 or 256 bits, not 16"),
        (lambda dev: dev.generate_key("hmac", 32), "112 to 4096 in steps of 8 bits"),
        (lambda dev: dev.set_clock("aes", divisor=3), "divisor is one of"),
        (lambda dev: dev.set_clock("des"), "use aes, sha2, sha3, rng"),
    ],
)
def test_bad_input_is_named(dev, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(dev)


def repeating(pattern):
    samples = cycle(pattern)
    return lambda count: bytes(islice(samples, count))


def biased(count):
    dice = random.Random(0)
    return bytes(dice.random() < 0.96 for _ in range(count))


@pytest.mark.parametrize(
    "noise", [bytes, biased, repeating([0, 1, 1, 0, 1])], ids=["stuck", "biased", "periodic"]
)
def test_a_faulty_source_reaches_the_host(noise):
    with connect("sim", noise=noise) as dev:
        for call in (partial(dev.random, 1), partial(dev.generate_key, "aes"), dev.insecure_random):
            with pytest.raises(NoiseFailure, match="health test"):
                call()
        assert dev.hash("sha256", b"") == hashlib.sha256().digest()


def test_a_failure_after_start_up_outlasts_the_fault():
    sources = [random.Random(0).randbytes]
    with connect("sim", noise=lambda count: sources[-1](count)) as dev:
        assert dev.random(8)
        for source in (bytes, sources[0]):
            sources.append(source)
            with pytest.raises(NoiseFailure):
                dev.random(8000)


def test_raw_noise_only_with_debug(dev):
    with pytest.raises(NotAllowed, match="--debug"):
        dev.raw_noise(8)
    samples = bytes(byte & 1 for byte in random.Random(2).randbytes(200_000))
    with connect("sim", debug=True, noise=repeating(samples)) as debugged:
        raw = debugged.raw_noise(5001)
        assert len(raw) == 5001 and raw in samples


def test_clock_settings_change_only_the_cycles(dev):
    data, counts = bytes(8000), []
    for setting in ({}, {"skip": 2}, {"divisor": 8}):
        dev.set_clock("sha2", **setting)
        assert dev.hash("sha256", data) == hashlib.sha256(data).digest()
        counts.append(dev.cycles)
    assert [round(count / counts[0]) for count in counts] == [1, 2, 8]
    dev.set_clock("sha2", enabled=False)
    with pytest.raises(NotAllowed, match="disabled"):
        dev.hash("sha256", data)
    with pytest.raises(NotSupported, match="no clock of its own"):
        dev.set_clock("sha2", second_source=True)
    dev.set_clock("sha2")


def test_an_engine_switches_between_two_clock_sources():
    tile = TileProfile((partial(Sha2Engine, ["sha256"], rounds_per_cycle=1),), own_clocks=("sha2",))
    data, counts = bytes(9000), []
    with connect("sim", profile=replace(LITE, name="crossed", tile=tile)) as dev:
        for second in (False, True):
            dev.set_clock("sha2", second_source=second)
            assert dev.hash("sha256", data) == hashlib.sha256(data).digest()
            counts.append(dev.cycles)
        with pytest.raises(NotSupported):
            dev.random(1)
    assert counts[1] / counts[0] == pytest.approx(50 / 40, abs=0.03)
