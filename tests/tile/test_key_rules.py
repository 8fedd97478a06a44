"""The key rules, against software that does whatever the registers allow."""

import contextlib
import hashlib
import hmac
import random

import probe
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from probe import DERIVE, FOLD, KIND, LEAK, PAIR, fold
from tile_rig import BusError, Rig

from cryptotile.engines import Kind, Status, Use
from cryptotile.host.algorithms import OPERATIONS
from cryptotile.models import aes
from cryptotile.tile import Privilege, Refusal

SECRET, OTHER, TEXT = (random.Random(seed).randbytes(32) for seed in range(3))
GCM, SHA256, HMAC = (OPERATIONS[name] for name in ("aes_gcm_encrypt", "sha256", "hmac_sha256_sign"))
CHILD = {"kind": KIND, "uses": Use.ENCRYPT, "length": 8}
EMPTY = Refusal.EMPTY_SLOT.value


@pytest.fixture
def rig():
    return Rig()


def words_of(*secrets):
    words = {secret[n : n + 4] for secret in secrets for n in range(0, len(secret), 4)}
    return words | {word[::-1] for word in words}


def holders(rig, *secrets):
    """Name each register and memory that has a word of one of ``secrets``."""
    state = rig.simulation.state()
    everything = b"".join(state.values())
    found = [word for word in words_of(*secrets) if word in everything]
    return [name for name, held in state.items() if any(word in held for word in found)]


def test_keys_of_any_length_reach_the_engine_whole(rig):
    for size in (0, 1, 4, 7, 8, 9, 33, 511, 512):
        secret = random.Random(size).randbytes(size)
        key, key2 = (rig.import_key(KIND, Use.ENCRYPT, each) for each in (secret, OTHER))
        assert rig.run(PAIR, TEXT, key=key, key2=key2)[:2] == (0, fold(secret, OTHER, TEXT))
        assert rig.erase(key) == rig.erase(key2) == 0


def test_no_register_shows_a_secret_during_or_after_a_job(rig):
    key = rig.import_key(Kind.AES, Use.ENCRYPT, SECRET)
    round_keys = aes.key_expansion(SECRET)
    secrets = words_of(*round_keys, aes.cipher(round_keys, bytes(16)))
    for offset in range(0, 0x800, 4):
        rig.sockets["aes"]["abort"] = 1  # So that each job loads the key again.
        rig.settle()
        rig.clear()
        started = rig.start(GCM, TEXT[:12], b"", TEXT, key=key, length=16)
        with contextlib.suppress(BusError):
            assert not {rig.access(offset).to_bytes(4, "little") for _ in range(80)} & secrets
        assert rig.finish(started)[:2] == (0, AESGCM(SECRET).encrypt(TEXT[:12], TEXT, b""))
    assert not any(word in rig.memory for word in secrets)


@pytest.mark.parametrize(
    ("op", "kind", "use", "segments"),
    [
        (GCM, Kind.AES, Use.ENCRYPT, (bytes(12), b"", bytes(32))),
        (HMAC, Kind.HMAC, Use.SIGN, (b"text",)),
    ],
    ids=["gcm", "hmac"],
)
@pytest.mark.parametrize("interruption", ["erase", "abort", "start"])
def test_an_interruption_in_any_cycle(rig, op, kind, use, segments, interruption):
    """The job gives its right answer or an error, and erasing then leaves nothing anywhere."""
    if op == GCM:
        expected, secrets = (
            AESGCM(SECRET).encrypt(bytes(12), bytes(32), b""),
            aes.key_expansion(SECRET),
        )
    else:
        expected, secrets = hmac.digest(SECRET, b"text", "sha256")[:16], [SECRET]
        secrets += [bytes(byte ^ pad for byte in SECRET) for pad in (0x36, 0x5C)]
    codes = set()
    for delay in range(260 if op == HMAC else 170):
        key = rig.import_key(kind, use, SECRET)
        rig.clear()
        started = rig.start(op, *segments, key=key, length=16)
        rig.simulation.run(delay)
        if interruption == "erase":
            rig.tile["erase"] = key
        elif interruption == "abort":
            rig.sockets[op.engine]["abort"] = 1
        elif rig.sockets[op.engine]["status", "busy"]:
            with contextlib.suppress(BusError):
                rig.sockets[op.engine]["start"] = {"operation": op.code}
        code, output, _ = rig.finish(started)
        assert output == (expected[: len(output)] if code else expected)
        codes.add(code)
        rig.settle()
        rig.erase(key)
        if delay % 4 == 0:
            assert not holders(rig, *secrets)
    failures = {"erase": {EMPTY}, "abort": {Refusal.ABORTED.value}, "start": set()}
    assert codes == {0} | failures[interruption]


def test_a_used_key_is_held_until_it_is_erased(rig):
    key = rig.import_key(Kind.AES, Use.ENCRYPT, SECRET)
    assert rig.run(GCM, bytes(12), b"", b"", key=key, length=16)[0] == 0
    assert any("cipher" in name for name in holders(rig, *aes.key_expansion(SECRET)[2:]))
    assert rig.erase(key) == 0
    assert not holders(rig, *aes.key_expansion(SECRET))


def test_reset_erases_the_vault_before_the_first_access_is_served(rig):
    rig.import_key(KIND, Use.ENCRYPT, SECRET)
    assert holders(rig, SECRET)
    rig.reset()
    assert rig.tile["live"] == 0
    assert not holders(rig, SECRET)


def test_nothing_runs_under_part_of_a_key(rig):
    old = rig.import_key(KIND, Use.ENCRYPT, OTHER)
    assert rig.run(FOLD, TEXT, key=old)[0] == rig.erase(old) == 0
    assert rig.begin_key(KIND, Use.ENCRYPT, 32) == 0
    rig.add_to_key(SECRET[:16])
    for guess in (0, old, old + 32, old + 64):
        assert rig.run(FOLD, TEXT, key=guess)[:2] == (EMPTY, b"")
    rig.tile["key_end"] = 1
    assert rig.settle() == Status.BAD_KEY_LENGTH.value
    assert rig.tile["live"] == 0
    assert not holders(rig, SECRET)


def test_a_slot_that_is_used_again_has_a_new_handle_and_a_new_schedule(rig):
    handles = []
    for secret in (SECRET, OTHER):
        handles.append(rig.import_key(Kind.AES, Use.ENCRYPT, secret))
        expected = AESGCM(secret).encrypt(bytes(12), TEXT, b"")
        assert rig.run(GCM, bytes(12), b"", TEXT, key=handles[-1], length=16)[:2] == (0, expected)
        if secret == OTHER:
            assert rig.run(GCM, bytes(12), b"", TEXT, key=handles[0], length=16)[0] == EMPTY
            assert rig.erase(handles[0]) == EMPTY
        assert rig.erase(handles[-1]) == 0
    assert handles[0] % 32 == handles[1] % 32


def test_kind_use_and_owner_are_enforced(rig):
    key = rig.import_key(KIND, Use.ENCRYPT, SECRET)
    assert rig.run(HMAC, TEXT, key=key, length=32)[0] == Refusal.WRONG_KIND.value
    assert rig.run(DERIVE, TEXT, key=key)[0] == Refusal.USE_DENIED.value
    rig.management["window_start", 0] = {"read": 1, "write": 1}
    rig.become(Privilege.USER)
    assert rig.run(FOLD, TEXT, key=key)[0] == rig.erase(key) == Refusal.NOT_OWNER.value
    users = rig.import_key(KIND, Use.ENCRYPT, OTHER)
    rig.become(Privilege.SUPERVISOR)
    assert rig.run(PAIR, TEXT, key=key, key2=users)[:2] == (0, fold(SECRET, OTHER, TEXT))


@pytest.mark.parametrize(
    ("uses", "length", "child", "refusal"),
    [
        (Use.DERIVE | Use.ENCRYPT, 32, CHILD, Refusal.USE_DENIED),
        (Use.DERIVE | Use.PLAIN_CONTEXT, 32, CHILD, Refusal.USE_DENIED),
        (Use.DERIVE, 32, CHILD | {"uses": Use.ENCRYPT | Use.PLAIN_CONTEXT}, Refusal.USE_DENIED),
        (Use.DERIVE, 32, None, Refusal.WRONG_KIND),
        (Use.ENCRYPT, 513, None, Status.BAD_KEY_LENGTH),
    ],
)
def test_a_key_that_could_leak_is_not_made(rig, uses, length, child, refusal):
    assert rig.begin_key(KIND, uses, length, child) == refusal.value


def test_a_child_is_what_its_parent_fixed(rig):
    child = {"kind": Kind.HMAC, "uses": Use.SIGN, "length": 20}
    parent = rig.import_key(Kind.HKDF, Use.DERIVE, SECRET, child)
    code, output, made = rig.run(OPERATIONS["hkdf_sha256"], b"salt", b"info", key=parent, length=1)
    assert (code, output) == (0, b"")
    derived = hmac.digest(hmac.digest(b"salt", SECRET, "sha256"), b"info\1", "sha256")[:20]
    assert rig.run(HMAC, TEXT, key=made, length=32)[:2] == (0, hmac.digest(derived, TEXT, "sha256"))
    verify = OPERATIONS["hmac_sha256_verify"]
    assert rig.run(verify, TEXT, bytes(32), key=made, length=32)[0] == Refusal.USE_DENIED.value


def test_an_abort_leaves_a_derived_key_whole_or_absent(rig):
    parent, codes = rig.import_key(KIND, Use.DERIVE, SECRET, CHILD), set()
    for delay in range(70):
        rig.clear()
        started = rig.start(DERIVE, TEXT, key=parent)
        rig.simulation.run(delay)
        rig.sockets["prob"]["abort"] = 1
        code, _, made = rig.finish(started)
        codes.add(code)
        if code == 0:
            assert rig.run(FOLD, TEXT, key=made)[1] == fold(fold(SECRET, TEXT), TEXT)
            rig.erase(made)
        rig.settle()
        assert rig.tile["live"] == 1 << parent % 32
        assert not holders(rig, fold(SECRET, TEXT))
    assert codes == {0, Refusal.ABORTED.value}


def test_an_engine_cannot_send_out_what_its_table_keeps_in(rig):
    parent = rig.import_key(KIND, Use.DERIVE, SECRET, CHILD)
    assert rig.run(LEAK, TEXT, key=parent) == (Refusal.ENGINE_FAULT.value, b"", 0)
    assert not holders(rig, fold(SECRET, TEXT))


def test_a_full_vault_refuses_and_recovers(rig):
    parent = rig.import_key(KIND, Use.DERIVE, SECRET, CHILD)
    children = [rig.run(DERIVE, TEXT, key=parent)[2] for _ in range(3)]
    assert rig.run(DERIVE, TEXT, key=parent)[0] == Refusal.VAULT_FULL.value
    assert rig.begin_key(KIND, Use.ENCRYPT, 8) == Refusal.VAULT_FULL.value
    rig.tile["erase"] = children[1]
    assert rig.run(DERIVE, TEXT, key=parent)[0] == 0


def test_a_keyed_context_stays_in_the_vault_and_resumes_once(rig):
    key, other = (rig.import_key(KIND, Use.ENCRYPT, secret) for secret in (SECRET, OTHER))
    code, output, context = rig.run(FOLD, TEXT, key=key, pause=True)
    assert (code, output) == (0, b"")
    assert fold(SECRET, TEXT) not in rig.memory
    resume = {"resume": 1, "context": context}
    assert rig.run(FOLD, b"end", key=other, **resume)[0] == Status.BAD_CONTEXT.value
    assert rig.run(FOLD, b"end", key=context)[0] == Refusal.WRONG_KIND.value
    assert rig.run(FOLD, b"end", key=key, resume=1, context=other)[0] == Status.BAD_CONTEXT.value
    assert rig.run(FOLD, b"end", key=key, **resume)[:2] == (0, fold(SECRET, TEXT + b"end"))
    assert rig.run(FOLD, b"end", key=key, **resume)[0] == EMPTY


def test_a_keyed_context_fits_no_other_operation(rig):
    key = rig.import_key(Kind.HMAC, Use.SIGN | Use.VERIFY, SECRET)
    resume = {"resume": 1, "context": rig.run(HMAC, bytes(64), key=key, length=32, pause=True)[2]}
    verify = OPERATIONS["hmac_sha256_verify"]
    assert (
        rig.run(verify, b"", bytes(32), key=key, length=32, **resume)[0] == Status.BAD_CONTEXT.value
    )
    assert rig.run(SHA256, b"", b"", **resume)[:2] == (Status.BAD_CONTEXT.value, b"")


def test_erasing_a_key_erases_its_contexts(rig):
    key = rig.import_key(KIND, Use.ENCRYPT, SECRET)
    codes = [rig.run(FOLD, TEXT, key=key, pause=True)[0] for _ in range(3)]
    assert codes == [0, 0, Refusal.VAULT_FULL.value]
    assert rig.erase(key) == rig.tile["live"] == 0
    assert not holders(rig, fold(SECRET, TEXT))


def test_only_a_key_that_software_knows_has_plain_contexts(rig):
    hidden = rig.import_key(KIND, Use.ENCRYPT, SECRET)
    refused = rig.run(FOLD, TEXT, key=hidden, pause=True, plain_context=1)
    assert refused == (Refusal.USE_DENIED.value, b"", 0)
    known = {
        "key": rig.import_key(KIND, Use.ENCRYPT | Use.PLAIN_CONTEXT, OTHER),
        "plain_context": 1,
    }
    assert rig.run(FOLD, TEXT, pause=True, **known) == (0, fold(OTHER, TEXT), 0)
    assert rig.run(FOLD, fold(OTHER, TEXT), b"end", resume=1, **known)[1] == fold(
        OTHER, TEXT + b"end"
    )


def test_an_unkeyed_context_goes_to_software(rig):
    _, context, _ = rig.run(SHA256, 2 * TEXT, pause=True)
    assert (
        rig.run(SHA256, context, b"end", resume=1)[1] == hashlib.sha256(2 * TEXT + b"end").digest()
    )


def test_equal_xts_halves_are_refused_until_the_policy_allows_them(rig):
    xts, key = OPERATIONS["aes_xts_encrypt"], rig.import_key(Kind.AES_XTS, Use.ENCRYPT, 2 * SECRET)
    assert rig.run(xts, bytes(16), TEXT, key=key)[:2] == (Status.WEAK_KEY.value, b"")
    rig.tile["policy"] = {"refuse_weak_keys": 0}
    assert rig.run(xts, bytes(16), TEXT, key=key)[0] == 0


def test_the_interrupt_follows_enabled_sockets(rig):
    rig.run(probe.COPY, b"x")
    assert (rig.tile["pending", "done"], rig.simulation["irq"]) == (1, 0)
    rig.tile["enabled"] = {"done": 1}
    rig.simulation.run(3)
    assert rig.simulation["irq"]
    rig.tile["pending"] = {"done": 1}
    rig.simulation.run(3)
    assert not rig.simulation["irq"]
