"""The light generator. It is never for keys, nonces or anything else that must not be guessed."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...models.xorshift import SHIFTS
from ..logic import named


class InsecureGenerator(wiring.Component):
    """In each cycle ``value`` becomes ``models.xorshift.step(value) ^ stir``. It starts from 1."""

    stir: In(32)
    value: Out(32, init=1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        x = named(m, "x", (self.value ^ self.value.shift_left(SHIFTS[0]))[:32])
        x = named(m, "x", x ^ x.shift_right(SHIFTS[1]))
        m.d.sync += self.value.eq(x ^ x.shift_left(SHIFTS[2]) ^ self.stir)
        return m
