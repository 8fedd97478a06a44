"""Curves and ML-KEM through the device, against ``cryptography``."""

import hashlib
import hmac
import random

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, mlkem, utils
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from ecies_oracle import open_ecies
from kyber_py.ml_kem import ML_KEM_512

from cryptotile.host import InvalidSignature, InvalidTag, KeyRefused, NotSupported, connect
from cryptotile.models.curves import CURVES

NAMED = {"p256": ec.SECP256R1(), "p384": ec.SECP384R1(), "p521": ec.SECP521R1()}
KEMS = {"mlkem768": mlkem.MLKEM768PrivateKey, "mlkem1024": mlkem.MLKEM1024PrivateKey}
SHA256, TEXT, SEED = ec.ECDSA(hashes.SHA256()), b"text" * 30, random.Random(0).randbytes(64)
PEER = ec.derive_private_key(12345, NAMED["p256"])


def sec1(key, form=PublicFormat.UncompressedPoint):
    return key.public_key().public_bytes(Encoding.X962, form)


def assert_derives_from(key, secret):
    """An ``hkdf`` key cannot be read, so see what its child signs."""
    child = HKDF(hashes.SHA256(), 32, None, b"").derive(secret)
    assert key.derive().mac("hmac-sha256", b"") == hmac.digest(child, b"", "sha256")


@pytest.mark.parametrize(
    ("curve", "hash"),
    [("p256", hashes.SHA3_512()), ("p384", hashes.SHA256()), ("p521", hashes.SHA512())],
)
def test_signatures_and_secrets_agree_with_cryptography(dev, curve, hash):
    key, peer, ecdsa = (
        dev.generate_key(curve),
        ec.derive_private_key(7, NAMED[curve]),
        ec.ECDSA(hash),
    )
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    key.public_key().verify(key.sign(TEXT, ecdsa), TEXT, ecdsa)
    compressed, signature = sec1(peer, PublicFormat.CompressedPoint), peer.sign(TEXT, ecdsa)
    dev.verify(compressed, signature, TEXT, ecdsa)
    with pytest.raises(InvalidSignature):
        dev.verify(peer.public_key(), signature, TEXT + b"!", ecdsa)
    assert key.exchange(ec.ECDH(), compressed) == peer.exchange(ec.ECDH(), key.public_key())
    assert dev.import_key(curve, peer).public_key() == peer.public_key()


def test_each_signature_of_a_digest_has_a_new_nonce_and_the_same_cycles(dev):
    digest, prehashed = hashlib.sha256(TEXT).digest(), ec.ECDSA(utils.Prehashed(hashes.SHA256()))
    key, signatures, cycles = dev.import_key("p256", PEER), set(), []
    for _ in range(4):
        signatures.add(signature := key.sign(digest, prehashed))
        cycles.append(dev.cycles)
        PEER.public_key().verify(signature, TEXT, SHA256)
    assert (len(signatures), len(set(cycles[1:]))) == (4, 1)


@pytest.mark.parametrize(
    "signature",
    [b"", b"\x30\x00", *(utils.encode_dss_signature(r, 1) for r in (0, CURVES["p256"].n, 2**300))],
)
def test_a_malformed_signature_is_invalid(dev, signature):
    with pytest.raises(InvalidSignature):
        dev.verify(PEER.public_key(), signature, TEXT, SHA256)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d, k: d.import_key("p256", bytes(32)), "private key is 0"),
        (lambda d, k: d.import_key("p256", CURVES["p256"].n.to_bytes(32)), "curve's order"),
        (lambda d, k: d.import_key("p256", bytes(31)), "p256 key must be 32 bytes"),
        (lambda d, k: d.import_key("p384", PEER), "on p256, not p384"),
        (lambda d, k: k.exchange(ec.ECDH(), sec1(PEER)[:-1] + b"\0"), "off the curve"),
        (lambda d, k: k.exchange(ec.ECDH(), b"\0"), "33 or 65 bytes"),
        (lambda d, k: d.verify(b"\4" + bytes(64), b"", TEXT, SHA256), "off the curve"),
        (
            lambda d, k: k.exchange(
                ec.ECDH(), ec.derive_private_key(1, ec.SECP256K1()).public_key()
            ),
            "secp256k1",
        ),
        (lambda d, k: k.sign(TEXT, ec.ECDSA(hashes.SHA256(), True)), "never deterministic"),
        (
            lambda d, k: k.sign(TEXT, ec.ECDSA(utils.Prehashed(hashes.SHA256()))),
            "digest must be 32",
        ),
        (lambda d, k: k.encrypt("ecb", bytes(16)), "kind aes, not p256"),
        (
            lambda d, k: d.generate_key("p256", uses="sign", derives="aes"),
            "use of p256 keys that derive",
        ),
        (lambda d, k: d.points("p256").multiply(-1, sec1(PEER)), "a scalar is"),
        (lambda d, k: d.import_key("mlkem512", SEED[:32]), "64 bytes"),
        (lambda d, k: d.import_key("mlkem512", SEED).decapsulate(bytes(767)), "768 bytes, not 767"),
        (lambda d, k: d.encapsulate("mlkem768", bytes(800)), "1184 bytes, not 800"),
        (lambda d, k: d.encapsulate("mlkem512", (3329).to_bytes(800, "little")), "coefficient"),
    ],
)
def test_bad_input_is_named_and_leaks_no_slot(dev, call, cause):
    with dev.import_key("p256", PEER) as key:
        with pytest.raises(ValueError, match=cause):
            call(dev, key)
        assert key.exchange(ec.ECDH(), sec1(PEER)) == PEER.exchange(ec.ECDH(), PEER.public_key())


def test_a_key_gives_secrets_to_the_caller_or_to_slots_but_not_both(dev):
    peer, plain, deriving = (
        sec1(PEER),
        dev.generate_key("p256"),
        dev.generate_key("p256", derives="hmac"),
    )
    kem = dev.generate_key("mlkem512", derives="hmac")
    for refused in (
        lambda: deriving.exchange(ec.ECDH(), peer),
        lambda: deriving.sign(TEXT, SHA256),
        lambda: plain.exchange_mqv(deriving, peer, peer),
        lambda: plain.agree(peer),
        lambda: dev.generate_key("p256", uses="sign").exchange(ec.ECDH(), peer),
        lambda: kem.decapsulate(bytes(768)),
        plain.private_numbers,
    ):
        with pytest.raises(KeyRefused):
            refused()
    assert_derives_from(deriving.agree(peer), PEER.exchange(ec.ECDH(), deriving.public_key()))


def test_both_parties_to_mqv_agree(dev):
    ours = [dev.generate_key("p256", derives="hmac") for _ in range(2)]
    theirs = [dev.generate_key("p256") for _ in range(2)]
    secret = theirs[0].exchange_mqv(theirs[1], *map(sec1, ours))
    assert_derives_from(ours[0].agree_mqv(ours[1], *map(sec1, theirs)), secret)


def test_arithmetic_on_points(dev):
    def g(n):
        return sec1(ec.derive_private_key(n, NAMED["p256"]))

    points = dev.points("P-256")
    assert points.add(g(2), g(3)) == points.multiply(5, g(1)) == points.check(g(5))
    assert points.double(g(7)) == points.multiply_two(2, g(1), 4, g(3)) == g(14)
    assert points.multiply(0, g(1)) == b"\0"


@pytest.mark.parametrize("text", [b"", TEXT])
def test_ecies(dev, text):
    message = dev.ecies_encrypt(PEER.public_key(), text, info=b"info")
    assert open_ecies(PEER, message, b"info") == text
    key = dev.import_key("p256", PEER, derives="aes")
    compressed = bytes([2 + message[64] % 2]) + message[1:33] + message[65:]
    assert dev.ecies_decrypt(key, compressed, info=b"info") == text
    for forged, info in ((message, b""), (message[:-1], b"info"), (b"", b"")):
        with pytest.raises(InvalidTag):
            dev.ecies_decrypt(key, forged, info=info)


@pytest.mark.parametrize("name", KEMS)
def test_mlkem_agrees_with_cryptography_both_ways(dev, name):
    key, peer = dev.generate_key(name), KEMS[name].from_seed_bytes(SEED)
    shared, ciphertext = key.public_key().encapsulate()
    assert key.decapsulate(ciphertext) == shared
    shared, ciphertext = dev.encapsulate(name, peer.public_key())
    assert peer.decapsulate(ciphertext) == shared
    imported, changed = dev.import_key(name, peer), ciphertext[::-1]
    assert imported.public_key() == peer.public_key()
    assert imported.decapsulate(changed) == peer.decapsulate(changed) != shared
    in_slot, ciphertext = dev.encapsulate(name, peer.public_key(), derives="hmac")
    assert_derives_from(in_slot, peer.decapsulate(ciphertext))


def test_mlkem512_between_jobs_of_sha3(dev):
    ek, _ = ML_KEM_512.key_derive(SEED)
    key, mac = dev.import_key("mlkem512", SEED, derives="hmac"), dev.import_key("hmac", SEED)
    assert key.public_key().public_bytes_raw() == ek
    for _ in range(2):
        shared, ciphertext = ML_KEM_512.encaps(ek)
        assert_derives_from(key.agree(ciphertext), shared)
        assert mac.mac("hmac-sha3_256", TEXT) == hmac.digest(SEED, TEXT, "sha3_256")


def test_what_the_profile_lacks_is_named():
    with connect("sim", profile="lite") as dev:
        for call, name in (
            (lambda: dev.generate_key("p384"), "p384"),
            (lambda: dev.import_key("p256", PEER), "p256"),
            (lambda: dev.verify(PEER.public_key(), b"", b"", SHA256), "p256"),
            (lambda: dev.encapsulate("mlkem512", bytes(800)), "mlkem512"),
        ):
            with pytest.raises(NotSupported, match=name):
                call()
