"""HMAC (FIPS 198-1) and HKDF (RFC 5869) over any hash engine."""

from typing import Any

from amaranth import Signal

from ...models import hmac
from ..logic import forward, gate
from ..shape import CHILD, KEY_LIMIT, Key, Kind, Operation, Segment, Use
from .composer import Composer
from .packer import Packer
from .scratch import Region

SHORTEST_TAG = 4


def operations(plain: Operation) -> tuple[Operation, ...]:
    """Return signing, verification and derivation over the hash ``plain``."""

    def keyed(offset: int, name: str, kind: Kind, use: Use, **rest: Any) -> Operation:
        return Operation(plain.engine, plain.code + offset, name, keys=(Key(kind, use),), **rest)

    name, text, size = plain.name, plain.segments, plain.context_size
    sign = {"segments": text, "outputs": ("tag",), "context_size": size}
    verify = {"segments": (*text, Segment("tag")), "context_size": size}
    derive = {"segments": (Segment("salt"), Segment("info")), "makes": CHILD}
    return (
        keyed(8, f"hmac_{name}_sign", Kind.HMAC, Use.SIGN, **sign),
        keyed(16, f"hmac_{name}_verify", Kind.HMAC, Use.VERIFY, **verify),
        keyed(24, f"hkdf_{name}", Kind.HKDF, Use.DERIVE, **derive),
    )


def program(c: Composer, digest_size: Any) -> list[Any]:
    """Add the steps from ``hmac`` and ``hkdf`` on. HKDF loops through HMAC's steps.

    Return the assignments after which the steps from ``derived`` on send one digest as a key.
    """
    m, command = c.m, c.job.command
    counter = Signal(8)  # The block of HKDF's output, or 0 while it extracts.
    derives, wanted = Signal(), Signal(range(KEY_LIMIT + 1))

    with m.If(counter == 0):
        m.d.sync += wanted.eq(command.length)

    c.label("hkdf")
    c.check_length(1, KEY_LIMIT)
    c.store("input", Region.KEY)
    c.store("input", Region.STRING)
    c.act(derives.eq(1))
    c.jump("shorten")

    c.label("hmac")
    c.check_length(SHORTEST_TAG, digest_size)
    c.store("key", Region.KEY)
    c.label("shorten")
    c.jump("inner", when=c.size(Region.KEY) <= 8 * c.block)
    c.begin()
    c.feed(Region.KEY, ends=1)
    c.label("new_key")
    c.store("hash", Region.KEY)

    c.label("inner")
    c.begin(resume=command.resume)
    c.jump("restore", when=command.resume)
    c.feed(Region.KEY, pad=hmac.IPAD)
    c.jump("text", when=~derives)
    c.jump("expand", when=counter != 0)
    c.feed("key", ends=1)
    c.jump("outer")
    c.label("expand")
    c.jump("info", when=counter == 1)
    c.feed(Region.DIGEST)
    c.label("info")
    c.feed(Region.STRING)
    c.literal(counter, 1, ends=1)
    c.jump("outer")
    c.label("restore")
    c.feed("input", ends=1)
    c.label("text")
    c.feed("input", ends=1)

    c.label("outer")
    c.store("hash", Region.DIGEST)
    c.begin(length=gate(~derives | (counter != 0), wanted))
    c.feed(Region.KEY, pad=hmac.OPAD)
    c.feed(Region.DIGEST, ends=1)
    with c.step() as following:
        m.d.sync += counter.eq(counter + 1)
        with m.If(~derives):
            c.go("deliver")
        with m.Elif(counter == 0):
            c.go("new_key")
        with m.Else():
            c.go(following)
    c.label("derived")
    c.store("hash", Region.DIGEST)

    m.submodules.secret_packer = packer = Packer()
    secret, final = c.engine.secret, wanted == c.size(Region.DIGEST)
    m.d.comb += [*forward(packer.o, secret), secret.p.eq(gate(secret.valid, packer.o.p))]
    m.d.comb += [packer.i.p.eq(c.scratch.o.p), packer.i.p.last.eq(c.scratch.o.p.last & final)]
    with c.step():
        c.choose(Region.DIGEST)
        m.d.comb += packer.i.valid.eq(c.piece_valid)
        c.set(c.taken_elsewhere, packer.i.ready)
        with m.If(c.piece_done):
            m.d.sync += wanted.eq(wanted - digest_size)
            with m.If(final):
                c.go("finish")
            with m.Else():
                c.go("inner")
    return [counter.eq(1), wanted.eq(digest_size)]
