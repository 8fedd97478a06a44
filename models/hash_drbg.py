"""Hash_DRBG on SHA-256 (SP 800-90A, 10.1.1)."""

from .sha2 import HASHES

SEED_LENGTH = 55
STRENGTH = 32
"""The least entropy input, in bytes. With the nonce there must be half as much again (8.6.7)."""
REQUEST_LIMIT = 2**16

_hash = HASHES["sha256"]


def hash_df(material: bytes) -> bytes:
    """10.3.1, for one seed."""
    bits = (8 * SEED_LENGTH).to_bytes(4)
    return b"".join(_hash(bytes([n]) + bits + material) for n in (1, 2))[:SEED_LENGTH]


def _add(*terms: bytes | int) -> bytes:
    total = sum(term if isinstance(term, int) else int.from_bytes(term) for term in terms)
    return (total % 256**SEED_LENGTH).to_bytes(SEED_LENGTH)


class HashDrbg:
    def __init__(self, entropy: bytes, nonce: bytes, personalization: bytes = b"") -> None:
        """10.1.1.2."""
        self._seed(entropy + nonce + personalization)

    def _seed(self, material: bytes) -> None:
        self.v = hash_df(material)
        self.c = hash_df(b"\0" + self.v)
        self.reseed_counter = 1

    def reseed(self, entropy: bytes, additional: bytes = b"") -> None:
        """10.1.1.3."""
        self._seed(b"\1" + self.v + entropy + additional)

    def generate(self, length: int, additional: bytes = b"") -> bytes:
        """10.1.1.4."""
        if additional:
            self.v = _add(self.v, _hash(b"\2" + self.v + additional))
        output = b"".join(_hash(_add(self.v, n)) for n in range(-(-length // 32)))
        self.v = _add(self.v, _hash(b"\3" + self.v), self.c, self.reseed_counter)
        self.reseed_counter += 1
        return output[:length]
