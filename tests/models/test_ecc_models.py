"""The elliptic-curve models against published vectors and ``cryptography``."""

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from ecc_reference import model, scalars
from ecc_vectors import EXTENTS, FILES, assert_passes
from hypothesis import given, settings
from hypothesis import strategies as st

from cryptotile.models.curves import CURVES, InvalidPoint

ORACLES = {"p256": ec.SECP256R1(), "p384": ec.SECP384R1(), "p521": ec.SECP521R1()}


@pytest.mark.parametrize("every", EXTENTS)
@pytest.mark.parametrize("path", FILES)
def test_published_vectors(path, every):
    assert_passes(model, path, every)


@pytest.mark.parametrize("name", CURVES)
@settings(max_examples=10)
@given(data=st.data())
def test_encodings_are_those_of_cryptography(name, data):
    curve, d = CURVES[name], data.draw(scalars(CURVES[name]))
    point, theirs = curve.public_key(d), ec.derive_private_key(d, ORACLES[name]).public_key()
    for form in (PublicFormat.CompressedPoint, PublicFormat.UncompressedPoint):
        encoded = theirs.public_bytes(Encoding.X962, form)
        assert curve.encode(point, compressed=form is PublicFormat.CompressedPoint) == encoded
        assert curve.decode(encoded) == point


@pytest.mark.parametrize("name", CURVES)
def test_only_points_of_the_curve_decompress(name):
    curve = CURVES[name]
    for x in range(12):
        encoded = b"\2" + x.to_bytes(curve.size)
        try:
            theirs = ec.EllipticCurvePublicKey.from_encoded_point(ORACLES[name], encoded)
        except ValueError:
            with pytest.raises(InvalidPoint):
                curve.decode(encoded)
        else:
            assert curve.decode(encoded) == (x, theirs.public_numbers().y)
