"""Jobs for the SHA-2 and SHA-3 engines, and what the models make of them."""

import re
from dataclasses import replace

from aes_jobs import sized
from hypothesis import strategies as st

from cryptotile.engines import Status
from cryptotile.host.testing import Job, Outcome
from cryptotile.models import hmac, kmac, sha3


def model(job):
    given = job.named
    name, length, text = job.operation.name, job.length, given.get("text")
    stem = name.removesuffix("_sign").removesuffix("_verify")
    strength = int(re.findall(r"\d+", name)[-1])
    if name.startswith("hkdf"):
        return Outcome(secret=hmac.hkdf(name[5:], *job.keys, given["salt"], given["info"], length))
    if name.startswith("hmac"):
        out = hmac.hmac(stem[5:], *job.keys, text)[:length]
    elif name.startswith("kmac"):
        out = kmac.kmac(strength, *job.keys, text, length, given["custom"], "xof" in name)
    elif "shake" in name:
        strings = given.get("function", b""), given.get("custom", b"")
        out = kmac.cshake(strength, text, length, *strings)
    else:
        out = (hmac.HASHES.get(name) or sha3.keccak_f1600)(text)[: length or None]
    if "tag" in given:
        return Outcome() if given["tag"] == out else Outcome(status=Status.INVALID_TAG)
    return Outcome((out,))


@st.composite
def jobs(draw, operations):
    op = draw(st.sampled_from(list(operations)))
    names = [segment.name for segment in op.segments]
    digest = next((h for name, h in hmac.HASHES.items() if re.search(f"{name}($|_[sv])", op.name)), None)
    block = digest.block_size if digest else max(s.granule for s in op.segments) or 200
    near_blocks = st.builds(
        lambda blocks, off: max(0, blocks * block + off), st.integers(0, 2), st.integers(-18, 2)
    )
    lengths = st.integers(0, 40) | near_blocks
    special = {"squeeze": st.just(0), "tag": st.just(0)}
    if op.name == "keccak_f1600":
        special["text"] = st.just(200)
    segments = tuple(draw(sized(special.get(name, lengths))) for name in names)
    keys = tuple(draw(sized(lengths | st.just(512))) for _ in op.keys)
    if op.makes:
        length = draw(st.integers(1, 150) | st.just(512))
    else:
        length = draw(st.integers(4 * bool(keys), digest.digest_size if digest else 400))
    job = Job(op, segments, keys, length)
    if "tag" not in names:
        return job
    signing = replace(op, segments=op.segments[:-1])
    [tag] = model(Job(signing, segments[:-1], keys, length)).outputs
    flip = draw(st.just(0) | st.integers(0, 8 * length - 1).map(lambda bit: 1 << bit))
    return replace(job, segments=(*segments[:-1], (int.from_bytes(tag) ^ flip).to_bytes(length)))
