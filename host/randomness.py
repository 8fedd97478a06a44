"""Random bytes from the device's DRBG, raw noise, and DRBGs that the caller seeds."""

from typing import Any

from ..engines import Operation
from ..engines.rng import operations as ops
from ..models.hash_drbg import REQUEST_LIMIT, STRENGTH
from .arguments import as_bytes, check_size
from .jobs import Data, Part
from .session import Session

COUNT_LIMIT = 2**30


def _strings(**given: Any) -> tuple[Data, ...]:
    strings = tuple(as_bytes(name, value) for name, value in given.items())
    check_size(" with ".join(given), sum(map(len, strings)), range(ops.INPUT_LIMIT + 1))
    return strings


def _in_requests(session: Session, op: Operation, count: int, segments: tuple[Data, ...]) -> bytes:
    sizes = (min(session.room, count - start) for start in range(0, count, session.room))
    with session.call():
        session.require(op)
        return b"".join(session.run(op, segments, length=size)[0] for size in sizes)


def random(session: Session, count: int, additional: Any, reseed: bool) -> bytes:
    check_size("the random output", count, range(COUNT_LIMIT + 1))
    op = ops.RANDOM_RESEEDED if reseed else ops.RANDOM
    return _in_requests(session, op, count, _strings(additional=additional))


def raw_noise(session: Session, count: int) -> bytes:
    check_size("the raw output", count, range(COUNT_LIMIT + 1))
    packed = _in_requests(session, ops.RAW_NOISE, -(-count // 8), (b"",))
    samples = [bytes(byte >> n & 1 for n in range(8)) for byte in range(256)]
    return b"".join(samples[byte] for byte in packed)[:count]


class Drbg:
    """Hash_DRBG on SHA-256, run by the hardware from the caller's entropy.

    The caller could work out its state, so that is kept here, and any number may be open.
    """

    def __init__(self, session: Session, entropy: Any, nonce: Any, personalization: Any) -> None:
        strings = _strings(entropy=entropy, nonce=nonce, personalization=personalization)
        self._session = session
        _check_entropy("entropy", len(strings[0]), STRENGTH)
        _check_entropy("entropy with nonce", len(strings[0]) + len(strings[1]), STRENGTH * 3 // 2)
        self._state, _ = session.run(ops.INSTANTIATE, strings)

    def reseed(self, entropy: Any, additional: Any = b"") -> None:
        strings = _strings(entropy=entropy, additional=additional)
        _check_entropy("entropy", len(strings[0]), STRENGTH)
        self._state, _ = self._session.run(ops.RESEED, [self._state, *strings])

    def generate(self, count: int, additional: Any = b"") -> bytes:
        """Return the output of one request. For prediction resistance, ``reseed`` before it."""
        check_size("a DRBG's request", count, range(1, REQUEST_LIMIT + 1))
        session, pieces, output = self._session, list[bytes](), b""
        with session.call():
            part = Part(0, (self._state, *_strings(additional=additional)), pause=False)
            for start in range(0, count, session.room):  # Each run gives one more frame of it.
                end = min(count, start + session.room)
                output, _ = session.run_part(ops.GENERATE, part, None, length=end, skip=start)
                pieces.append(output[: -ops.STATE_SIZE])
            self._state = output[-ops.STATE_SIZE :]
        return b"".join(pieces)


def _check_entropy(what: str, size: int, least: int) -> None:
    if size < least:
        raise ValueError(f"too little entropy: {what} needs {least} bytes or more, not {size}")
