"""ML-KEM: keys whose seed stays in the vault, and encapsulation."""

from dataclasses import dataclass
from typing import Any

from cryptography.hazmat.primitives.asymmetric import mlkem as theirs

from ..models.mlkem import PARAMETERS, SECRET_SIZE
from .algorithms import OPERATIONS, find
from .arguments import as_bytes, check_size
from .jobs import Data
from .keys import Key
from .kinds import Description
from .private_keys import PrivateKey
from .session import Session


@dataclass(frozen=True)
class MlKem512PublicKey:
    """``cryptography`` has a class for each of the other sets."""

    _raw: bytes

    def public_bytes_raw(self) -> bytes:
        return self._raw


_PUBLIC_KEYS = {
    "mlkem512": MlKem512PublicKey,
    "mlkem768": theirs.MLKEM768PublicKey.from_public_bytes,
    "mlkem1024": theirs.MLKEM1024PublicKey.from_public_bytes,
}
_PRIVATE_KEYS = {"mlkem768": theirs.MLKEM768PrivateKey, "mlkem1024": theirs.MLKEM1024PrivateKey}


def seed_of(secret: Any, kind: str) -> Data:
    if kind in _PRIVATE_KEYS and isinstance(secret, _PRIVATE_KEYS[kind]):
        return secret.private_bytes_raw()
    return as_bytes(f"the seed of an {kind} key", secret)


class KemKey(PrivateKey):
    def public_key(self) -> Any:
        return _PUBLIC_KEYS[self.kind](self._public)

    def _checked(self, ciphertext: Any) -> list[Data]:
        given, size = as_bytes("the ciphertext", ciphertext), PARAMETERS[self.kind].ciphertext_size
        check_size(f"an {self.kind} ciphertext", len(given), [size])
        return [given]

    def decapsulate(self, ciphertext: Any) -> bytes:
        """Return the shared secret. A changed ciphertext gives another one, and no error."""
        return self._do("decapsulate", self._checked(ciphertext))[0]

    def agree(self, ciphertext: Any, joined: Key | None = None) -> Key:
        """The same, into an ``hkdf`` key. The bytes of the ``joined`` one follow the secret."""
        if joined is None:
            return self._agree("agree", self._checked(ciphertext))
        if getattr(joined, "kind", None) != "hkdf":
            raise ValueError(f"joined must be an hkdf key, not {joined!r}")
        return self._agree("agree_joined", self._checked(ciphertext), joined)


def encapsulate(
    session: Session, kind: str, public_key: Any, into: Description | None
) -> tuple[Any, bytes]:
    """Return the shared secret, as bytes or as the key ``into``, and the ciphertext."""
    name, parameters = find("set of ML-KEM", kind, PARAMETERS)
    raw = public_key.public_bytes_raw() if hasattr(public_key, "public_bytes_raw") else public_key
    check_size(
        f"an {name} public key", len(ek := as_bytes("the public key", raw)), [parameters.ek_size]
    )
    if into is None:
        output, _ = session.run(OPERATIONS[f"{name}_encapsulate"], [ek])
        return output[-SECRET_SIZE:], output[:-SECRET_SIZE]
    operation = OPERATIONS[f"{name}_encapsulate_key"]
    ciphertext, slot = session.run(operation, [ek], length=SECRET_SIZE, chosen=into.record)
    assert slot
    return Key(session, into.kind, slot, into.derives), ciphertext
