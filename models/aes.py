"""The AES block cipher (FIPS 197). A state is 16 bytes, column after column."""

from collections.abc import Sequence
from functools import cache, reduce

from .common import blocks, xor

KEY_LENGTHS = (16, 24, 32)


def xtime(b: int) -> int:
    """Multiply by x in GF(2^8) (4.2)."""
    return (b << 1) ^ (0x11B if b & 0x80 else 0)


def multiply(a: int, b: int) -> int:
    """Multiply in GF(2^8) (4.2)."""
    return 0 if b == 0 else (a if b & 1 else 0) ^ multiply(xtime(a), b >> 1)


def _sbox() -> bytes:
    """Invert in GF(2^8), then apply the affine map (5.1.1)."""
    powers = [1]
    while len(powers) < 255:
        powers.append(multiply(powers[-1], 3))
    inverse = {0: 0} | {power: powers[-exponent] for exponent, power in enumerate(powers)}

    def affine(b: int) -> int:
        spread = b ^ b << 1 ^ b << 2 ^ b << 3 ^ b << 4
        return (spread ^ spread >> 8 ^ 0x63) & 0xFF

    return bytes(affine(inverse[b]) for b in range(256))


SBOX = _sbox()
INV_SBOX = bytes(SBOX.index(b) for b in range(256))

# Byte i of the shifted state is byte SHIFT_ROWS[i] of the state (5.1.2, 5.3.1).
SHIFT_ROWS = tuple((i + 4 * (i % 4)) % 16 for i in range(16))
INV_SHIFT_ROWS = tuple(SHIFT_ROWS.index(i) for i in range(16))
_NEXT_ROW = tuple(i - i % 4 + (i + 1) % 4 for i in range(16))


def _permute(state: bytes, order: Sequence[int]) -> bytes:
    return bytes([state[i] for i in order])


@cache
def _times(factor: int) -> bytes:
    return bytes(multiply(b, factor) for b in range(256))


def mix_columns(state: bytes, row: Sequence[int] = (2, 3, 1, 1)) -> bytes:
    """Multiply each column by the circulant matrix whose first row is ``row`` (5.1.3)."""
    terms: list[bytes] = []
    for factor in row:
        terms.append(state.translate(_times(factor)))
        state = _permute(state, _NEXT_ROW)
    return reduce(xor, terms)


def rounds(key_length: int) -> int:
    """Return Nr for a key of so many bytes."""
    if key_length not in KEY_LENGTHS:
        raise ValueError(f"an AES key has 16, 24 or 32 bytes, not {key_length}")
    return key_length // 4 + 6


def key_expansion(key: bytes) -> list[bytes]:
    """Return the Nr + 1 round keys (5.2, Algorithm 2)."""
    nr, w = rounds(len(key)), blocks(key, 4)
    nk, rcon = len(w), 1
    for i in range(nk, 4 * (nr + 1)):
        temp = w[i - 1]
        if i % nk == 0:
            temp = xor((temp[1:] + temp[:1]).translate(SBOX), bytes([rcon, 0, 0, 0]))
            rcon = xtime(rcon)
        elif nk > 6 and i % nk == 4:
            temp = temp.translate(SBOX)
        w.append(xor(w[i - nk], temp))
    return blocks(b"".join(w))


def cipher(w: Sequence[bytes], block: bytes) -> bytes:
    """Encrypt a block under the round keys ``w`` (5.1, Algorithm 1)."""
    state = xor(block, w[0])
    for round_key in w[1:-1]:
        state = xor(mix_columns(_permute(state.translate(SBOX), SHIFT_ROWS)), round_key)
    return xor(_permute(state.translate(SBOX), SHIFT_ROWS), w[-1])


def inv_cipher(w: Sequence[bytes], block: bytes) -> bytes:
    """Decrypt a block under the round keys ``w`` (5.3, Algorithm 3)."""
    state = xor(block, w[-1])
    for round_key in reversed(w[1:-1]):
        state = xor(_permute(state, INV_SHIFT_ROWS).translate(INV_SBOX), round_key)
        state = mix_columns(state, (14, 11, 13, 9))
    return xor(_permute(state, INV_SHIFT_ROWS).translate(INV_SBOX), w[0])
