"""A sound job of any standard operation, but that its tag is wrong."""

import random

from cryptotile.engines import Kind
from cryptotile.host.testing import Job


def example(op, seed):
    """``seed`` chooses the keys, or the data where there are none."""
    secret = random.Random(seed)
    data = random.Random(0) if op.keys else secret
    sizes = {"iv": 12 if "cm_" in op.name else 16, "text": 200 if "keccak" in op.name else 48}
    sizes |= {"tag": 16, "squeeze": 0, "nothing": 0, "state": 128}
    given = {s.name: data.randbytes(sizes.get(s.name, 32)) for s in op.segments}
    keys = (secret.randbytes(64 if key.kind == Kind.AES_XTS else 32) for key in op.keys)
    return Job.of(op, *keys, length=16, **given)
