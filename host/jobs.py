"""A job as the host sees it, and how it is cut into parts that an engine can take."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from ..engines import Operation

Data = bytes | memoryview


@dataclass(frozen=True)
class Job:
    """All that goes into an engine. ``random`` is what the DRBG answers, one item for each draw."""

    operation: Operation
    segments: tuple[bytes, ...]
    keys: tuple[bytes, ...] = ()
    length: int = 0
    random: tuple[bytes, ...] = ()
    allow_weak_key: bool = False

    @property
    def named(self) -> dict[str, bytes]:
        """The segments by name."""
        return dict(zip((s.name for s in self.operation.segments), self.segments, strict=True))

    @classmethod
    def of(cls, operation: Operation, *keys: bytes, length: int = 0, **given: bytes) -> Self:
        """Make a job from segments by name."""
        return cls(operation, tuple(map(bytes, in_order(operation, **given))), keys, length)


def in_order(operation: Operation, **given: Data) -> tuple[Data, ...]:
    """Return the segments that ``operation`` takes, of those ``given``. Missing ones are empty."""

    def segment(name: str) -> Data:
        if name == "lengths":  # What CCM must know in advance.
            return struct.pack("<II", len(segment("aad")), len(segment("text")))
        return given.get(name, b"")

    return tuple(segment(item.name) for item in operation.segments)


@dataclass(frozen=True)
class Part:
    """A job's segments from number ``first`` on. With ``pause`` the last is unfinished."""

    first: int
    segments: tuple[Data, ...]
    pause: bool


def split(segments: Sequence[Data], cuts: Sequence[tuple[int, int]]) -> Iterator[Part]:
    """Cut a job at each (segment number, offset) of ``cuts``, which are in order."""
    first = start = 0
    for number, offset in cuts:
        pieces = [*segments[first:number], segments[number][:offset]]
        yield Part(first, (pieces[0][start:], *pieces[1:]), pause=True)
        first, start = number, offset
    yield Part(first, (segments[first][start:], *segments[first + 1 :]), pause=False)


def latest_cut(operation: Operation, number: int, length: int, offset: int) -> int | None:
    """Return the last place up to ``offset`` where a segment of ``length`` bytes can pause."""
    segment = operation.segments[number]
    if not segment.granule:
        return None
    return max(0, min(offset, length - segment.reserve)) // segment.granule * segment.granule


def fitting_cuts(operation: Operation, lengths: Sequence[int], room: int) -> list[tuple[int, int]]:
    """Return the cuts that keep parts within ``room``, but for segments that cannot pause."""
    cuts, used = list[tuple[int, int]](), 0
    for number, length in enumerate(lengths):
        start = 0
        while used + length - start > room:
            cut = latest_cut(operation, number, length, start + max(0, room - used))
            if cut is None or (cut == start and not used):
                break
            cuts.append((number, cut))
            start, used = cut, 0
        used += length - start
    return cuts
