"""What the models make of a job, and of one of NIST's Monte Carlo tests."""

import re
from dataclasses import replace

from cryptotile.engines import Status
from cryptotile.engines.aes import MODES
from cryptotile.host.testing import Outcome
from cryptotile.models import InvalidTag, aes_modes, hmac, kmac, sha3
from cryptotile.models.hash_drbg import HashDrbg
from cryptotile.models.x963 import x963_kdf

REJECTED = Outcome(status=Status.INVALID_TAG)


def _tagged(job, tag):
    if "tag" in job.named:
        return Outcome() if job.named["tag"] == tag else REJECTED
    return Outcome((tag,))


def _aes(job):
    _, mode, direction = job.operation.name.split("_")
    given = job.named
    [key], text, tag = job.keys, given["text"], given.get("tag", b"")
    if mode == "cmac":
        return _tagged(job, aes_modes.cmac(key, text, job.length))
    function = getattr(aes_modes, f"{mode}_{direction}", None) or getattr(aes_modes, mode)
    arguments = [given[name] for name in ("iv", "aad") if name in given]
    if not MODES[mode].tag_lengths:
        return Outcome((function(key, *arguments, text),))
    try:
        out = function(key, *arguments, text + tag, job.length)
    except InvalidTag:
        return REJECTED
    return Outcome((out,) if tag else (out[: len(text)], out[len(text) :]))


def exported(drbg):
    """The engine keeps the reseed counter added to C."""
    c = (int.from_bytes(drbg.c) + drbg.reseed_counter - 1) % 2**440
    return drbg.v.rjust(64, b"\0") + c.to_bytes(64)


def _drbg(job):
    if job.operation.name == "drbg_instantiate":
        return Outcome((exported(HashDrbg(*job.segments)),))
    drbg, (state, *strings) = HashDrbg(b"", b""), job.segments
    drbg.v, drbg.c = state[9:64], state[73:]
    if job.operation.name == "drbg_reseed":
        drbg.reseed(*strings)
        return Outcome((exported(drbg),))
    return Outcome((drbg.generate(job.length, *strings), exported(drbg)))


def model(job):
    given = job.named
    name, length, text = job.operation.name, job.length, given.get("text")
    if name.startswith("aes"):
        return _aes(job)
    if name.startswith("drbg"):
        return _drbg(job)
    if name.startswith("hkdf"):
        return Outcome(secret=hmac.hkdf(name[5:], *job.keys, given["salt"], given["info"], length))
    if name.startswith("ecies"):
        keys = x963_kdf(*job.keys, given["info"], 64)
        return Outcome(secret=keys[32:] if "mac" in name else keys[:32])
    if name.startswith("hmac"):
        return _tagged(job, hmac.hmac(name[5:].rpartition("_")[0], *job.keys, text)[:length])
    strength = int(re.findall(r"\d+", name)[-1])
    if name.startswith("kmac"):
        tag = kmac.kmac(strength, *job.keys, text, length, given["custom"], "xof" in name)
        return _tagged(job, tag)
    if "shake" in name:
        strings = given.get("function", b""), given.get("custom", b"")
        return Outcome((kmac.cshake(strength, text, length, *strings),))
    return Outcome(((hmac.HASHES.get(name) or sha3.keccak_f1600)(text)[: length or None],))


def answer(job):
    """All output or the derived key, as a vector file has it; None for a rejection."""
    outcome = model(job)
    return None if outcome == REJECTED else outcome.secret or b"".join(outcome.outputs)


def hash_checkpoints(test):
    """Yield every thousandth output of a hash's Monte Carlo test."""
    job, seed = test.job, test.job.named["text"]
    while True:
        recent = [seed] * test.window
        for _ in range(1000):
            text = b"".join(recent)
            text = text.ljust(test.width, b"\0")[: test.width or None]
            seed = answer(replace(job, segments=(text, *job.segments[1:])))
            recent = [*recent[1:], seed]
            if test.modulus:
                job = replace(job, length=test.least + int.from_bytes(seed[-2:]) % test.modulus)
        yield seed
