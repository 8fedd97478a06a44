"""HMAC (FIPS 198-1) and HKDF (RFC 5869), over any SHA-2 or SHA-3."""

from . import sha2, sha3
from .common import xor

HASHES = sha2.HASHES | sha3.HASHES
IPAD, OPAD = 0x36, 0x5C


def hmac(name: str, key: bytes, text: bytes) -> bytes:
    h = HASHES[name]
    k0 = (h(key) if len(key) > h.block_size else key).ljust(h.block_size, b"\0")
    inner = h(xor(k0, bytes([IPAD]) * h.block_size) + text)
    return h(xor(k0, bytes([OPAD]) * h.block_size) + inner)


def hkdf(name: str, ikm: bytes, salt: bytes, info: bytes, length: int) -> bytes:
    prk, t = hmac(name, salt, ikm), [b""]
    while sum(map(len, t)) < length:
        t.append(hmac(name, prk, t[-1] + info + bytes([len(t)])))
    return b"".join(t)[:length]
