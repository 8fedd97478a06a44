"""Agrees on an AES key with a peer by P-256 and ML-KEM-768 together. It never leaves the tile."""

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from cryptotile.host import connect

INFO = b"hybrid example"

with connect() as dev:
    curve_key, kem_key = (dev.generate_key(kind, derives="aes") for kind in ("p256", "mlkem768"))

    # The peer gets both public keys, and answers with a point and a ciphertext.
    peer = ec.generate_private_key(ec.SECP256R1())
    secret, ciphertext = kem_key.public_key().encapsulate()
    secret += peer.exchange(ec.ECDH(), curve_key.public_key())
    peers_key = AESGCM(HKDF(hashes.SHA256(), 32, None, INFO).derive(secret))

    both = kem_key.agree(ciphertext, joined=curve_key.agree(peer.public_key()))
    key, iv = both.derive(info=INFO), dev.random(12)
    print(peers_key.decrypt(iv, key.encrypt("gcm", b"safe from both", iv=iv), None).decode())
