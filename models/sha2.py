"""The SHA-2 family (FIPS 180-4), under hashlib's names."""

from collections.abc import Sequence
from dataclasses import dataclass

from .common import blocks

_PRIMES = [n for n in range(2, 410) if all(n % d for d in range(2, n))]


def _root_fraction(n: int, degree: int, bits: int) -> int:
    """Return the first ``bits`` bits of the fractional part of a root of ``n``."""
    root = 0
    for bit in reversed(range(bits + 4)):
        if (root | 1 << bit) ** degree <= n << degree * bits:
            root |= 1 << bit
    return root % 2**bits


@dataclass(frozen=True)
class Compression:
    """A compression function: its word size, constants and rotations (4.1.2, 4.1.3, 4.2)."""

    bits: int
    k: tuple[int, ...]
    sum0: tuple[int, int, int]
    sum1: tuple[int, int, int]
    sigma0: tuple[int, int, int]
    """Two rotations, then a shift."""
    sigma1: tuple[int, int, int]

    @property
    def block_size(self) -> int:
        return 2 * self.bits

    def __call__(self, state: Sequence[int], block: bytes) -> tuple[int, ...]:
        """Return the hash value after one more block (6.2.2, 6.4.2)."""
        mask = 2**self.bits - 1

        def rotr(x: int, n: int) -> int:
            return (x >> n | x << self.bits - n) & mask

        def big_sigma(x: int, n: tuple[int, int, int]) -> int:
            return rotr(x, n[0]) ^ rotr(x, n[1]) ^ rotr(x, n[2])

        def sigma(x: int, n: tuple[int, int, int]) -> int:
            return rotr(x, n[0]) ^ rotr(x, n[1]) ^ x >> n[2]

        w = [int.from_bytes(word) for word in blocks(block, self.bits // 8)]
        while len(w) < len(self.k):
            w.append(sigma(w[-2], self.sigma1) + w[-7] + sigma(w[-15], self.sigma0) + w[-16] & mask)
        a, b, c, d, e, f, g, h = state
        for kt, wt in zip(self.k, w, strict=True):
            t1 = h + big_sigma(e, self.sum1) + (e & f ^ ~e & g) + kt + wt
            t2 = big_sigma(a, self.sum0) + (a & b ^ a & c ^ b & c)
            a, b, c, d, e, f, g, h = t1 + t2 & mask, a, b, c, d + t1 & mask, e, f, g
        return tuple(x + y & mask for x, y in zip(state, (a, b, c, d, e, f, g, h), strict=True))


_K = tuple(_root_fraction(p, 3, 64) for p in _PRIMES)
COMPRESS_256 = Compression(
    32, tuple(k >> 32 for k in _K[:64]), (2, 13, 22), (6, 11, 25), (7, 18, 3), (17, 19, 10)
)
COMPRESS_512 = Compression(64, _K, (28, 34, 39), (14, 18, 41), (1, 8, 7), (19, 61, 6))


@dataclass(frozen=True)
class Sha2:
    """One member of the family. Call it to hash a message."""

    compression: Compression
    initial: tuple[int, ...]
    digest_size: int

    @property
    def block_size(self) -> int:
        return self.compression.block_size

    def final_state(self, message: bytes) -> tuple[int, ...]:
        length = (8 * len(message)).to_bytes(self.block_size // 8)
        zeros = bytes(-(len(message) + 1 + len(length)) % self.block_size)
        state = self.initial
        for block in blocks(message + b"\x80" + zeros + length, self.block_size):  # 5.1
            state = self.compression(state, block)
        return state

    def __call__(self, message: bytes) -> bytes:
        words = (word.to_bytes(self.compression.bits // 8) for word in self.final_state(message))
        return b"".join(words)[: self.digest_size]


_ROOTS = tuple(_root_fraction(p, 2, 64) for p in _PRIMES[:16])  # 5.3


def _truncated_sha512(bits: int) -> Sha2:
    """SHA-512/t (5.3.6)."""
    generator = Sha2(COMPRESS_512, tuple(word ^ 0xA5A5A5A5A5A5A5A5 for word in _ROOTS[:8]), 64)
    return Sha2(COMPRESS_512, generator.final_state(b"SHA-512/%d" % bits), bits // 8)


HASHES = {
    "sha224": Sha2(COMPRESS_256, tuple(word % 2**32 for word in _ROOTS[8:]), 28),
    "sha256": Sha2(COMPRESS_256, tuple(word >> 32 for word in _ROOTS[:8]), 32),
    "sha384": Sha2(COMPRESS_512, _ROOTS[8:], 48),
    "sha512": Sha2(COMPRESS_512, _ROOTS[:8], 64),
    "sha512_224": _truncated_sha512(224),
    "sha512_256": _truncated_sha512(256),
}
