"""Jobs for the AES engine, and what the models make of them."""

from hypothesis import strategies as st

from cryptotile.engines import Status
from cryptotile.engines.aes import MODES, OPERATIONS
from cryptotile.host.testing import Job, Outcome
from cryptotile.models import InvalidTag, aes_modes


def sized(lengths):
    return lengths.flatmap(lambda n: st.binary(min_size=n, max_size=n))


def job(mode, backward, key, *, iv=b"", aad=b"", text=b"", tag=b"", length=0):
    lengths = len(aad).to_bytes(4, "little") + len(text).to_bytes(4, "little")
    given = {"lengths": lengths, "iv": iv, "aad": aad, "text": text, "tag": tag}
    operation = OPERATIONS[mode][backward]
    return Job(operation, tuple(given[s.name] for s in operation.segments), (key,), length)


def model(job):
    _, mode, direction = job.operation.name.split("_")
    given = job.named
    [key], text, tag = job.keys, given["text"], given.get("tag", b"")
    if mode == "cmac":
        expected = aes_modes.cmac(key, text, job.length)
        if direction == "sign":
            return Outcome((expected,))
        return Outcome() if tag == expected else Outcome(status=Status.INVALID_TAG)
    function = getattr(aes_modes, f"{mode}_{direction}", None) or getattr(aes_modes, mode)
    arguments = [given[name] for name in ("iv", "aad") if name in given]
    if not MODES[mode].tag_lengths:
        return Outcome((function(key, *arguments, text),))
    try:
        out = function(key, *arguments, text + tag, job.length)
    except InvalidTag:
        return Outcome(status=Status.INVALID_TAG)
    return Outcome((out,) if tag else (out[: len(text)], out[len(text) :]))


@st.composite
def jobs(draw, modes=tuple(MODES)):
    mode, backward = draw(st.sampled_from(modes)), draw(st.booleans())
    key_length = draw(st.sampled_from([32, 64] if mode == "xts" else [16, 24, 32]))
    # Two fixed keys come up often, so that jobs in a row share one.
    key = draw(st.just(bytes(range(key_length))) | sized(st.just(key_length)))
    if key[: key_length // 2] == key[key_length // 2 :]:
        key = bytes([key[0] ^ 1]) + key[1:]
    iv_lengths = {"gcm": st.just(12) | st.integers(1, 50), "ccm": st.integers(7, 13)}
    text_lengths = {"xts": st.integers(16, 100)}
    text_lengths["ecb"] = text_lengths["cbc"] = st.integers(0, 6).map(lambda n: 16 * n)
    fields = {
        "iv": draw(sized(iv_lengths.get(mode, st.just(16)))),
        "aad": draw(sized(st.integers(0, 50))),
        "text": draw(sized(text_lengths.get(mode, st.integers(0, 100)))),
        "length": draw(st.sampled_from(MODES[mode].tag_lengths or [0])),
    }
    if backward and fields["length"]:
        *text, tag = model(job(mode, False, key, **fields)).outputs
        if draw(st.integers(0, 3)) == 3:
            flip = 1 << draw(st.integers(0, 8 * len(tag) - 1))
            tag = (int.from_bytes(tag) ^ flip).to_bytes(len(tag))
        fields |= {"tag": tag, "text": text[0] if text else fields["text"]}
    return job(mode, backward, key, **fields)
