"""Each curve and each set of ML-KEM as one C constant."""

from collections.abc import Collection, Iterator

from ...models import mlkem
from ...models.curves import CURVES

TYPE = """struct cryptotile_family {
    uint32_t kind, private_size, public_size, secret_size, ciphertext_size;
    const struct cryptotile_operation *generate, *public_key, *exchange, *agree;
    const struct cryptotile_operation *sign, *verify, *encapsulate; /* NULL where it has none. */
};"""

_CURVE = "generate public exchange agree sign verify -"
_KEM = "generate public decapsulate agree - - encapsulate"
_FAMILIES = {
    **{name: (c.size, 1 + 2 * c.size, c.size, 0, _CURVE) for name, c in CURVES.items()},
    **{
        name: (mlkem.SEED_SIZE, p.ek_size, mlkem.SECRET_SIZE, p.ciphertext_size, _KEM)
        for name, p in mlkem.PARAMETERS.items()
    },
}


def constants(operations: Collection[str]) -> Iterator[str]:
    """Yield those that the tile has ``operations`` for."""
    for name, (*sizes, actions) in _FAMILIES.items():
        if f"{name}_generate" in operations:
            rows = ("0" if a == "-" else f"CRYPTOTILE_{name}_{a}".upper() for a in actions.split())
            fields = ", ".join([f"CRYPTOTILE_KIND_{name.upper()}", *map(str, sizes), *rows])
            yield (
                f"static const struct cryptotile_family CRYPTOTILE_{name.upper()}[1] "
                f"__attribute__((unused)) = {{{{{fields}}}}};"
            )
