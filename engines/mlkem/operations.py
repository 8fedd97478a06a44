"""The table of ML-KEM's operations. They take codes that SHA-3's table leaves free."""

from ...models.mlkem import PARAMETERS, SECRET_SIZE
from ..shape import CHOSEN, KEY_LIMIT, Key, Kind, Operation, Segment, Use

JOINED_LIMIT = KEY_LIMIT - SECRET_SIZE
"""The most bytes in the second key of ``agree_joined``."""
_FIRST_CODE, _FIRST_EXPANDED_CODE = 42, 28
_NOTHING, _EK, _CIPHERTEXT = (Segment("nothing"),), (Segment("ek"),), (Segment("ciphertext"),)


def _operations(number: int, name: str) -> list[Operation]:
    kind, derived = Kind[name.upper()], Key(Kind.HKDF, Use.DERIVE)
    rows = {
        "generate": (_NOTHING, ("ek",), (), CHOSEN, True),
        "public": (_NOTHING, ("ek",), (Key(kind, Use(0)),)),
        "encapsulate": (_EK, ("ciphertext", "secret"), (), None, True),
        "encapsulate_key": (_EK, ("ciphertext",), (), CHOSEN, True),
        "decapsulate": (_CIPHERTEXT, ("secret",), (Key(kind, Use.DECRYPT),)),
        "agree": (_CIPHERTEXT, (), (Key(kind, Use.DERIVE),), derived),
        "agree_joined": (_CIPHERTEXT, (), (Key(kind, Use.DERIVE), derived), derived),
    }
    return [
        Operation("sha3", code, f"{name}_{action}", *row)
        for code, (action, row) in enumerate(rows.items(), _FIRST_CODE + number * len(rows))
    ]


OPERATIONS = {op.name: op for row in enumerate(PARAMETERS) for op in _operations(*row)}
EXPANDED_OPERATIONS = {
    op.name: op
    for code, name in enumerate(PARAMETERS, _FIRST_EXPANDED_CODE)
    for segments in [(Segment("dk"), *_CIPHERTEXT)]
    for op in [Operation("sha3", code, f"{name}_decapsulate_expanded", segments, ("secret",))]
}
"""They take a whole decapsulation key as data, so no tile has them."""


def set_of(op: Operation) -> str:
    return op.name.partition("_")[0]


def action_of(op: Operation) -> str:
    return op.name.partition("_")[2]
