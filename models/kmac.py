"""cSHAKE and KMAC (SP 800-185). Lengths are in bytes."""

from .common import zero_pad
from .sha3 import CSHAKE_SUFFIX, RATES, shake, sponge


def _digits(x: int) -> bytes:
    return x.to_bytes(max(1, (x.bit_length() + 7) // 8))


def left_encode(x: int) -> bytes:
    return bytes([len(_digits(x))]) + _digits(x)


def right_encode(x: int) -> bytes:
    return _digits(x) + bytes([len(_digits(x))])


def encode_string(s: bytes) -> bytes:
    return left_encode(8 * len(s)) + s


def bytepad(x: bytes, w: int) -> bytes:
    return zero_pad(left_encode(w) + x, w)


def cshake(
    strength: int, message: bytes, length: int, function: bytes = b"", custom: bytes = b""
) -> bytes:
    """3.3."""
    if not function and not custom:
        return shake(strength, message, length)
    header = bytepad(encode_string(function) + encode_string(custom), RATES[strength])
    return sponge(RATES[strength], CSHAKE_SUFFIX, header + message, length)


def kmac(
    strength: int, key: bytes, message: bytes, length: int, custom: bytes = b"", xof: bool = False
) -> bytes:
    """4.3 and 4.3.1."""
    keyed = bytepad(encode_string(key), RATES[strength]) + message
    return cshake(strength, keyed + right_encode(0 if xof else 8 * length), length, b"KMAC", custom)
