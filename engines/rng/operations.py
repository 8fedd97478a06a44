"""The table of the DRBG engine."""

from typing import Any

from ..shape import CHOSEN, Operation, Segment

INPUT_LIMIT = 1024
"""The most bytes in a job's segments together, but for the state."""
STATE_SIZE = 128
"""V, then C plus the requests since it was seeded, each big-endian in 64 bytes."""


def _operation(code: int, name: str, segments: str, outputs: str = "", **rest: Any) -> Operation:
    named = tuple(map(Segment, segments.split()))
    return Operation("rng", code, name, named, tuple(outputs.split()), **rest)


RANDOM = _operation(0, "random", "additional", "bytes")
RANDOM_RESEEDED = _operation(1, "random_reseeded", "additional", "bytes")
RANDOM_KEY = _operation(2, "random_key", "additional", makes=CHOSEN)
RAW_NOISE = _operation(3, "raw_noise", "nothing", "bytes", debug_only=True)
INSTANTIATE = _operation(4, "drbg_instantiate", "entropy nonce personalization", "state")
RESEED = _operation(5, "drbg_reseed", "state entropy additional", "state")
GENERATE = _operation(6, "drbg_generate", "state additional", "bytes state")

OPERATIONS = {
    op.name: op
    for op in (RANDOM, RANDOM_RESEEDED, RANDOM_KEY, RAW_NOISE, INSTANTIATE, RESEED, GENERATE)
}
