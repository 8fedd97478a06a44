"""The key-agreement primitives ECDH and ECMQV (SP 800-56A, 5.7). Each cofactor is 1."""

from .curves import Curve, InvalidPoint, Point


def _shared_secret(curve: Curve, point: Point) -> bytes:
    if point is None:
        raise InvalidPoint("the shared point is at infinity")
    return point[0].to_bytes(curve.size)


def ecdh(curve: Curve, d: int, q: Point) -> bytes:
    """5.7.1.2."""
    curve.check_private_key(d)
    return _shared_secret(curve, curve.multiply(d, q))


def half_bits(curve: Curve) -> int:
    return (curve.bits + 1) // 2


def avf(curve: Curve, q: tuple[int, int]) -> int:
    """The associate value function, 5.7.2.2."""
    return q[0] % 2 ** half_bits(curve) + 2 ** half_bits(curve)


def mqv(
    curve: Curve,
    static: int,
    ephemeral: int,
    peer_static: tuple[int, int],
    peer_ephemeral: tuple[int, int],
) -> bytes:
    """5.7.2.3. In one-pass MQV, the static key of one party stands for its ephemeral key too."""
    curve.check_private_key(static)
    implicit_signature = ephemeral + avf(curve, curve.public_key(ephemeral)) * static
    peer = curve.add(peer_ephemeral, curve.multiply(avf(curve, peer_ephemeral), peer_static))
    return _shared_secret(curve, curve.multiply(implicit_signature, peer))
