"""Marsaglia's 32-bit xorshift. Any one output gives away all others."""

SHIFTS = (13, 17, 5)


def step(x: int) -> int:
    x ^= x << SHIFTS[0] & 0xFFFFFFFF
    x ^= x >> SHIFTS[1]
    return x ^ x << SHIFTS[2] & 0xFFFFFFFF
