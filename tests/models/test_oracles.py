"""The models against other implementations, where the vectors are thin."""

import pytest
from Crypto.Cipher import AES
from Crypto.Hash import KMAC128, KMAC256
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from hypothesis import given
from hypothesis import strategies as st
from strategies import sized

from cryptotile.models import aes_modes, kmac

keys = sized(st.sampled_from([16, 24, 32]))
texts = st.binary(max_size=200)


@given(keys, sized(16), texts)
def test_streams_with_a_short_last_block(key, iv, text):
    ctr = AES.new(key, AES.MODE_CTR, nonce=b"", initial_value=iv)
    assert aes_modes.ctr(key, iv, text) == ctr.encrypt(text)
    assert aes_modes.ofb(key, iv, text) == AES.new(key, AES.MODE_OFB, iv).encrypt(text)
    ciphertext = AES.new(key, AES.MODE_CFB, iv, segment_size=128).encrypt(text)
    assert aes_modes.cfb_encrypt(key, iv, text) == ciphertext
    assert aes_modes.cfb_decrypt(key, iv, ciphertext) == text


@given(keys, st.binary(min_size=1, max_size=200), texts, texts)
def test_gcm_with_any_iv(key, iv, aad, text):
    ciphertext, tag = AES.new(key, AES.MODE_GCM, nonce=iv).update(aad).encrypt_and_digest(text)
    assert aes_modes.gcm_encrypt(key, iv, aad, text) == ciphertext + tag


@pytest.mark.parametrize("size", [aes_modes.CCM_LONG_AAD - 1, aes_modes.CCM_LONG_AAD])
def test_ccm_with_long_aad(size):
    key, nonce, aad = bytes(range(16)), bytes(11), bytes(size)
    assert aes_modes.ccm_encrypt(key, nonce, aad, b"text") == AESCCM(key).encrypt(
        nonce, b"text", aad
    )


@given(st.binary(min_size=32, max_size=200), texts, st.integers(8, 300), texts)
def test_kmac(key, text, length, custom):
    for strength, oracle in ((128, KMAC128), (256, KMAC256)):
        expected = oracle.new(key=key, data=text, mac_len=length, custom=custom).digest()
        assert kmac.kmac(strength, key, text, length, custom) == expected
