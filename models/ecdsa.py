"""ECDSA on a digest (FIPS 186-5, 6.4). A signature is r, then s, each of the curve's size."""

from .common import InvalidTag
from .curves import Curve, Point


class UnusableNonce(ValueError):
    """The nonce is out of range, or gives an r or s of 0. Another is needed."""


def leftmost_bits(curve: Curve, digest: bytes) -> int:
    """6.4.1, steps 2 and 3."""
    return int.from_bytes(digest) >> max(0, 8 * len(digest) - curve.bits)


def sign(curve: Curve, d: int, digest: bytes, k: int) -> bytes:
    """6.4.1."""
    curve.check_private_key(d)
    if not 0 < k < curve.n:
        raise UnusableNonce("the nonce is out of range")
    r = curve.public_key(k)[0] % curve.n
    s = pow(k, -1, curve.n) * (leftmost_bits(curve, digest) + r * d) % curve.n
    if r == 0 or s == 0:
        raise UnusableNonce("the nonce gives an r or s of 0")
    return r.to_bytes(curve.size) + s.to_bytes(curve.size)


def verify(curve: Curve, q: Point, digest: bytes, signature: bytes) -> None:
    """6.4.2."""
    r, s = int.from_bytes(signature[: curve.size]), int.from_bytes(signature[curve.size :])
    if len(signature) != 2 * curve.size or not (0 < r < curve.n and 0 < s < curve.n):
        raise InvalidTag
    inverse = pow(s, -1, curve.n)
    u, v = leftmost_bits(curve, digest) * inverse, r * inverse
    point = curve.add(curve.multiply(u, curve.g), curve.multiply(v, q))
    if point is None or point[0] % curve.n != r:
        raise InvalidTag
