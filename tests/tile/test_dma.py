import hashlib
import random

import probe
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tile_rig import MORE, RAM, RAM_SIZE, SHARING, BusError, Rig

from cryptotile.engines import Status
from cryptotile.host.algorithms import OPERATIONS
from cryptotile.tile import Refusal


@pytest.fixture(scope="module")
def rig():
    return Rig()


buffers = st.lists(
    st.tuples(st.integers(0, 7), st.integers(0, 20) | st.integers(0, 300)), min_size=1, max_size=4
)


@settings(max_examples=300)
@given(buffers, buffers)
def test_any_alignment_and_length(rig, sources, destinations):
    """Bytes come from one list and go to another, and nothing else in memory changes."""
    rig.clear()
    noise = random.Random(0)
    pieces = [noise.randbytes(size) for _, size in sources]
    text = b"".join(pieces)
    destinations[-1] = destinations[-1][0], len(text)

    def listed(buffers, contents):
        entries = [
            [rig.place(c, skew), n | MORE] for (skew, n), c in zip(buffers, contents, strict=True)
        ]
        entries[-1][1] ^= MORE
        return entries, rig.list_of(entries)

    _, source_list = listed(sources, pieces)
    entries, destination_list = listed(destinations, [b"\xee" * (n + 8) for _, n in destinations])
    expected, left = bytearray(rig.memory), text
    for address, length in entries:
        piece, left = left[: length % MORE], left[length % MORE :]
        expected[address - RAM : address - RAM + len(piece)] = piece
    rig.launch(probe.COPY, source_list, destination_list)
    assert rig.wait(probe.COPY) == Status.OK.value
    assert rig.sockets["prob"]["produced"] == len(text)
    assert rig.memory == expected


def test_output_stops_at_the_end_of_its_buffer(rig):
    code, output, _ = rig.run(probe.COPY, b"x" * 50, room=21)
    assert (code, output) == (Refusal.OUTPUT_TOO_SMALL.value, b"x" * 21)
    assert rig.memory.count(b"x") == 50 + 21


@pytest.mark.parametrize("fault", ["source", "destination", "cached", "list", "unaligned list"])
def test_a_bad_address_fails_the_job_alone(rig, fault):
    rig.clear()
    source = RAM + RAM_SIZE - 16 if fault == "source" else rig.place(bytes(64))
    destination = {"destination": 0x40, "cached": 0x2800}.get(fault, RAM + 512)
    sources = rig.list_of([(source, 64)]) + {"list": RAM_SIZE, "unaligned list": 4}.get(fault, 0)
    rig.launch(probe.COPY, sources, rig.list_of([(destination, 64)]))
    assert rig.wait(probe.COPY) == Refusal.BUS_ERROR.value
    assert rig.run(probe.COPY, b"still works")[:2] == (0, b"still works")


def test_engines_take_turns_at_shared_channels():
    rig, text = Rig(SHARING), bytes(range(200))
    for delay in range(0, 150, 3):
        rig.clear()
        jobs = [rig.start(OPERATIONS["sha256"], text)]
        rig.simulation.run(delay)
        rig.sockets["aes"]["abort"] = 1  # It must not disturb the channels of another.
        jobs.append(rig.start(probe.COPY, text, room=200 - delay % 2))
        copied = (Refusal.OUTPUT_TOO_SMALL.value, text[:199]) if delay % 2 else (0, text)
        assert [rig.finish(job)[:2] for job in jobs] == [(0, hashlib.sha256(text).digest()), copied]


def test_bad_register_accesses_get_errors(rig):
    for access in (
        lambda: rig.tile["key_data"],
        lambda: rig.tile.__setitem__("live", 1),
        lambda: rig.access(0x7FC),
        lambda: rig.access(8, 1, select=1),
    ):
        with pytest.raises(BusError):
            access()
    assert rig.tile["pending", "refused"]
    assert rig.tile["enabled", "done"] == 0
