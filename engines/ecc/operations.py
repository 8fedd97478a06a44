"""The table of the ECC engine."""

from typing import Any

from ...models.curves import CURVES
from ..shape import CHOSEN, Key, Kind, Operation, Segment, Use

DIGEST_LIMIT = 64
ACTION_BITS = 4
"""The low bits of a code say what to do, and the others on which curve."""

_AGREED = Key(Kind.HKDF, Use.DERIVE)
_ROWS: dict[str, tuple[str, str, list[Use], dict[str, Any]]] = {
    # Segments, outputs, the uses of its keys, and the rest.
    "generate": ("nothing", "", [], {"makes": CHOSEN, "draws": True}),
    "public": ("nothing", "point", [Use(0)], {}),
    "sign": ("digest", "signature", [Use.SIGN], {}),
    "verify": ("point digest tag", "", [], {}),
    "exchange": ("point", "secret", [Use.DECRYPT], {}),
    "agree": ("point", "", [Use.DERIVE], {"makes": _AGREED}),
    "mqv": ("static ephemeral", "secret", [Use.DECRYPT] * 2, {}),
    "mqv_agree": ("static ephemeral", "", [Use.DERIVE] * 2, {"makes": _AGREED}),
    "check": ("point", "point", [], {}),
    "add": ("point other", "point", [], {}),
    "double": ("point", "point", [], {}),
    "multiply": ("scalar point", "point", [], {}),
    "multiply_two": ("scalar point other_scalar other", "point", [], {}),
}
ACTIONS = tuple(_ROWS)


def _operation(curve: str, action: str) -> Operation:
    segments, outputs, uses, rest = _ROWS[action]
    return Operation(
        "ecc",
        list(CURVES).index(curve) << ACTION_BITS | ACTIONS.index(action),
        f"{curve}_{action}",
        tuple(map(Segment, segments.split())),
        tuple(outputs.split()),
        tuple(Key(Kind[curve.upper()], use) for use in uses),
        **{"draws": bool(uses)} | rest,  # Work with a private key is randomised.
    )


OPERATIONS = {
    f"{curve}_{action}": _operation(curve, action) for curve in CURVES for action in ACTIONS
}
