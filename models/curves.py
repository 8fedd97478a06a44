"""The curves P-256, P-384 and P-521 (SP 800-186, 3.2.1), and points as bytes (SEC 1, 2.3)."""

from dataclasses import dataclass

Point = tuple[int, int] | None
"""Affine coordinates, or None for the point at infinity."""


class InvalidPoint(ValueError):
    """The bytes are not a finite point of the curve."""


class InvalidScalar(ValueError):
    """The scalar is out of range."""


@dataclass(frozen=True)
class Curve:
    """y^2 = x^3 - 3x + b modulo ``p``. It has ``n`` points, a prime number, and ``g`` is one."""

    name: str
    p: int
    n: int
    b: int
    g: tuple[int, int]

    @property
    def bits(self) -> int:
        return self.n.bit_length()

    @property
    def size(self) -> int:
        """The bytes in a coordinate or a scalar."""
        return (self.bits + 7) // 8

    def y_squared(self, x: int) -> int:
        return (x**3 - 3 * x + self.b) % self.p

    def contains(self, x: int, y: int) -> bool:
        """SP 800-186, D.1.1."""
        return 0 <= x < self.p and 0 <= y < self.p and y * y % self.p == self.y_squared(x)

    def negate(self, point: Point) -> Point:
        return point and (point[0], -point[1] % self.p)

    def add(self, point: Point, other: Point) -> Point:
        """SEC 1, 2.2.1."""
        if point is None or other is None:
            return point or other
        if point == self.negate(other):
            return None
        (x1, y1), (x2, y2) = point, other
        rise, run = (3 * x1 * x1 - 3, 2 * y1) if point == other else (y2 - y1, x2 - x1)
        slope = rise * pow(run, -1, self.p) % self.p
        x3 = (slope * slope - x1 - x2) % self.p
        return x3, (slope * (x1 - x3) - y1) % self.p

    def multiply(self, scalar: int, point: Point) -> Point:
        total: Point = None
        for bit in f"{scalar % self.n:b}":
            total = self.add(total, total)
            if bit == "1":
                total = self.add(total, point)
        return total

    def check_private_key(self, d: int) -> None:
        if not 0 < d < self.n:
            raise InvalidScalar(f"a private key of {self.name} lies between 1 and n - 1")

    def public_key(self, d: int) -> tuple[int, int]:
        self.check_private_key(d)
        point = self.multiply(d, self.g)
        assert point
        return point

    def encode(self, point: Point, *, compressed: bool = False) -> bytes:
        """SEC 1, 2.3.3."""
        if point is None:
            return b"\0"
        x, y = (coordinate.to_bytes(self.size) for coordinate in point)
        return bytes([2 + point[1] % 2]) + x if compressed else b"\4" + x + y

    def decode(self, encoded: bytes) -> tuple[int, int]:
        """SEC 1, 2.3.4, except that infinity is refused, since it is no public key."""
        prefix, rest = encoded[:1], encoded[1:]
        x = int.from_bytes(rest[: self.size])
        if prefix == b"\4" and len(rest) == 2 * self.size:
            y = int.from_bytes(rest[self.size :])
        elif prefix in (b"\2", b"\3") and len(rest) == self.size:
            root = pow(self.y_squared(x), (self.p + 1) // 4, self.p)  # Each p is 3 modulo 4.
            y = root if root % 2 == prefix[0] % 2 else self.p - root
        else:
            raise InvalidPoint(f"the prefix or the length is not that of a point of {self.name}")
        if not self.contains(x, y):
            raise InvalidPoint(f"the point is not on {self.name}")
        return x, y


P256 = Curve(
    "p256",
    p=2**256 - 2**224 + 2**192 + 2**96 - 1,
    n=0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    b=0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B,
    g=(
        0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
        0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
    ),
)
P384 = Curve(
    "p384",
    p=2**384 - 2**128 - 2**96 + 2**32 - 1,
    n=int(
        "FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF"
        "C7634D81F4372DDF581A0DB248B0A77AECEC196ACCC52973",
        16,
    ),
    b=int(
        "B3312FA7E23EE7E4988E056BE3F82D19181D9C6EFE814112"
        "0314088F5013875AC656398D8A2ED19D2A85C8EDD3EC2AEF",
        16,
    ),
    g=(
        int(
            "AA87CA22BE8B05378EB1C71EF320AD746E1D3B628BA79B98"
            "59F741E082542A385502F25DBF55296C3A545E3872760AB7",
            16,
        ),
        int(
            "3617DE4A96262C6F5D9E98BF9292DC29F8F41DBD289A147C"
            "E9DA3113B5F0B8C00A60B1CE1D7E819D7A431D7C90EA0E5F",
            16,
        ),
    ),
)
P521 = Curve(
    "p521",
    p=2**521 - 1,
    n=int(
        "1FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF"
        "A51868783BF2F966B7FCC0148F709A5D03BB5C9B8899C47AEBB6FB71E91386409",
        16,
    ),
    b=int(
        "51953EB9618E1C9A1F929A21A0B68540EEA2DA725B99B315F3B8B489918EF109E"
        "156193951EC7E937B1652C0BD3BB1BF073573DF883D2C34F1EF451FD46B503F00",
        16,
    ),
    g=(
        int(
            "C6858E06B70404E9CD9E3ECB662395B4429C648139053FB521F828AF606B4D3DB"
            "AA14B5E77EFE75928FE1DC127A2FFA8DE3348B3C1856A429BF97E7E31C2E5BD66",
            16,
        ),
        int(
            "11839296A789A3BC0045C8A5FB42C7D1BD998F54449579B446817AFBD17273E662"
            "C97EE72995EF42640C550B9013FAD0761353C7086A272C24088BE94769FD16650",
            16,
        ),
    ),
)

CURVES = {curve.name: curve for curve in (P256, P384, P521)}
