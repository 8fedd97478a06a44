"""Random jobs for the engines."""

import re
from dataclasses import replace

import probe
from hypothesis import strategies as st
from reference import model

from cryptotile.engines.aes import MODES, OPERATIONS
from cryptotile.engines.rng.operations import GENERATE, INSTANTIATE, RESEED
from cryptotile.host.testing import Job
from cryptotile.models import hmac


def sized(lengths):
    lengths = st.just(lengths) if isinstance(lengths, int) else lengths
    return lengths.flatmap(lambda n: st.binary(min_size=n, max_size=n))


def _perhaps_forged(tag):
    flips = st.just(0) | st.integers(0, 8 * len(tag) - 1).map(lambda bit: 1 << bit)
    return flips.map(lambda flip: (int.from_bytes(tag) ^ flip).to_bytes(len(tag)))


@st.composite
def aes_jobs(draw, modes=tuple(MODES)):
    mode, backward = draw(st.sampled_from(modes)), draw(st.booleans())
    key_length = draw(st.sampled_from([32, 64] if mode == "xts" else [16, 24, 32]))
    # A fixed key comes up often, so that jobs in a row share one.
    key = draw(st.just(bytes(range(key_length))) | sized(key_length))
    if key[: key_length // 2] == key[key_length // 2 :]:
        key = bytes([key[0] ^ 1]) + key[1:]
    iv_lengths = {"gcm": st.just(12) | st.integers(1, 50), "ccm": st.integers(7, 13)}
    text_lengths = {"xts": st.integers(16, 100)}
    text_lengths["ecb"] = text_lengths["cbc"] = st.integers(0, 6).map(lambda n: 16 * n)
    fields = {
        "iv": draw(sized(iv_lengths.get(mode, 16))),
        "aad": draw(sized(st.integers(0, 50))),
        "text": draw(sized(text_lengths.get(mode, st.integers(0, 100)))),
        "length": draw(st.sampled_from(MODES[mode].tag_lengths or [0])),
    }
    if backward and fields["length"]:
        *text, tag = model(Job.of(OPERATIONS[mode][0], key, **fields)).outputs
        fields |= {"tag": draw(_perhaps_forged(tag)), "text": text[0] if text else fields["text"]}
    return Job.of(OPERATIONS[mode][backward], key, **fields)


@st.composite
def hash_jobs(draw, operations):
    op = draw(st.sampled_from(list(operations)))
    names = [segment.name for segment in op.segments]
    digest = hmac.HASHES.get(re.sub("^(hmac|hkdf)_|_(sign|verify)$", "", op.name))
    block = digest.block_size if digest else max(s.granule for s in op.segments)
    near_blocks = st.builds(
        lambda blocks, off: max(0, blocks * block + off), st.integers(0, 2), st.integers(-18, 2)
    )
    lengths = st.integers(0, 40) | near_blocks
    special = {"squeeze": 0, "tag": 0} | ({"text": 200} if op.name == "keccak_f1600" else {})
    segments = tuple(draw(sized(special.get(name, lengths))) for name in names)
    keys = tuple(draw(sized(lengths | st.just(512))) for _ in op.keys)
    if op.makes:
        length = draw(st.integers(1, 150) | st.just(512))
    else:
        length = draw(st.integers(4 * bool(keys), digest.digest_size if digest else 400))
    job = Job(op, segments, keys, length)
    if "tag" not in names:
        return job
    [tag] = model(Job(replace(op, segments=op.segments[:-1]), segments[:-1], keys, length)).outputs
    return replace(job, segments=(*segments[:-1], draw(_perhaps_forged(tag))))


@st.composite
def drbg_jobs(draw):
    op = draw(st.sampled_from([INSTANTIATE, RESEED, GENERATE]))
    special = {
        "state": st.tuples(sized(55), sized(55)).map(lambda vc: bytes(9).join((b"", *vc))),
        "entropy": sized(st.integers(32, 100)),
        "nonce": sized(st.integers(16, 30)),
    }
    segments = (draw(special.get(s.name, sized(st.integers(0, 80)))) for s in op.segments)
    return Job(op, tuple(segments), length=draw(st.integers(1, 150)))


@st.composite
def probe_jobs(draw):
    op = draw(st.sampled_from([probe.COPY, probe.FOLD, probe.PAIR, probe.DERIVE, probe.MINT]))
    keys = tuple(draw(st.binary(max_size=40)) for _ in op.keys)
    return Job(op, (draw(st.binary(max_size=40)),), keys, random=(draw(sized(32)),) * op.draws)
