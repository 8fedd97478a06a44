"""ECIES (SEC 1, 5.1) with the X9.63 KDF on SHA-256, AES-256-CTR and HMAC-SHA-256.

A message is the sender's fresh point, the ciphertext and the tag. Its secrets go from slot to slot.
"""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any

from cryptography.exceptions import InvalidSignature, InvalidTag

from ..engines.mac import STRING_LIMIT
from ..models.curves import CURVES
from .algorithms import OPERATIONS
from .arguments import as_bytes, check_size
from .curves import CurveKey, point_of
from .keys import Key
from .kinds import describe
from .session import Session

_TAG_SIZE = 32
_COUNTER = bytes(16)  # Each key serves one message.


@contextmanager
def _keys(session: Session, key: CurveKey, point: Any, info: Any) -> Generator[list[Key]]:
    """Yield the keys for the cipher and the MAC."""
    check_size("info", len(info := as_bytes("info", info)), range(STRING_LIMIT + 1))
    with ExitStack() as stack:
        keys, secret = list[Key](), stack.enter_context(key.agree(point))
        for name, kind in (("cipher", "aes"), ("mac", "hmac")):
            _, slot = session.run(OPERATIONS[f"ecies_{name}_key"], [info], [secret.slot])
            assert slot
            keys.append(stack.enter_context(Key(session, kind, slot)))
        yield keys


def encrypt(session: Session, public_key: Any, data: Any, info: Any) -> bytes:
    curve, point = point_of(public_key)
    with (
        session.call(),
        CurveKey(session, describe(curve.name, derives="aes"), None) as fresh,
        _keys(session, fresh, point, info) as (cipher, mac),
    ):
        text = cipher.encrypt("ctr", data, iv=_COUNTER)
        return point_of(fresh.public_key())[1] + text + mac.mac("hmac-sha256", text)


def decrypt(session: Session, key: Any, message: Any, info: Any) -> bytes:
    if not isinstance(key, CurveKey):
        raise ValueError(f"ECIES needs a curve key of this device, not {key!r}")
    message = as_bytes("the message", message)
    start = 1 + CURVES[key.kind].size * (1 + (message[:1] == b"\4"))
    if len(message) < start + _TAG_SIZE:
        raise InvalidTag(f"{len(message)} bytes cannot hold a point and a tag")
    text, tag = message[start:-_TAG_SIZE], message[-_TAG_SIZE:]
    with session.call(), _keys(session, key, message[:start], info) as (cipher, mac):
        try:
            mac.verify_mac("hmac-sha256", text, tag)
        except InvalidSignature as error:
            raise InvalidTag(str(error)) from None
        return cipher.decrypt("ctr", text, iv=_COUNTER)
