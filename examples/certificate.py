"""Issues a self-signed X.509 certificate with a key that is made in the tile, and prints it."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from cryptotile.host import connect

name, now = x509.Name.from_rfc4514_string("CN=cryptotile example"), datetime.now(UTC)
with connect() as dev, dev.generate_key("p256", uses="sign") as key:
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(minutes=5))
        .not_valid_after(now + timedelta(days=30))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .sign(key, hashes.SHA256())
    )
print(certificate.public_bytes(serialization.Encoding.PEM).decode(), end="")
