"""The noise source: Fibonacci and Galois ring oscillators, in LUTs that synthesis keeps."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Instance, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Out

CYCLES_PER_SAMPLE = 4
PAIRS = 4
CELL_NAME = "ring_gate"
"""It is in the name of each of their cells, and of no other."""


@dataclass(frozen=True)
class Gate:
    """The XOR of up to four other gates of its ring, by number."""

    inputs: tuple[int, ...]
    inverts: bool = True


def fibonacci(length: int, taps: tuple[int, ...]) -> list[Gate]:
    """Inverters in a chain. The first takes the XOR of the last and those at ``taps``."""
    gates, terms = [Gate((n - 1,)) for n in range(length)], [tap - 1 for tap in (*taps, length)]
    while len(terms) > 4:
        gates.append(Gate(tuple(terms[:4]), inverts=False))
        terms = [*terms[4:], len(gates) - 1]
    return [Gate(tuple(terms)), *gates[1:]]


def galois(length: int, taps: tuple[int, ...]) -> list[Gate]:
    """Inverters in a ring. The last is also XORed in after those at ``taps``."""
    return [Gate(((n - 1) % length,) + (length - 1,) * (n in taps)) for n in range(length)]


# Neither has a state in which it could rest, as the tests check.
RINGS = (
    fibonacci(15, (2, 4, 5, 6, 7, 14)),
    galois(31, (1, 3, 4, 5, 6, 8, 9, 10, 13, 15, 16, 17, 20, 21, 23, 27)),
) * PAIRS
GATES = sum(map(len, RINGS))


class RingNoise(wiring.Component):
    """Samples every ring, and gives their XOR on ``o``. It never waits for ``ready``."""

    o: Out(stream.Signature(1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        outputs = []
        for number, ring in enumerate(RINGS):
            nets = [Signal(name=f"ring{number}_{n}") for n in range(len(ring))]
            for n, gate in enumerate(ring):
                inputs = [*(nets[i] for i in gate.inputs), *[Const(0)] * 3]
                table = sum((row.bit_count() + gate.inverts) % 2 << row for row in range(16))
                pins = {f"i_{pin}": net for pin, net in zip("ABCD", inputs, strict=False)}
                m.submodules[f"{CELL_NAME}{number}_{n}"] = Instance(
                    "LUT4", a_keep=1, p_INIT=Const(table, 16), o_Z=nets[n], **pins
                )
            outputs.append(nets[0])

        # Two registers on each ring let a metastable one settle.
        caught, settled = Signal(len(outputs), reset_less=True), Signal(len(outputs))
        turn = Signal(range(CYCLES_PER_SAMPLE))
        m.d.sync += [caught.eq(Cat(outputs)), settled.eq(caught), turn.eq(turn + 1)]
        m.d.sync += [self.o.payload.eq(settled.xor()), self.o.valid.eq(turn.all())]
        return m
