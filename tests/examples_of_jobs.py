"""A sound job of any standard operation, but that its tag is wrong."""

import random
from dataclasses import replace

from ecc_reference import ecc_job
from mlkem_reference import numbered_job

from cryptotile.engines import Kind
from cryptotile.host.testing import Job
from cryptotile.models.curves import CURVES


def example(op, seed):
    """``seed`` chooses the keys, or the data where there are none."""
    secret = random.Random(seed)
    family, _, action = op.name.partition("_")
    if family in CURVES:
        curve, data = CURVES[family], random.Random(seed * (not op.keys))
        points = {
            n: curve.public_key(data.randrange(1, 99))
            for n in ("point", "other", "static", "ephemeral")
        }
        numbers = {n: data.randrange(curve.n) for n in ("scalar", "other_scalar", "digest")}
        keys = (secret.randrange(1, curve.n) for _ in op.keys)
        return ecc_job(curve, action, *keys, tag=b"\1" * 2 * curve.size, **points, **numbers)
    if family.startswith("mlkem"):
        job = numbered_job(op, seed * (not op.keys))
        return replace(job, keys=tuple(secret.randbytes(len(key)) for key in job.keys), random=())
    data = random.Random(0) if op.keys else secret
    sizes = {"iv": 12 if "cm_" in op.name else 16, "text": 200 if "keccak" in op.name else 48}
    sizes |= {"tag": 16, "squeeze": 0, "nothing": 0, "state": 128}
    given = {s.name: data.randbytes(sizes.get(s.name, 32)) for s in op.segments}
    keys = (secret.randbytes(64 if key.kind == Kind.AES_XTS else 32) for key in op.keys)
    return Job.of(op, *keys, length=16, **given)
