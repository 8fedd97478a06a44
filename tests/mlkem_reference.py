"""What the model makes of an ML-KEM job, and random jobs."""

import random
from dataclasses import replace
from functools import cache

from hypothesis import strategies as st

from cryptotile.engines import CHOSEN, Status
from cryptotile.engines.mlkem import JOINED_LIMIT, OPERATIONS
from cryptotile.engines.mlkem.operations import action_of, set_of
from cryptotile.host.testing import Job, Outcome
from cryptotile.models import mlkem

key_gen, encaps, decaps = map(cache, (mlkem.key_gen, mlkem.encaps, mlkem.decaps))
_MADE = {"generate": mlkem.SEED_SIZE, "encapsulate_key": mlkem.SECRET_SIZE}


def _fault(job, p):
    sizes = {"nothing": 0, "ek": p.ek_size, "dk": p.dk_size, "ciphertext": p.ciphertext_size}
    if job.operation.makes == CHOSEN and job.length != _MADE[action_of(job.operation)]:
        return Status.BAD_TAG_LENGTH
    if any(len(seed) != mlkem.SEED_SIZE for seed in job.keys[:1]):
        return Status.BAD_KEY_LENGTH
    if any(len(segment) != sizes[name] for name, segment in job.named.items()):
        return Status.BAD_TEXT_LENGTH
    if any(not 0 < len(key) <= JOINED_LIMIT for key in job.keys[1:]):
        return Status.BAD_KEY_LENGTH
    try:
        for name, check in (("ek", mlkem.check_ek), ("dk", mlkem.check_dk)):
            if name in job.named:
                check(p, job.named[name])
    except ValueError:
        return Status.BAD_PUBLIC_KEY
    return None


def model(job):
    op, given = job.operation, job.named
    p, action = mlkem.PARAMETERS[set_of(op)], action_of(op)
    if fault := _fault(job, p):
        return Outcome(status=fault)
    draws = (b"",) * len(job.random)
    if action == "generate":
        seed = b"".join(job.random)
        return Outcome((key_gen(p, seed)[0],), seed, draws)
    if action == "public":
        return Outcome((key_gen(p, *job.keys)[0],))
    if "ek" in given:
        secret, ciphertext = encaps(p, given["ek"], *job.random)
        outputs = (ciphertext,)
    else:
        dk = given.get("dk") or key_gen(p, job.keys[0])[1]
        secret, outputs = decaps(p, dk, given["ciphertext"]) + b"".join(job.keys[1:]), ()
    return Outcome(outputs, secret, draws) if op.makes else Outcome((*outputs, secret), None, draws)


def good_job(op, seed, m, second_key=b"joined"):
    """Return a job that succeeds, under the key of ``seed`` and with the randomness ``m``."""
    p, action = mlkem.PARAMETERS[set_of(op)], action_of(op)
    ek, dk = key_gen(p, seed)
    given = {"ek": ek, "dk": dk, "ciphertext": encaps(p, ek, m)[1]}
    job = Job.of(op, *(seed, second_key)[: len(op.keys)], length=_MADE.get(action, 0), **given)
    return replace(job, random=(seed[:32], seed[32:]) if action == "generate" else (m,) * op.draws)


def numbered_job(op, number=0):
    noise = random.Random(number)
    return good_job(op, noise.randbytes(64), noise.randbytes(32))


def with_segment(job, segment):
    """Replace the job's last segment."""
    return replace(job, segments=(*job.segments[:-1], segment))


def flipped(data, bit):
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


@st.composite
def mlkem_jobs(draw, operations=None):
    """Most are good. Some have a flipped bit, or a segment of the wrong length."""
    op = draw(st.sampled_from(list(operations or OPERATIONS.values())))
    # A fixed seed comes up often, so that jobs in a row share one.
    seed = draw(st.just(bytes(range(64))) | st.binary(min_size=64, max_size=64))
    m, second_key = draw(st.binary(min_size=32, max_size=32)), draw(st.binary(min_size=1))
    job = good_job(op, seed, m, second_key[:JOINED_LIMIT])
    segment, harm = job.segments[-1], draw(st.sampled_from(["none"] * 3 + ["flip", "length"]))
    if harm == "flip" and segment:
        return with_segment(job, flipped(segment, draw(st.integers(0, 8 * len(segment) - 1))))
    if harm == "length":
        size = draw(st.integers(-20, 20).map(lambda n: abs(len(segment) + n)) | st.integers(0, 99))
        return with_segment(job, segment.ljust(size, b"\0")[:size])
    return job
