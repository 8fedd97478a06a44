"""SHA-2: the compression functions, the hashes, and the engine with HMAC and HKDF."""

from collections.abc import Iterable

from ...models import sha2
from ..mac import HashEngine, built_on
from . import hash
from .compressor import Compressor
from .hash import Sha2Hash

__all__ = ["OPERATIONS", "Compressor", "Sha2Engine", "Sha2Hash"]

OPERATIONS = {op.name: op for plain in hash.OPERATIONS.values() for op in built_on(plain)}


class Sha2Engine(HashEngine):
    """``Sha2Hash``, with HMAC and HKDF over each of its ``hashes``, and the KDF of ``ecies``."""

    name = "sha2"

    def __init__(
        self,
        hashes: Iterable[str] = tuple(sha2.HASHES),
        *,
        rounds_per_cycle: int = 2,
        ecies: bool = True,
    ) -> None:
        super().__init__(Sha2Hash(hashes, rounds_per_cycle=rounds_per_cycle), ecies=ecies)
