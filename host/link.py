"""Requests and replies over a byte stream, as ``soc.protocol`` defines them."""

import secrets
import time
import zlib
from collections.abc import Sequence
from typing import Any

from cobs import cobs  # pyright: ignore[reportMissingTypeStubs]

from ..soc.link import CHECKSUM_SIZE
from ..soc.protocol import ReplyHeader, Request, RequestHeader
from .errors import DeviceUnavailable
from .ports import Port

_cobs: Any = cobs
_FIRST_WAITS = (0.5, 1, 2)
_WAITS = (1, 2, 4, 8, 16)
"""Seconds of silence after which a request is sent again, and in the end given up."""
_BABBLE_LIMIT = 1 << 20
_BABBLE_SECONDS = 2


def frame(payload: bytes) -> bytes:
    """The leading zero ends whatever a broken connection left unfinished."""
    checksum = zlib.crc32(payload).to_bytes(CHECKSUM_SIZE, "little")
    return b"\0" + _cobs.encode(payload + checksum) + b"\0"


def unframe(stuffed: bytes) -> bytes | None:
    """Return the payload between two zeros, unless it is damaged."""
    try:
        raw: bytes = _cobs.decode(stuffed)
    except _cobs.DecodeError:
        return None
    payload, checksum = raw[:-CHECKSUM_SIZE], raw[-CHECKSUM_SIZE:]
    return payload if zlib.crc32(payload) == int.from_bytes(checksum, "little") else None


class Link:
    def __init__(self, port: Port, name: str) -> None:
        self.port, self._name = port, name
        self._session = self._sequence = 0
        self._unread = bytearray()
        self.silent = False
        """The last request got no answer."""

    def exchange(self, request: Request, *body: Any) -> tuple[ReplyHeader, bytes]:
        """Send a request until it is answered. ``HELLO`` starts a new session."""
        if request == Request.HELLO:
            self._session = 1 + secrets.randbelow(2**32 - 1)
        self._sequence = (self._sequence + 1) % 2**32
        header = RequestHeader(self._session, self._sequence, request)
        data = frame(b"".join(map(bytes, (header, *body))))
        waits: Sequence[float] = _FIRST_WAITS if request == Request.HELLO else _WAITS
        for wait in waits:
            self.port.write(data)
            reply = self._await_reply(wait)
            self.silent = reply is None
            if reply:
                return reply
        raise DeviceUnavailable(
            f"{self._name} did not answer in {sum(waits)} s: is it running cryptotile's bitstream?"
        )

    def _await_reply(self, wait: float) -> tuple[ReplyHeader, bytes] | None:
        """Skip damaged and stale frames. Give up on silence, or on a port that only babbles."""
        deadline = None
        while received := self.port.read(wait):
            self._unread += received
            if 0 in received:
                *frames, self._unread = self._unread.split(b"\0")
                for payload in filter(None, (unframe(bytes(stuffed)) for stuffed in frames)):
                    if len(payload) >= ReplyHeader.size():
                        header = ReplyHeader.read(payload)
                        if (header.session, header.sequence) == (self._session, self._sequence):
                            return header, payload[ReplyHeader.size() :]
            deadline = deadline or time.monotonic() + wait + _BABBLE_SECONDS
            if time.monotonic() > deadline or len(self._unread) > _BABBLE_LIMIT:
                break
        self._unread.clear()
        return None
