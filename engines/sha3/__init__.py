"""SHA-3: the permutation, the sponge, and the engine with all that is built on them."""

from ..mac import HashEngine, built_on
from . import sponge
from .keccak import Keccak
from .sponge import Sponge

__all__ = ["OPERATIONS", "Keccak", "Sha3Engine", "Sponge"]

OPERATIONS = {op.name: op for plain in sponge.OPERATIONS.values() for op in built_on(plain)}


class Sha3Engine(HashEngine):
    """SHA-3 with HMAC and HKDF; SHAKE, cSHAKE and KMAC; and Keccak-f[1600] by itself."""

    name = "sha3"

    def __init__(self) -> None:
        super().__init__(Sponge())
