"""The SHA-2 compression functions (FIPS 180-4, 6.2.2 and 6.4.2)."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...models.sha2 import Compression
from ..logic import join, named, words, xor_all


def _majority(a: Any, b: Any, c: Any) -> Any:
    return a & b | c & (a | b)


def _add(m: Module, *terms: Any, plus_one: bool = False) -> Any:
    """Add with one carry chain. Put the terms that arrive late at the end."""
    width, (total, carries, *rest) = len(terms[0]), terms
    for term in rest:
        total, carries = (
            named(m, "sum", total ^ carries ^ term),
            named(m, "carries", Cat(Const(plus_one, 1), _majority(total, carries, term))[:width]),
        )
        plus_one = False
    return named(m, "total", (total + carries)[:width])


class Compressor(wiring.Component):
    """Computes ``compression`` on each block of big-endian 64-bit words from ``i``.

    While ``idle``, ``shift`` moves the hash value up by 64 bits: out through ``head`` and in
    through ``tail``. That both loads and reads it.

    Latency: a block every ``cycles`` cycles, for any data; ``idle`` two cycles after the last.
    """

    i: stream.Interface
    shift: Signal
    head: Signal
    tail: Signal
    idle: Signal

    def __init__(self, compression: Compression, rounds_per_cycle: int) -> None:
        if rounds_per_cycle * compression.bits not in (32, 64):
            raise ValueError(f"SHA-2 cannot do {rounds_per_cycle} rounds in a cycle from 64 bits")
        self.compression, self.rounds_per_cycle = compression, rounds_per_cycle
        self.cycles = len(compression.k) // rounds_per_cycle + 1
        super().__init__(
            {
                "i": In(stream.Signature(64)),
                "shift": In(1),
                "tail": In(64),
                "head": Out(64),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, rounds = self.compression, self.rounds_per_cycle
        # Three stages: schedule W; add the terms of T1 that are known early; do the rounds.
        step, scheduling, w, k = self._schedule(m)
        preparing, rounding, final, ending = (Signal(name=f"stage{n}") for n in range(4))
        adding = Signal()  # The cycle without rounds, in which the block's result is added.
        m.d.sync += [preparing.eq(scheduling), rounding.eq(preparing)]
        m.d.sync += [final.eq(step == self.cycles - 2), ending.eq(final)]
        shifting, tail = Signal(), Signal(64)  # A cycle late, since it reaches every register.
        m.d.sync += [shifting.eq(self.shift), tail.eq(self.tail), adding.eq(ending | shifting)]
        settling = Signal()
        m.d.sync += settling.eq(ending)
        m.d.comb += self.idle.eq((step == 0) & ~ending & ~settling)

        hash_value = Signal(8 * spec.bits)
        working = [Signal(spec.bits, name=name) for name in "abcdefgh"]
        early = [Signal(spec.bits, name=f"early{n}") for n in range(rounds)]  # d + h + K + W

        a, b, c, d, e, f, g, h = working
        for ready_made in early:
            sum1 = named(m, "sum1", xor_all(e.rotate_right(n) for n in spec.sum1))
            sum0 = named(m, "sum0", xor_all(a.rotate_right(n) for n in spec.sum0))
            new_e = _add(m, ready_made, named(m, "ch", g ^ e & (f ^ g)), sum1)
            t2_less_d = _add(m, ~d, named(m, "maj", _majority(b, c, a)), sum0, plus_one=True)
            a, b, c, d, e, f, g, h = _add(m, new_e, t2_less_d), a, b, c, new_e, e, f, g
        rounded = (a, b, c, d, e, f, g, h)

        added = [_add(m, x, y) for x, y in zip(words(hash_value, spec.bits), working, strict=True)]
        following = [
            named(m, "following", Mux(rounding, new, Mux(adding, total, old)))
            for new, total, old in zip(rounded, added, working, strict=True)
        ]
        with m.If(preparing):
            for n, register in enumerate(early):
                m.d.sync += register.eq(_add(m, w[n], k[n], following[3 - n], following[7 - n]))

        m.d.comb += self.head.eq(Mux(shifting, hash_value[-128:-64], hash_value[-64:]))
        with m.If(shifting):  # With zeros here, the next addition copies the hash value.
            m.d.sync += [hash_value.eq(Cat(tail, hash_value)), Cat(working).eq(0)]
        with m.Else():
            m.d.sync += Cat(working).eq(Cat(following))
            with m.If(adding):
                m.d.sync += hash_value.eq(join(added))
        return m

    def _schedule(self, m: Module) -> tuple[Signal, Any, list[Any], list[Any]]:
        """Return the step, whether it advances, and a cycle later its words and constants."""
        spec, rounds, bits = self.compression, self.rounds_per_cycle, self.compression.bits
        step = Signal(range(self.cycles))
        w = [Signal(bits, name=f"w{n}") for n in range(16)]  # w[-1] is the newest.

        def sigma(x: Any, n: tuple[int, int, int]) -> Any:
            return named(m, "sigma", x.rotate_right(n[0]) ^ x.rotate_right(n[1]) ^ x >> n[2])

        reading = named(m, "reading", step < 16 // rounds)
        resting = step == self.cycles - 1
        scheduling = named(m, "scheduling", Mux(reading, self.i.valid, ~resting))
        given = words(self.i.payload, bits)
        if len(given) > rounds:
            given = [Mux(step[0], given[1], given[0])]
            m.d.comb += self.i.ready.eq(reading & step[0])
        else:
            m.d.comb += self.i.ready.eq(reading)

        new = []
        for t in range(rounds):
            terms = w[t - 16], w[t - 7], sigma(w[t - 15], spec.sigma0), sigma(w[t - 2], spec.sigma1)
            new.append(Mux(reading, given[t], _add(m, *terms)))
        with m.If(scheduling):
            m.d.sync += [Cat(w).eq(Cat(*w[rounds:], *new)), step.eq(step + 1)]
        with m.If(resting):
            m.d.sync += step.eq(0)

        rows = [spec.k[t : t + rounds] for t in range(0, len(spec.k), rounds)]
        packed = [sum(k << bits * n for n, k in enumerate(reversed(row))) for row in rows]
        style = {"rom_style": "block"} if rounds == 1 else {}  # Two rounds have no time for that.
        m.submodules.constants = constants = Memory(
            shape=rounds * bits, depth=self.cycles, init=packed, attrs=style
        )
        k = constants.read_port()
        m.d.comb += k.addr.eq(step)
        return step, scheduling, w[-rounds:], words(k.data, bits)
