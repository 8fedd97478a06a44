"""Real work for each engine of a device, checked against ``cryptography``."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import cmac, hashes, hmac
from cryptography.hazmat.primitives.asymmetric import ec, mlkem
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESCCM, AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from .device import Device
from .errors import DeviceFault, NotSupported

SIZE = 8192
Task = tuple[str, Callable[[], bytes], bytes]
"""A name, the work on the device, and what must come of it."""


def _oracle(context: hashes.Hash | hmac.HMAC | cmac.CMAC, data: bytes) -> bytes:
    context.update(data)
    return context.finalize()


def _aes_tasks(device: Device, data: bytes) -> Iterator[Task]:
    secret, iv, tweak, aad = os.urandom(16), os.urandom(12), os.urandom(16), b"header"
    key, sealed = device.import_key("aes", secret), AESGCM(secret).encrypt(iv, data, aad)

    def forge() -> bytes:
        try:
            return key.decrypt("gcm", bytes([sealed[0] ^ 1]) + sealed[1:], iv=iv, aad=aad)
        except InvalidTag:
            return b""

    yield "AES-128-GCM encrypt", partial(key.encrypt, "gcm", data, iv=iv, aad=aad), sealed
    yield "AES-128-GCM decrypt", partial(key.decrypt, "gcm", sealed, iv=iv, aad=aad), data
    yield "AES-128-GCM refuse a forgery", forge, b""
    expected = AESCCM(secret).encrypt(iv, data, aad)
    yield "AES-128-CCM encrypt", partial(key.encrypt, "ccm", data, iv=iv, aad=aad), expected
    expected = _oracle(cmac.CMAC(algorithms.AES(secret)), data)
    yield "AES-128-CMAC", partial(key.mac, "cmac", data), expected
    pair = os.urandom(64)
    expected = Cipher(algorithms.AES(pair), modes.XTS(tweak)).encryptor().update(data)
    disk_key = device.import_key("aes-xts", pair)
    yield "AES-256-XTS encrypt", partial(disk_key.encrypt, "xts", data, iv=tweak), expected


def _hash_tasks(device: Device, data: bytes) -> Iterator[Task]:
    for algorithm in (hashes.SHA256(), hashes.SHA512(), hashes.SHA3_256(), hashes.SHAKE128(64)):
        work = partial(device.hash, algorithm.name, data, algorithm.digest_size)
        yield algorithm.name.upper(), work, _oracle(hashes.Hash(algorithm), data)
    secret = os.urandom(32)
    parent = device.import_key("hkdf", secret, derives="hmac")

    def sign() -> bytes:
        return parent.derive(info=b"demo").mac("hmac-sha256", data)

    derived = HKDF(hashes.SHA256(), 32, None, b"demo").derive(secret)
    expected = _oracle(hmac.HMAC(derived, hashes.SHA256()), data)
    yield "HMAC-SHA256 with a key from HKDF", sign, expected


def _random_tasks(device: Device) -> Iterator[Task]:
    """Nothing can say what random bytes should be, so these check what follows from them."""

    def values() -> bytes:
        return bytes(sorted(set(device.random(SIZE))))

    def round_trip() -> bytes:
        with device.generate_key("aes", 128) as key:
            return key.decrypt("gcm", key.encrypt("gcm", bytes(SIZE), iv=bytes(12)), iv=bytes(12))

    yield "Hash_DRBG gives every byte value", values, bytes(range(256))
    yield "AES-128-GCM with a key made inside", round_trip, bytes(SIZE)


def _public_key_tasks(device: Device) -> Iterator[Task]:
    peer, ecdsa = ec.generate_private_key(ec.SECP256R1()), ec.ECDSA(hashes.SHA256())
    ours, kem = ec.generate_private_key(ec.SECP256R1()), mlkem.MLKEM768PrivateKey.generate()
    shared, ciphertext = kem.public_key().encapsulate()

    def sign() -> bytes:
        key = device.generate_key("p256")
        key.public_key().verify(key.sign(shared, ecdsa), shared, ecdsa)
        return b""

    def verify() -> bytes:
        device.verify(peer.public_key(), peer.sign(shared, ecdsa), shared, ecdsa)
        return b""

    def exchange() -> bytes:
        return device.import_key("p256", ours).exchange(ec.ECDH(), peer.public_key())

    def encapsulate() -> bytes:
        secret, sent = device.encapsulate("mlkem768", kem.public_key())
        return bytes([kem.decapsulate(sent) == secret])

    def decapsulate() -> bytes:
        return device.import_key("mlkem768", kem).decapsulate(ciphertext)

    yield "P-256 sign with a key made inside", sign, b""
    yield "P-256 verify", verify, b""
    yield "P-256 ECDH", exchange, peer.exchange(ec.ECDH(), ours.public_key())
    yield "ML-KEM-768 encapsulate", encapsulate, b"\1"
    yield "ML-KEM-768 decapsulate", decapsulate, shared


def run(device: Device) -> Iterator[tuple[str, int, int]]:
    """Yield the name, any bytes of data, and the cycles of each task that the profile has."""
    data = os.urandom(SIZE)
    bulk = chain(_aes_tasks(device, data), _hash_tasks(device, data), _random_tasks(device))
    for size, tasks in ((SIZE, bulk), (0, _public_key_tasks(device))):
        for name, work, expected in tasks:
            with suppress(NotSupported):
                if work() != expected:
                    raise DeviceFault(f"{name}: the device and cryptography disagree")
                yield name, size, device.cycles
