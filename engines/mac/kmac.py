"""cSHAKE and KMAC (SP 800-185) over the sponge."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Const, Mux

from ...models import kmac
from ..logic import gate, look_up, named, swap_bytes
from ..shape import Key, Kind, Operation, Segment, Use
from .composer import Composer
from .hmac import SHORTEST_TAG
from .scratch import Region

LENGTH_LIMIT = 2**21 - 1
"""The longest tag, whose length in bits takes three bytes."""


def operations(sponge: Operation) -> tuple[Operation, ...]:
    """Return cSHAKE, then KMAC and KMACXOF to sign and verify, given the inside of cSHAKE."""
    text, squeeze = sponge.segments
    strength, custom = sponge.name.rpartition("_")[2], Segment("custom")
    shared = {"engine": sponge.engine, "context_size": sponge.context_size}
    macs = (
        Operation(
            code=sponge.code + 2 + 4 * xof + 2 * verifies,
            name=f"kmac{'xof' * xof}{strength}_{'verify' if verifies else 'sign'}",
            segments=(custom, text) + (Segment("tag"),) * verifies,
            outputs=("tag",) * (not verifies),
            keys=(Key(Kind.KMAC, Use.VERIFY if verifies else Use.SIGN),),
            **shared,
        )
        for xof in (False, True)
        for verifies in (False, True)
    )
    return replace(sponge, segments=(Segment("function"), custom, text, squeeze)), *macs


def program(c: Composer, shake_code: Any) -> None:
    """Add the steps from ``cshake`` and ``kmac`` on. ``shake_code`` is SHAKE of the same rate."""
    m, command = c.m, c.job.command
    keyed = c.job.runs(lambda op: op.keys)

    def left_encode(value: Any) -> None:
        value = (Const(0, 16) | value)[:16]
        long = value[8:].any()
        c.literal(
            Mux(long, Cat(Const(2, 8), swap_bytes(value)), Cat(Const(1, 8), value[:8])), 2 + long
        )

    def encode_string(region: Region) -> None:
        left_encode(c.size(region) << 3)
        c.feed(region)

    c.label("kmac")
    c.check_length(SHORTEST_TAG, LENGTH_LIMIT)
    c.label("cshake")
    c.jump("sponge_resume", when=command.resume)
    c.jump("function", when=~keyed)
    c.store("key", Region.KEY)
    c.jump("custom")
    c.label("function")
    c.store("input", Region.KEY)
    c.label("custom")
    c.store("input", Region.STRING)

    is_shake = named(m, "is_shake", ~keyed & ((c.size(Region.KEY) | c.size(Region.STRING)) == 0))
    c.begin(code=Mux(is_shake, shake_code, c.code), length=command.length)  # 3.3
    c.jump("sponge_text", when=is_shake)
    left_encode(8 * c.block)
    name = kmac.encode_string(b"KMAC")
    c.literal(gate(keyed, int.from_bytes(name, "little")), gate(keyed, len(name)))
    c.jump("encode_custom", when=keyed)
    encode_string(Region.KEY)
    c.label("encode_custom")
    encode_string(Region.STRING)
    c.fill_block()
    c.jump("sponge_text", when=~keyed)
    left_encode(8 * c.block)  # 4.3
    encode_string(Region.KEY)
    c.fill_block()
    c.jump("sponge_text")

    squeezing = command.segment == 3
    c.label("sponge_resume")
    c.begin(length=command.length, resume=1, segment=squeezing)
    c.feed("input", ends=1)
    c.jump("squeeze", when=squeezing)
    c.label("sponge_text")
    c.feed("input", ends=~keyed)
    c.jump("squeeze", when=~keyed)

    xof = c.job.runs(lambda op: op.name.startswith("kmacxof"))
    bits = named(m, "bits", gate(~xof, Cat(Const(0, 3), command.length[:21])))
    digits = named(m, "digits", Mux(bits[16:].any(), 3, Mux(bits[8:].any(), 2, 1)))
    encodings = {n: Cat(swap_bytes(bits[: 8 * n]), Const(n, 8)) for n in (1, 2, 3)}
    c.literal(look_up(m, "right_encoded", digits, encodings, 32), digits + 1, ends=1)
    c.literal(0, 0, ends=1)  # The sponge's empty segment before its output.
    c.jump("deliver")
