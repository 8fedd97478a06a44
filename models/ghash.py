"""GHASH (SP 800-38D, 6.3 and 6.4). Blocks are big-endian: the standard's bit 0 is bit 127."""

from .common import blocks

R = 0xE1 << 120


def multiply(x: int, y: int) -> int:
    """Return X * Y in GF(2^128) (Algorithm 1)."""
    z, v = 0, y
    for i in reversed(range(128)):
        z ^= v if x >> i & 1 else 0
        v = v >> 1 ^ (R if v & 1 else 0)
    return z


def ghash(h: bytes, data: bytes) -> bytes:
    """Hash whole blocks under the subkey ``h`` (Algorithm 2)."""
    y = 0
    for block in blocks(data):
        y = multiply(y ^ int.from_bytes(block), int.from_bytes(h))
    return y.to_bytes(16)
