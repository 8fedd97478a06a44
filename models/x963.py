"""The key derivation of ECIES."""

from .sha2 import HASHES


def x963_kdf(secret: bytes, info: bytes, length: int) -> bytes:
    """SEC 1, 3.6.1, with SHA-256."""
    counters = range(1, -(-length // 32) + 1)
    return b"".join(HASHES["sha256"](secret + n.to_bytes(4) + info) for n in counters)[:length]
