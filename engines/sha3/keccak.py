"""Keccak-f[1600], a round in each cycle."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...models import sha3
from ..logic import fires, gate, look_up, named, xor_all


def keccak_round(m: Module, a: list[Any], constant: Any) -> list[Any]:
    c = [named(m, "c", xor_all(a[x::5])) for x in range(5)]
    d = [named(m, "d", c[x - 1] ^ c[(x + 1) % 5].rotate_left(1)) for x in range(5)]
    b = [named(m, "b", a[i] ^ d[i % 5]).rotate_left(sha3.RHO[i]) for i in sha3.PI]
    out = [lane ^ ~b[first] & b[second] for lane, (first, second) in zip(b, sha3.CHI, strict=True)]
    return [out[0] ^ constant, *out[1:]]


class Keccak(wiring.Component):
    """Each transfer on ``i`` sets ``state`` to ``models.sha3.keccak_f1600(state)`` XOR the payload.
    The first after a reset or ``zeroise`` only loads it. So to permute, send the state, then zeros.

    ``state`` is right while ``settled``: from two cycles after a transfer, until the next is
    offered or announced. Raise ``announce`` while a block is still gathered, to start the rounds.

    Latency: a transfer every ``CYCLES`` cycles, for any data.
    """

    CYCLES = sha3.ROUNDS

    i: In(stream.Signature(1600))
    announce: In(1)
    state: Out(1600)
    settled: Out(1)
    zeroise: In(1)

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        lanes = [Signal(64, name=f"lane{n}") for n in range(25)]
        # The block joins in the last round, where it is the fourth input of chi's LUT. That needs
        # a register that is zero in all other rounds, but saves a multiplexer on every bit.
        joining = [Signal(64, name=f"joining{n}") for n in range(25)]
        last, loaded, closing = sha3.ROUNDS - 1, Signal(), Signal()
        number = Signal(range(sha3.ROUNDS), init=last)
        constant = Signal(64)  # Zero at first, so that a round leaves the empty state empty.

        started = (number != 0) | self.announce | self.i.valid
        running = named(m, "running", closing | started & (number != last))
        following = named(m, "following", gate(~closing, number + 1)[:5])
        rounded = keccak_round(m, lanes, constant)
        m.d.comb += [
            self.i.ready.eq((number >= last - 1) & ~closing),
            self.state.eq(Cat(lanes)),
            self.settled.eq(((number == 0) | ~loaded) & ~closing),
        ]
        m.d.sync += closing.eq(fires(self.i))
        for n, register in enumerate(joining):
            m.d.sync += register.eq(gate(fires(self.i), self.i.payload.word_select(n, 64)))
        with m.If(running):
            m.d.sync += [x.eq(y ^ z) for x, y, z in zip(lanes, rounded, joining, strict=True)]
            m.d.sync += [number.eq(following), loaded.eq(1)]
            m.d.sync += constant.eq(look_up(m, "rc", following, dict(enumerate(sha3.RC)), 64))
        return ResetInserter(self.zeroise)(m)
