"""The kinds of key, and how a caller's description of a new one becomes the tile's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..engines import Kind, Operation, Use
from ..engines.shape import KEY_LIMIT
from ..models import aes, mlkem
from ..models.curves import CURVES
from ..soc import protocol
from .algorithms import find
from .arguments import check_size

Uses = str | Iterable[str] | None

SHORTEST_KEY = 14
"""Of those that are generated or derived: 112 bits, as in SP 800-131A."""
_CRYPT = {"encrypt": Use.ENCRYPT, "decrypt": Use.DECRYPT}
_MAC = {"sign": Use.SIGN, "verify": Use.VERIFY, "mac": Use.SIGN | Use.VERIFY}


@dataclass(frozen=True)
class KeyKind:
    number: Kind
    lengths: Sequence[int]
    uses: Mapping[str, Use]
    """Those of a key whose results go to the caller."""
    deriving: str = ""
    """What it does instead if it is made with ``derives``."""
    usual_length: int = 32


SYMMETRIC = {
    "aes": KeyKind(Kind.AES, aes.KEY_LENGTHS, _CRYPT | _MAC),
    "aes-xts": KeyKind(Kind.AES_XTS, (32, 64), _CRYPT, usual_length=64),
    "hmac": KeyKind(Kind.HMAC, range(KEY_LIMIT + 1), _MAC),
    "kmac": KeyKind(Kind.KMAC, range(KEY_LIMIT + 1), _MAC),
}
KINDS = {
    **SYMMETRIC,
    "hkdf": KeyKind(Kind.HKDF, range(KEY_LIMIT + 1), {}, "derive"),
    **{
        name: KeyKind(
            Kind[name.upper()], [c.size], {"sign": Use.SIGN, "exchange": Use.DECRYPT}, "agree"
        )
        for name, c in CURVES.items()
    },
    **{
        name: KeyKind(Kind[name.upper()], [mlkem.SEED_SIZE], {"decapsulate": Use.DECRYPT}, "agree")
        for name in mlkem.PARAMETERS
    },
}


def kind_for(operation: Operation) -> str:
    return next(name for name, kind in KINDS.items() if kind.number == operation.keys[0].kind)


def whole_bytes(what: str, bits: Any, lengths: Sequence[int]) -> int:
    """Nobody who asks for a key in bits wants one that can be guessed."""
    allowed = [8 * length for length in lengths if length >= SHORTEST_KEY]
    if isinstance(lengths, range):
        allowed = range(allowed[0], allowed[-1] + 1, 8)
    check_size(what, bits, allowed, "bits")
    return bits // 8


def _uses(keys: str, allowed: Mapping[str, Use], asked: Uses) -> Use:
    uses = Use(0)
    for word in allowed if asked is None else [asked] if isinstance(asked, str) else asked:
        uses |= find(f"use of {keys}", word, allowed)[1]
    if not uses:
        raise ValueError("a key needs at least one use")
    return uses


@dataclass(frozen=True)
class Description:
    kind: str
    record: protocol.Import
    derives: str = ""


def describe(
    kind: str,
    uses: Uses = None,
    derives: str | None = None,
    derived_bits: int | None = None,
    derived_uses: Uses = None,
) -> Description:
    name, found = find("kind of key", kind, KINDS)
    if found.uses and (derives, derived_bits, derived_uses) == (None, None, None):
        return Description(
            name, protocol.Import(found.number, _uses(f"{name} keys", found.uses, uses))
        )
    if not found.deriving:
        raise ValueError(f"{name} keys derive nothing")
    if derives is None:
        raise ValueError(f"{name} keys that derive need derives=, one of {', '.join(SYMMETRIC)}")
    own_uses = _uses(f"{name} keys that derive", {found.deriving: Use.DERIVE}, uses)
    derives, child = find("kind of derived key", derives, SYMMETRIC)
    bits = 8 * child.usual_length if derived_bits is None else derived_bits
    length = whole_bytes(f"a derived {derives} key", bits, child.lengths)
    child_uses = _uses(f"{derives} keys", child.uses, derived_uses)
    record = protocol.Import(found.number, own_uses, child.number, child_uses, length)
    return Description(name, record, derives)
