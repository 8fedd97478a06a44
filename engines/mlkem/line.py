"""The line: unpack a polynomial, multiply it, add to it, and store, transform or pack it."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal
from amaranth.lib import stream

from ...models.mlkem import GAMMAS, Q
from ..logic import fires, forward, gate, named
from .arithmetic import (
    BEATS,
    MULTIPLY_CYCLES,
    REDUCE_CYCLES,
    WIDTH,
    Coefficients,
    R,
    add,
    delayed,
    multiply,
    reduce,
    split,
)
from .instructions import OPERANDS, TRANSFORMS, WORK_ROWS, Destination, Pass
from .memories import Store, table
from .ntt import Ntt
from .packer import Packer
from .unpacker import Unpacker

_ONE = R | R << 2 * WIDTH
"""The operand that leaves a polynomial as it is."""


class Line(Elaboratable):
    """Runs each ``Pass`` straight after the last. Nothing after the unpacker can stall, so a pass
    starts only when its operand has begun to arrive and the NTT has room for its result.

    Packed words wait in an outbox that holds a whole ciphertext. ``wipe`` is as for ``Store``.
    """

    def __init__(
        self, butterflies: int, unpacked: set[int], packed: set[int], wipe: tuple[Any, Any]
    ) -> None:
        self.instruction: Any = stream.Signature(Pass).create()
        self.outbox: Any = stream.Signature(64).create()
        self.unpacker: Any = Unpacker(unpacked)
        self._packer: Any = Packer(packed)
        self._ntt = Ntt(butterflies, transforms=list(TRANSFORMS.values()), tag_width=3)
        self._wipe = wipe

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.unpacker = unpacker = self.unpacker
        m.submodules.ntt = ntt = self._ntt
        m.submodules.packer = packer = self._packer
        operands = Store(m, "operands", Coefficients.size, 2 * WORK_ROWS, self._wipe)
        sums = Store(m, "sums", Coefficients.size, WORK_ROWS, self._wipe)

        pending, claimed, beat = Signal(2 * OPERANDS), Signal(), Signal(range(BEATS))
        route, operand_transform = self.instruction.p.route, list(TRANSFORMS).index("operand")
        transforms = route.destination == Destination.NTT
        blocked = route.multiplies & pending.bit_select(route.operand, 1)
        blocked |= transforms & (claimed | ~ntt.i.ready)
        m.d.comb += [
            *forward(self.instruction, unpacker.instruction, named(m, "allowed", ~blocked)),
            unpacker.instruction.p.eq(self.instruction.p),
        ]

        is_operand = ntt.o.p.transform == operand_transform
        arriving = named(m, "arriving", ntt.o.valid & is_operand)
        operands.write(arriving, Cat(beat, ntt.o.p.tag), ntt.o.p.coefficients)
        m.d.sync += beat.eq(beat + arriving)
        m.d.comb += [
            ntt.o.ready.eq(is_operand | unpacker.transformed.ready),
            unpacker.transformed.valid.eq(ntt.o.valid & ~is_operand),
            unpacker.transformed.payload.eq(ntt.o.p.coefficients),
        ]
        loading = named(m, "loading", fires(self.instruction) & transforms)
        awaited = gate(loading & (route.detail[:2] == operand_transform), 1 << route.detail[2:])
        m.d.sync += pending.eq(pending & ~gate(arriving, 1 << ntt.o.p.tag) | awaited)
        m.d.sync += claimed.eq(loading | claimed & ntt.i.ready)

        product, parcel = self._multiply(m, operands)
        rows = split(sums.read(parcel.valid, Cat(parcel.beat, parcel.route.accumulator)))
        parcel = delayed(m, parcel)
        addend = delayed(m, gate(parcel.valid & parcel.route.adds, Cat(rows)))
        total = delayed(m, Cat(add(m, a, b) for a, b in zip(product, split(addend), strict=True)))
        parcel = delayed(m, parcel, 2)

        def goes_to(destination: Destination) -> Any:
            return parcel.valid & (parcel.route.destination == destination)

        sums.write(
            goes_to(Destination.ACCUMULATOR), Cat(parcel.beat, parcel.route.accumulator), total
        )
        m.d.comb += [
            ntt.i.valid.eq(goes_to(Destination.NTT)),
            ntt.i.payload.eq(Cat(total, parcel.route.detail)),
            packer.coefficients.eq(total),
            packer.bits.eq(gate(goes_to(Destination.OUTBOX), parcel.route.detail)),
        ]
        self._queue(m)
        return m

    def _multiply(self, m: Module, operands: Store) -> tuple[list[Any], Any]:
        """FIPS 203, Algorithm 12. Return the product, and its parcel two cycles before it."""
        parcel, a = self.unpacker.parcel, delayed(m, self.unpacker.coefficients, 2)
        gammas = [[gamma * R % Q for gamma in GAMMAS[2 * n : 2 * n + 2]] for n in range(BEATS)]
        twisted = [
            multiply(m, a1, gamma)
            for a1, gamma in zip(split(a)[1::2], split(table(m, gammas, parcel.beat)), strict=True)
        ]
        a, parcel = split(delayed(m, a, MULTIPLY_CYCLES)), delayed(m, parcel, MULTIPLY_CYCLES)
        needed = named(m, "needed", parcel.valid & parcel.route.multiplies)
        row = operands.read(needed, Cat(parcel.beat, parcel.route.operand))
        b = split(delayed(m, Mux(delayed(m, needed), row, _ONE)))

        def dot(x0: Any, y0: Any, x1: Any, y1: Any) -> Any:
            return reduce(m, delayed(m, delayed(m, x0 * y0) + delayed(m, x1 * y1)))

        product = []
        for (a0, a1), (b0, b1), a1_gamma in zip(
            (a[:2], a[2:]), (b[:2], b[2:]), twisted, strict=True
        ):
            product += dot(a0, b0, a1_gamma, b1), dot(a0, b1, a1, b0)
        return product, delayed(m, parcel, 2 + REDUCE_CYCLES)

    def _queue(self, m: Module) -> None:
        words, packer, outbox = (
            Store(m, "outbox", 64, WORK_ROWS, self._wipe),
            self._packer,
            self.outbox,
        )
        head, tail = Signal(range(WORK_ROWS)), Signal(range(WORK_ROWS))
        words.write(packer.valid, tail, packer.word)
        free = ~outbox.valid | outbox.ready
        fetching = named(m, "fetching", free & (head != tail))
        m.d.comb += outbox.payload.eq(words.read(fetching, head))
        m.d.sync += [tail.eq(tail + packer.valid), head.eq(head + fetching)]
        m.d.sync += outbox.valid.eq(fetching | ~free)
