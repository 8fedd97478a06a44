"""C programs on the simulated system: the library as firmware authors use it."""

import hashlib
import hmac
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESCCM, AESGCM
from ecies_oracle import open_ecies
from reference import answer

from cryptotile.boards.firmware import compile_firmware
from cryptotile.boards.simulated import SimulatedBoard, compile_system
from cryptotile.engines import Status
from cryptotile.host import bench
from cryptotile.host.algorithms import OPERATIONS
from cryptotile.host.jobs import Job
from cryptotile.host.link import unframe
from cryptotile.models import aes_modes, kmac, sha3
from cryptotile.models.hmac import hkdf
from cryptotile.soc import FULL, LITE, firmware
from cryptotile.soc.system import Address
from cryptotile.tile import Refusal
from cryptotile.tile.driver import LibraryError

PROGRAMS = Path(__file__).with_name("programs")
TEXT = bytes((n * n + (n >> 5)) % 256 for n in range(4096))


def number(value):
    return getattr(value, "value", value).to_bytes(4, "little")


@cache
def runner(profile):
    library, system = compile_system(profile)
    runtime = firmware.runtime_sources(system) | {"testing.h": (PROGRAMS / "testing.h").read_text()}

    def run(program, **macros):
        """Return all that the program reports under each name. It must leave the vault empty."""
        source = (PROGRAMS / program).read_text()
        source = "".join(f"#define {name} {value}\n" for name, value in macros.items()) + source
        board = SimulatedBoard(library, compile_firmware(runtime | {"main.c": source}))
        reports = defaultdict(bytes)
        while "end" not in reports:
            frame = board.read(timeout=0.1)
            assert frame and board.simulation.cycle < 10**7, f"it hung after {list(reports)}"
            name, _, payload = unframe(frame[:-1]).partition(b"\0")
            assert not name.startswith(b"failed"), f"{name} with {payload.hex()} after {reports}"
            reports[name.decode()] += payload
        assert reports.pop("end") == number(0)
        return dict(reports)

    return run


@pytest.fixture
def run():
    return runner(FULL)


def test_whole_messages(run):
    key, given = TEXT[:16], (TEXT[:12], TEXT[:99], TEXT[:20])
    derived = hkdf("sha256", TEXT[:22], TEXT[:5], TEXT[:6], 32)
    assert run("messages.c") == {
        "sha256": hashlib.sha256(TEXT[3:1003]).digest(),
        "shake": hashlib.shake_128(TEXT[:10]).digest(500),
        "keccak twice, in place": sha3.keccak_f1600(sha3.keccak_f1600(TEXT[:200])),
        "ecb, then cbc in place": aes_modes.cbc_encrypt(
            key, key, aes_modes.ecb_encrypt(key, TEXT[:64])
        ),
        "ccm": AESCCM(key).encrypt(*given),
        "gcm": AESGCM(key).encrypt(*given),
        "opened": TEXT[:99],
        "forged": number(Status.INVALID_TAG),
        "released": bytes(99),
        "hmac": hmac.digest(derived, TEXT[:77], "sha3_256"),
        "other text": number(Status.INVALID_TAG),
        "other key": number(Refusal.WRONG_KIND),
        "huge": number(Status.TOO_LONG),
        "kmac": kmac.kmac(256, TEXT[:32], TEXT[:77], 40),
        "cshake": hashlib.shake_128(TEXT[:10]).digest(40),
        "odd clock": number(LibraryError.BAD_ARGUMENT),
        "random values": b"\1" * 256,
    }


def test_the_wrappers_meet_the_targets(run):
    reports = run("short_calls.c")
    symmetric = (w for w in bench.WORKLOADS if isinstance(w, bench.Workload))
    limits = {w.name: w.target * (w.size / w.block if w.block else 1) for w in symmetric}
    cycles = {name: int.from_bytes(report, "little") for name, report in reports.items()}
    assert len(cycles) == 9
    assert {name: count for name, count in cycles.items() if count > limits[name]} == {}


@pytest.mark.parametrize(("stride", "longest"), [(1, 41), (37, 701)])
def test_streams_interleave_at_any_byte(run, stride, longest):
    def expected(name, key=0, length=0, text=1500, **sizes):
        op, given = OPERATIONS[name], {n: TEXT[:size] for n, size in sizes.items()}
        keys = [TEXT[:key]] * len(op.keys)
        return {name: answer(Job.of(op, *keys, length=length, text=TEXT[:text], **given))}

    assert run("streams.c", STRIDE=stride, LONGEST=longest) == {
        **expected("sha256"),
        **expected("sha512"),
        **expected("sha3_224"),
        **expected("cshake_128", length=200, function=3, custom=9),
        **expected("hmac_sha384_sign", 20, 48),
        **expected("hmac_sha3_256_sign", 200, 32),
        **expected("kmac128_sign", 32, 32, custom=7),
        **expected("aes_cmac_sign", 16, 16, text=1504),
        **expected("aes_ctr_encrypt", 24, iv=16),
        **expected("aes_gcm_encrypt", 32, 16, iv=12, aad=700),
        **expected("aes_xts_encrypt", 32, iv=16),
        "suspended": number(2),
        "abandoned": number(1),
        "unwiped": number(0),
    }


def test_engines_run_at_once_and_without_dma(run):
    reports = run("concurrent.c")
    in_turn, at_once = (
        int.from_bytes(reports.pop(f"cycles {how}"), "little") for how in ("in turn", "at once")
    )
    assert at_once < 0.7 * in_turn
    results = AESGCM(TEXT[:16]).encrypt(TEXT[:12], TEXT, TEXT[:11])[-48:]
    results += hashlib.sha256(TEXT).digest() + hashlib.sha3_256(TEXT).digest()
    assert reports == {
        **dict.fromkeys(["in turn", "polled", "interrupted", "direct"], results),
        "started twice": number(LibraryError.BUSY),
        "from ROM by DMA": number(Refusal.BUS_ERROR),
        "from ROM": hashlib.sha256(b"abc").digest(),
        "forged": number(Status.INVALID_TAG),
        "released": bytes(48),
    }


@pytest.mark.parametrize("profile", [FULL, LITE], ids=["full", "lite"])
def test_bus_errors_and_the_timer_trap(profile):
    assert runner(profile)("traps.c") == {
        **dict.fromkeys(["uncached load", "cached load", "load of key_data"], number(5)),
        "store to ROM": number(0x8000_000B) + number(Address.ROM + 8),
        "timer": number(0x8000_0007),
        "fetch": number(1),
    }


@pytest.mark.parametrize("profile", [FULL, LITE], ids=["full", "lite"])
def test_management(profile):
    reports = runner(profile)("management.c")
    assert reports["kept"] == number(1)
    assert [Refusal(code).name for code in reports["log"]] == [
        *5 * ["FORBIDDEN"],
        *("SEALED", "PANIC", "PANIC", "OUTSIDE_WINDOW", "PANIC"),
    ]


def test_curves_and_mlkem(run):
    reports, receiver = (
        run("public_keys.c"),
        ec.derive_private_key(int.from_bytes(TEXT[:32]), ec.SECP256R1()),
    )
    signer = ec.EllipticCurvePublicKey.from_encoded_point(receiver.curve, reports["point"])
    halves = (int.from_bytes(reports["signature"][n : n + 32]) for n in (0, 32))
    signer.verify(
        utils.encode_dss_signature(*halves), TEXT[:32], ec.ECDSA(utils.Prehashed(hashes.SHA256()))
    )
    assert reports["secret"] == receiver.exchange(ec.ECDH(), signer)
    assert reports["opened"] == open_ecies(receiver, reports["message"], TEXT[:5]) == TEXT[:40]
    assert reports["other digest"] == reports["forged"] == number(Status.INVALID_TAG)
    assert reports["encapsulated"] == reports["decapsulated"] != bytes(32)


def test_the_pmp_guards_cached_and_uncached_addresses_to_the_byte(run):
    allowed, load_trap, store_trap = map(number, (8, 5, 7))
    assert run("pmp.c") == {
        **dict.fromkeys(["loads", "cached loads"], load_trap + 2 * allowed + load_trap),
        "stores": store_trap + 2 * allowed + store_trap,
        "stored": b"\0\1\1\0",
        "panic": store_trap + number(0),
    }
