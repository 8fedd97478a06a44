"""Keccak and SHA-3 (FIPS 202), under hashlib's names. Lane (x, y) is at index x + 5y."""

from collections.abc import Sequence
from dataclasses import dataclass

from .common import blocks

ROUNDS = 24
SHA3_SUFFIX, SHAKE_SUFFIX, CSHAKE_SUFFIX = 0x06, 0x1F, 0x04
"""A function's domain bits and the first bit of the padding, as one byte (B.2)."""


def _round_constants() -> tuple[int, ...]:
    """Algorithms 5 and 6."""
    constants, lfsr = [0] * ROUNDS, 1
    for t in range(7 * ROUNDS):
        constants[t // 7] |= (lfsr & 1) << 2 ** (t % 7) - 1
        lfsr = lfsr << 1 ^ (0x171 if lfsr & 0x80 else 0)
    return tuple(constants)


def _offsets() -> tuple[int, ...]:
    """Algorithm 2."""
    offsets, (x, y) = [0] * 25, (1, 0)
    for t in range(24):
        offsets[x + 5 * y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return tuple(offsets)


RC, RHO = _round_constants(), _offsets()
PI = tuple((x + 3 * y) % 5 + 5 * x for y in range(5) for x in range(5))
"""The lane that moves to each place (Algorithm 3)."""
CHI = tuple(((x + 1) % 5 + 5 * y, (x + 2) % 5 + 5 * y) for y in range(5) for x in range(5))
"""The two lanes that follow each in its row (Algorithm 4)."""


def _rotate(lane: int, n: int) -> int:
    return (lane << n | lane >> 64 - n) & 2**64 - 1


def keccak_round(a: Sequence[int], constant: int) -> list[int]:
    c = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]  # theta
    d = [c[x - 1] ^ _rotate(c[(x + 1) % 5], 1) for x in range(5)]
    b = [_rotate(a[i] ^ d[i % 5], RHO[i]) for i in PI]  # rho and pi
    out = [lane ^ ~b[first] & b[second] for lane, (first, second) in zip(b, CHI, strict=True)]
    out[0] ^= constant  # iota
    return out


def keccak_f1600(state: bytes) -> bytes:
    """Permute 200 bytes (3.3)."""
    lanes = [int.from_bytes(lane, "little") for lane in blocks(state, 8)]
    for constant in RC:
        lanes = keccak_round(lanes, constant)
    return b"".join(lane.to_bytes(8, "little") for lane in lanes)


def sponge(rate: int, suffix: int, message: bytes, length: int) -> bytes:
    """Algorithm 8, with pad10*1."""
    padded = bytearray(message + bytes([suffix]) + bytes(-(len(message) + 1) % rate))
    padded[-1] |= 0x80
    state = bytes(200)
    for block in blocks(bytes(padded), rate):
        mixed = int.from_bytes(state, "little") ^ int.from_bytes(block, "little")
        state = keccak_f1600(mixed.to_bytes(200, "little"))
    output = bytearray(state[:rate])
    while len(output) < length:
        state = keccak_f1600(state)
        output += state[:rate]
    return bytes(output[:length])


@dataclass(frozen=True)
class Sha3:
    """A hash of fixed length (6.1). Call it to hash a message."""

    digest_size: int

    @property
    def block_size(self) -> int:
        return 200 - 2 * self.digest_size

    def __call__(self, message: bytes) -> bytes:
        return sponge(self.block_size, SHA3_SUFFIX, message, self.digest_size)


HASHES = {f"sha3_{bits}": Sha3(bits // 8) for bits in (224, 256, 384, 512)}
RATES = {128: 168, 256: 136}
"""The rate of SHAKE, cSHAKE and KMAC, by strength."""


def shake(strength: int, message: bytes, length: int) -> bytes:
    """6.2."""
    return sponge(RATES[strength], SHAKE_SUFFIX, message, length)
