"""ECIES on P-256, from ``cryptography``'s parts."""

import hmac

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.x963kdf import X963KDF


def open_ecies(private_key, message, info):
    point, text, tag = message[:65], message[65:-32], message[-32:]
    sender = ec.EllipticCurvePublicKey.from_encoded_point(private_key.curve, point)
    keys = X963KDF(hashes.SHA256(), 64, info).derive(private_key.exchange(ec.ECDH(), sender))
    assert hmac.digest(keys[32:], text, "sha256") == tag
    return Cipher(algorithms.AES(keys[:32]), modes.CTR(bytes(16))).decryptor().update(text)
