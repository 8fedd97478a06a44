"""Hashes in pieces. Their state lives on the host between parts, so any number may be open."""

import copy
from typing import Any, Self

from ..engines.mac import STRING_LIMIT
from .algorithms import DIGEST_SIZES, HASHES, find
from .arguments import as_bytes, check_size
from .jobs import Data, Part
from .session import Context, Session

OUTPUT_LIMIT = 2**30


class Hasher:
    """Has the methods of ``hashlib``'s objects. SHAKE and cSHAKE need a ``length``."""

    def __init__(self, session: Session, algorithm: str, function: Any, custom: Any) -> None:
        self.name, self._operation = find("hash", algorithm, HASHES)
        session.require(self._operation)
        names = [segment.name for segment in self._operation.segments]
        self._session, self._text = session, names.index("text")
        self.block_size = self._operation.segments[self._text].granule
        self.digest_size = DIGEST_SIZES.get(self.name, 0)
        strings = {"function": function, "custom": custom}
        for name, string in strings.items():
            allowed = range(1 + STRING_LIMIT * (name in names))
            check_size(f"{name} for {self.name}", len(as_bytes(name, string)), allowed)
        self._strings: tuple[Data, ...] = tuple(bytes(strings[n]) for n in names[: self._text])
        self._context: Context | None = None
        self._pending = bytearray()

    def _run(self, context: Context | None, part: Part, length: int = 0) -> tuple[bytes, Context]:
        if context is None:
            part = Part(0, self._strings + part.segments, part.pause)
        return self._session.run_part(self._operation, part, context, length=length)

    def update(self, data: Any) -> None:
        """Add ``data``. If this fails, none of it has been added."""
        view = as_bytes("data", data)
        room = self._session.room - sum(map(len, self._strings))
        size = room // self.block_size * self.block_size
        with self._session.call():
            context, pending = self._context, self._pending
            while len(pending) + len(view) > size:
                taken = size - len(pending)
                part = Part(self._text, (bytes(pending) + view[:taken],), pause=True)
                _, context = self._run(context, part)
                pending, view = bytearray(), view[taken:]
            pending += view
            self._context, self._pending = context, pending

    def output_length(self, length: int | None) -> int:
        """Check the ``length`` that is to be asked of ``digest``."""
        if length is None and not self.digest_size:
            raise ValueError(f"{self.name} needs the length of its output")
        length = self.digest_size if length is None else length
        allowed = [self.digest_size] if self.digest_size else range(OUTPUT_LIMIT + 1)
        check_size(f"the output of {self.name}", length, allowed)
        return length

    def digest(self, length: int | None = None) -> bytes:
        """Return the hash of the data so far. More may be added afterwards."""
        length = self.output_length(length)
        size = self._session.room // self.block_size * self.block_size
        first, segments = self._text, (bytes(self._pending), *[b""] * (not self.digest_size))
        context, outputs = self._context, list[bytes]()
        with self._session.call():
            for left in range(length, 0, -size):
                part = Part(first, segments, pause=left > size)
                output, context = self._run(context, part, min(left, size))
                outputs.append(output)
                first, segments = self._text + 1, (b"",)
            return b"".join(outputs)

    def hexdigest(self, length: int | None = None) -> str:
        return self.digest(length).hex()

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._pending = self._pending.copy()
        return twin


def hash_whole(
    session: Session,
    algorithm: str,
    data: Any,
    length: int | None,
    function: Any = b"",
    custom: Any = b"",
) -> bytes:
    hasher = Hasher(session, algorithm, function, custom)
    hasher.output_length(length)
    with session.call():
        hasher.update(data)
        return hasher.digest(length)
