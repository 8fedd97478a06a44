"""The modes of AES (SP 800-38A to 800-38E). Authenticated modes give ciphertext + tag."""

from collections.abc import Sequence

from .aes import cipher, inv_cipher, key_expansion
from .common import InvalidTag, blocks, xor, zero_pad
from .ghash import ghash

GCM_TAG_LENGTHS = (4, 8, 12, 13, 14, 15, 16)
GCM_TEXT_LIMIT = 2**36 - 32
CCM_TAG_LENGTHS = (4, 6, 8, 10, 12, 14, 16)
CCM_NONCE_LENGTHS = range(7, 14)
CCM_LONG_AAD = 2**16 - 2**8
CMAC_TAG_LENGTHS = range(4, 17)
XTS_TEXT_LIMIT = 16 * 2**20


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def _whole_blocks(data: bytes) -> list[bytes]:
    _require(len(data) % 16 == 0, f"{len(data)} bytes are not whole blocks")
    return blocks(data)


def _one_block(iv: bytes) -> bytes:
    _require(len(iv) == 16, f"the IV has {len(iv)} bytes, not 16")
    return iv


def ecb_encrypt(key: bytes, plaintext: bytes) -> bytes:
    """SP 800-38A, 6.1."""
    w = key_expansion(key)
    return b"".join(cipher(w, p) for p in _whole_blocks(plaintext))


def ecb_decrypt(key: bytes, ciphertext: bytes) -> bytes:
    """SP 800-38A, 6.1."""
    w = key_expansion(key)
    return b"".join(inv_cipher(w, c) for c in _whole_blocks(ciphertext))


def cbc_encrypt(key: bytes, iv: bytes, plaintext: bytes) -> bytes:
    """SP 800-38A, 6.2."""
    w, c = key_expansion(key), [_one_block(iv)]
    for p in _whole_blocks(plaintext):
        c.append(cipher(w, xor(p, c[-1])))
    return b"".join(c[1:])


def cbc_decrypt(key: bytes, iv: bytes, ciphertext: bytes) -> bytes:
    """SP 800-38A, 6.2."""
    return xor(ecb_decrypt(key, ciphertext), _one_block(iv) + ciphertext)


def cfb_encrypt(key: bytes, iv: bytes, plaintext: bytes) -> bytes:
    """SP 800-38A, 6.3, with segments of 128 bits. The last may be short."""
    w, c = key_expansion(key), [_one_block(iv)]
    for p in blocks(plaintext):
        c.append(xor(p, cipher(w, c[-1])))
    return b"".join(c[1:])


def cfb_decrypt(key: bytes, iv: bytes, ciphertext: bytes) -> bytes:
    """SP 800-38A, 6.3."""
    return xor(ciphertext, ecb_encrypt(key, zero_pad(_one_block(iv) + ciphertext)))


def ofb(key: bytes, iv: bytes, text: bytes) -> bytes:
    """SP 800-38A, 6.4, in either direction."""
    return xor(text, cbc_encrypt(key, iv, bytes(len(zero_pad(text)))))


def _count(w: Sequence[bytes], first: bytes, text: bytes, bits: int) -> bytes:
    """XOR ``text`` with encrypted counter blocks, of which only the low ``bits`` count."""
    fixed, start = divmod(int.from_bytes(first), 2**bits)
    return b"".join(
        xor(block, cipher(w, (fixed << bits | (start + j) % 2**bits).to_bytes(16)))
        for j, block in enumerate(blocks(text))
    )


def ctr(key: bytes, iv: bytes, text: bytes) -> bytes:
    """SP 800-38A, 6.5, in either direction. The counter carries through all 128 bits."""
    return _count(key_expansion(key), _one_block(iv), text, 128)


def double(block: bytes) -> bytes:
    """Multiply a big-endian block by x in GF(2^128)."""
    shifted = int.from_bytes(block) << 1
    return (shifted ^ (2**128 + 0x87 if shifted >> 128 else 0)).to_bytes(16)


def cmac(key: bytes, message: bytes, length: int = 16) -> bytes:
    """SP 800-38B, 6.1 and 6.2."""
    _require(length in CMAC_TAG_LENGTHS, f"CMAC has no tag of {length} bytes")
    subkey = double(ecb_encrypt(key, bytes(16)))
    if not message or len(message) % 16:
        message, subkey = zero_pad(message + b"\x80"), double(subkey)
    return cbc_encrypt(key, bytes(16), message[:-16] + xor(message[-16:], subkey))[-16:][:length]


def _ccm_count(key: bytes, nonce: bytes, text: bytes) -> bytes:
    """CTR from Ctr_0 (SP 800-38C, A.3): the first block masks the tag."""
    _require(len(nonce) in CCM_NONCE_LENGTHS, f"CCM has no nonce of {len(nonce)} bytes")
    return ctr(key, zero_pad(bytes([14 - len(nonce)]) + nonce), text)


def ccm_encrypt(key: bytes, nonce: bytes, aad: bytes, plaintext: bytes, length: int = 16) -> bytes:
    """SP 800-38C, 6.1, with the formatting of A.2."""
    masked = _ccm_count(key, nonce, bytes(16) + plaintext)
    q = 15 - len(nonce)
    _require(length in CCM_TAG_LENGTHS, f"CCM has no tag of {length} bytes")
    _require(len(plaintext) < 256**q, f"the text is too long for a nonce of {len(nonce)} bytes")
    flags = bool(aad) << 6 | (length - 2) // 2 << 3 | q - 1
    b = bytes([flags]) + nonce + len(plaintext).to_bytes(q)
    if len(aad) >= CCM_LONG_AAD:
        b += b"\xff\xfe" + len(aad).to_bytes(4) + aad
    elif aad:
        b += len(aad).to_bytes(2) + aad
    t = cbc_encrypt(key, bytes(16), zero_pad(b) + zero_pad(plaintext))[-16:]
    return masked[16:] + xor(t, masked)[:length]


def ccm_decrypt(key: bytes, nonce: bytes, aad: bytes, sealed: bytes, length: int = 16) -> bytes:
    """SP 800-38C, 6.2."""
    plaintext = _ccm_count(key, nonce, bytes(16) + sealed[:-length])[16:]
    if ccm_encrypt(key, nonce, aad, plaintext, length) != sealed:
        raise InvalidTag
    return plaintext


def _ghash_pair(h: bytes, first: bytes, second: bytes) -> bytes:
    lengths = (8 * len(first)).to_bytes(8) + (8 * len(second)).to_bytes(8)
    return ghash(h, zero_pad(first) + zero_pad(second) + lengths)


def _gcm(key: bytes, iv: bytes, text: bytes, length: int) -> tuple[bytes, bytes, bytes]:
    """Return H, the mask of the tag and the other text (SP 800-38D, 7.1, steps 1 to 3)."""
    _require(len(iv) > 0, "the IV is empty")
    _require(length in GCM_TAG_LENGTHS, f"GCM has no tag of {length} bytes")
    w = key_expansion(key)
    h = cipher(w, bytes(16))
    j0 = iv + (1).to_bytes(4) if len(iv) == 12 else _ghash_pair(h, b"", iv)
    masked = _count(w, j0, bytes(16) + text, 32)
    return h, masked[:length], masked[16:]


def gcm_encrypt(key: bytes, iv: bytes, aad: bytes, plaintext: bytes, length: int = 16) -> bytes:
    """SP 800-38D, 7.1."""
    h, mask, ciphertext = _gcm(key, iv, plaintext, length)
    return ciphertext + xor(mask, _ghash_pair(h, aad, ciphertext))


def gcm_decrypt(key: bytes, iv: bytes, aad: bytes, sealed: bytes, length: int = 16) -> bytes:
    """SP 800-38D, 7.2."""
    ciphertext, tag = sealed[:-length], sealed[-length:]
    h, mask, plaintext = _gcm(key, iv, ciphertext, length)
    if tag != xor(mask, _ghash_pair(h, aad, ciphertext)):
        raise InvalidTag
    return plaintext


def _xts(key: bytes, tweak: bytes, text: bytes, decrypt: bool) -> bytes:
    """IEEE 1619, 5.3 and 5.4, as SP 800-38E adopts them."""
    _require(len(key) in (32, 64), f"an XTS key has 32 or 64 bytes, not {len(key)}")
    _require(16 <= len(text) <= XTS_TEXT_LIMIT, f"XTS cannot take {len(text)} bytes")
    key1, key2 = blocks(key, len(key) // 2)
    w, parts = key_expansion(key1), blocks(text)
    t = [ecb_encrypt(key2, _one_block(tweak))]
    while len(t) < len(parts):
        t.append(double(t[-1][::-1])[::-1])
    if decrypt and len(text) % 16:
        t[-2], t[-1] = t[-1], t[-2]

    def xex(block: bytes, mask: bytes) -> bytes:
        return xor((inv_cipher if decrypt else cipher)(w, xor(block, mask)), mask)

    out: list[bytes] = []
    for part, mask in zip(parts, t, strict=True):
        if len(part) == 16:
            out.append(xex(part, mask))
        else:  # Ciphertext stealing.
            stolen = out.pop()
            out += [xex(part + stolen[len(part) :], mask), stolen[: len(part)]]
    return b"".join(out)


def xts_encrypt(key: bytes, tweak: bytes, plaintext: bytes) -> bytes:
    """Encrypt one data unit. ``key`` is the data key, then the tweak key."""
    return _xts(key, tweak, plaintext, decrypt=False)


def xts_decrypt(key: bytes, tweak: bytes, ciphertext: bytes) -> bytes:
    """Decrypt one data unit."""
    return _xts(key, tweak, ciphertext, decrypt=True)
