"""The two keys of ECIES (SEC 1, 5.1) with AES-256 and HMAC-SHA-256, from an agreed secret.

Each is one block of the ANSI X9.63 KDF. The table fixes their kinds and lengths (key rule 4).
"""

from typing import Any

from ..shape import Key, Kind, Operation, Segment, Use
from .composer import Composer

_FIRST_CODE = 40


def operations(sha256: Operation) -> tuple[Operation, ...]:
    made = {
        "cipher": Key(Kind.AES, Use.ENCRYPT | Use.DECRYPT),
        "mac": Key(Kind.HMAC, Use.SIGN | Use.VERIFY),
    }
    given = {"segments": (Segment("info"),), "keys": (Key(Kind.HKDF, Use.DERIVE),)}
    return tuple(
        Operation(sha256.engine, code, f"ecies_{name}_key", makes=key, **given)
        for code, (name, key) in enumerate(made.items(), _FIRST_CODE)
    )


def program(c: Composer, whole_block: list[Any]) -> None:
    """Add the steps from ``ecies`` on. ``whole_block`` has HKDF's last steps send one digest."""
    block = c.job.look_up(lambda op: 1 + (op.name == "ecies_mac_key"), 2)
    c.label("ecies")
    c.act(*whole_block)
    c.begin()
    c.feed("key")
    c.literal(block << 24, 4)  # SEC 1, 3.6.1: a big-endian counter.
    c.feed("input", ends=1)
    c.jump("derived")
