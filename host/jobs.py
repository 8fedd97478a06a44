"""A job as the host sees it, and how it is cut into parts that an engine can take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..engines import Operation


@dataclass(frozen=True)
class Part:
    """A run of a job's segments, from number ``first`` on. With ``pause`` the last is unfinished."""

    first: int
    segments: tuple[bytes | memoryview, ...]
    pause: bool


def split(
    segments: Sequence[bytes | memoryview], cuts: Sequence[tuple[int, int]]
) -> Iterator[Part]:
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
