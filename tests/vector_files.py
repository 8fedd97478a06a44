"""The published vector files for the algorithms that are implemented."""

from itertools import chain
from pathlib import Path

import cryptography_vectors
import pytest

PACKAGE = Path(cryptography_vectors.__file__).parent
SHARED = Path(__file__).parents[2] / "shared/vectors"

_IN_PACKAGE = [
    *(f"ciphers/AES/{mode}/*.rsp" for mode in ("ECB", "CBC", "OFB", "GCM", "CCM", "XTS/*")),
    "ciphers/AES/CFB/CFB128*.rsp",
    "ciphers/AES/CTR/*.txt",
    "CMAC/*aes*.txt",
    "HMAC/rfc-4231*.txt",
    "KDF/rfc-5869-HKDF-SHA256.txt",
    "KDF/hkdf-generated.txt",
    *(f"hashes/{family}/*.rsp" for family in ("SHA2", "SHA3", "SHAKE")),
]
_IN_SHARED = [
    *(f"acvp/{stem}*.xz" for stem in ("ACVP-AES", "CMAC", "HKDF", "HMAC", "KMAC", "cSHAKE")),
    *(f"acvp/{stem}*.xz" for stem in ("KAS-KC", "KDA-HKDF", "KDF-KMAC", "hashDRBG")),
    *(f"cavp/{stem}*.xz" for stem in ("CMAC", "HMAC", "Hash_DRBG")),
]


def _found(root, patterns):
    if not root.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{root} is absent"))]
    groups = [sorted(root.glob(pattern)) for pattern in patterns]
    assert all(groups), "a pattern matches no file"
    return [pytest.param(path, id=str(path.relative_to(root))) for path in chain(*groups)]


PUBLIC_KEY_FILES = _found(
    PACKAGE / "asymmetric",
    ["ECDSA/FIPS_186-?/*.rsp", "ECDSA/FIPS_186-?/SigGen.txt", "ECDH/*.fax", "MLKEM/*.rsp"],
) + _found(SHARED, ["acvp/DetECDSA*", "acvp/ML-KEM*", "cavp/KAS_ECC*", "examples/KS_ECC_MQV*"])
FILES = _found(PACKAGE, _IN_PACKAGE) + _found(SHARED, _IN_SHARED)
