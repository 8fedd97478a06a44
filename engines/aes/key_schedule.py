"""The AES key expansion (FIPS 197, 5.2), a word in each cycle."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..logic import fires, join, named, swap_bytes
from .round import sub_bytes, xtime


class CipherKey(data.Struct):
    """Eight bytes of a key of 128 + 64 * ``size`` bits, the first in bits 0 to 7."""

    data: unsigned(64)
    size: range(3)
    bank: unsigned(1)


class RoundKey(data.Struct):
    data: unsigned(128)
    index: unsigned(4)
    last: unsigned(1)
    bank: unsigned(1)


class KeySchedule(wiring.Component):
    """Expands each key on ``i`` into its round keys on ``o``, one every four cycles.

    ``busy`` is high from a key's first beat until its last round key has gone. ``rounds`` is that
    key's Nr. A reset followed by an idle cycle leaves nothing of the key.

    When ``relaxed`` it takes three cycles for each of those, and suits a clock twice as fast.
    """

    i: In(stream.Signature(CipherKey))
    o: Out(stream.Signature(RoundKey, always_ready=True))
    rounds: Out(4)
    busy: Out(1)

    def __init__(self, *, relaxed: bool = False) -> None:
        self._relaxed = relaxed
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        w = [Signal(32, name=f"w{age}") for age in range(8)]  # w[0] is the newest.
        index = Signal(range(60))
        place = Signal(3)  # index mod Nk
        size = Signal(2)
        expanding = Signal()
        second_word = Signal(32)
        rcon = Signal(8)

        word = Signal(32)
        turn = Signal(3 if self._relaxed else 1, init=1)
        m.d.sync += turn.eq(turn.rotate_left(1))
        step = named(m, "step", turn[0] & (expanding | index[0] | self.i.valid))
        if self._relaxed:
            substituted = Signal(32, reset_less=True)
            m.d.sync += substituted.eq(sub_bytes(m, w[0], enable=1))
        else:
            substituted = sub_bytes(m, word, enable=step | (index == 0))
        m.d.comb += [
            self.i.ready.eq(turn[0] & ~expanding & ~index[0]),
            self.o.p.data.eq(join(w[3::-1])),
            self.rounds.eq(10 + 2 * size),
            self.busy.eq((index != 0) | self.o.valid),
        ]

        oldest = named(m, "oldest", Array([w[3], w[5], w[7]])[size])
        with m.If(~expanding):
            with m.If(index[0]):
                m.d.comb += word.eq(second_word)
            with m.Elif(self.i.valid):
                m.d.comb += word.eq(swap_bytes(self.i.p.data[:32]))
        with m.Elif(place == 0):
            m.d.comb += word.eq(oldest ^ substituted.rotate_left(8) ^ rcon.shift_left(24))
            with m.If(turn[0]):
                m.d.sync += rcon.eq(xtime(m, rcon))
        with m.Elif(size[1] & (place == 4)):
            m.d.comb += word.eq(oldest ^ substituted)
        with m.Else():
            m.d.comb += word.eq(oldest ^ w[0])

        with m.If(fires(self.i)):
            m.d.sync += second_word.eq(swap_bytes(self.i.p.data[32:]))
            with m.If(index == 0):
                m.d.sync += [size.eq(Mux(self.i.p.size[1], 2, self.i.p.size)), rcon.eq(1)]
                m.d.sync += self.o.p.bank.eq(self.i.p.bank)

        complete = index[:2] == 3
        last = named(m, "last", complete & (index[2:] == self.rounds))
        m.d.sync += self.o.valid.eq(step & complete)
        with m.If(step):
            m.d.sync += [Cat(w).eq(Cat(word, *w)), index.eq(index + 1), place.eq(place + 1)]
            m.d.sync += [self.o.p.index.eq(index[2:]), self.o.p.last.eq(last)]
            with m.If(place == 3 + 2 * size):
                m.d.sync += [place.eq(0), expanding.eq(1)]
            with m.If(last):
                m.d.sync += [index.eq(0), place.eq(0), expanding.eq(0)]
        return m
