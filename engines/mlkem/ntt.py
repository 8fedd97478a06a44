"""The number-theoretic transform of FIPS 203, and its inverse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...models.mlkem import ZETA, ZETAS, N, Q, bit_rev7
from ..logic import fires, gate, look_up, named, or_all, sweep, view
from .arithmetic import (
    BEATS,
    MULTIPLY_CYCLES,
    WIDTH,
    Coefficients,
    R,
    add,
    delayed,
    multiply,
    split,
    subtract,
)
from .memories import Store, table

_LAYERS, _PAIRS = 7, N // 2
_WRITE_DELAY = 3 + MULTIPLY_CYCLES
"""From reading a step's operands to writing its results. Half a layer may not be shorter."""


@dataclass(frozen=True)
class Transform:
    """The NTT or its inverse, times ``scale``."""

    inverse: bool
    scale: int = 1

    def twist(self, pair: int) -> int:
        return self.scale * (pow(128 * ZETA**pair, -1, Q) if self.inverse else 1) % Q


def _twiddle(inverse: bool, layer: int, butterfly: int) -> int:
    block = butterfly % 2**layer
    return pow(ZETA, -bit_rev7(block), Q) if inverse else ZETAS[2**layer + block]


class Ntt(wiring.Component):
    """Takes a polynomial in 64 beats of four coefficients below 3329, and gives its transform.

    ``transform`` is an index into ``transforms``: by default 0 for ``models.mlkem.ntt`` and 1 for
    ``inverse_ntt``. It and ``tag`` must not change within a polynomial, and come out with it.

    Latency: the first beat leaves ``latency`` cycles after the last came, for any data. The next
    polynomial can come in while that one leaves. ``i.ready`` never falls within a polynomial.
    Zeroise: one cycle drops all work. ``zeroised`` is then low until the memories are wiped.

    Even and odd coefficients go through the same steps, so the unit here is a pair. Every layer
    reads pairs j and j + 64 and writes 2j and 2j + 1, from one half of the memories to the other.
    The inverse uses the same butterflies: it is a cyclic transform in bit-reversed order, and then
    a product with a twist on the way out.
    """

    i: stream.Interface
    o: stream.Interface
    zeroise: Signal
    zeroised: Signal

    def __init__(
        self,
        butterflies: int = 8,
        *,
        transforms: Sequence[Transform] = (Transform(inverse=False), Transform(inverse=True)),
        tag_width: int = 0,
    ) -> None:
        self.latency = self.latency_with(butterflies)
        self._transforms = transforms
        self._columns = butterflies // 2  # The pairs in a row of each of the two banks.
        self._steps = _PAIRS // butterflies
        fields = {"coefficients": Coefficients, "transform": range(len(transforms))}
        beats = stream.Signature(data.StructLayout(fields | {"tag": tag_width}))
        super().__init__({"i": In(beats), "o": Out(beats), "zeroise": In(1), "zeroised": Out(1)})

    @staticmethod
    def latency_with(butterflies: int) -> int:
        if butterflies not in (2, 4, 8):
            raise ValueError(f"an NTT has 2, 4 or 8 butterflies, not {butterflies}")
        return 2 + _LAYERS * _PAIRS // butterflies + _WRITE_DELAY + 2 + MULTIPLY_CYCLES

    def elaborate(self, platform: Any) -> Any:
        m, leaving = Module(), Module()
        columns, steps = self._columns, self._steps
        wipe = sweep(m, 2 * steps)
        m.d.comb += self.zeroised.eq(~wipe[0])
        cells = [(bank, column) for bank in range(2) for column in range(columns)]
        stores = {c: Store(m, f"bank{c[0]}_{c[1]}", 2 * WIDTH, 2 * steps, wipe) for c in cells}

        loaded, computing, unloading = Signal(), Signal(), Signal()
        beat_in, beat_out = Signal(range(BEATS)), Signal(range(BEATS))
        step, layer = Signal(range(steps)), Signal(range(_LAYERS))
        waiting, current = (
            Signal(len(self.i.payload.as_value()) - Coefficients.size) for _ in "wc"
        )
        m.d.comb += self.o.payload.as_value()[Coefficients.size :].eq(gate(self.o.valid, current))
        transform = current[: len(self.i.p.transform)]
        directions = {n: each.inverse for n, each in enumerate(self._transforms)}
        inverse_in = look_up(m, "inverse_in", self.i.p.transform, directions, 1)
        inverse = look_up(m, "inverse", transform, directions, 1)

        m.d.comb += self.i.ready.eq(~loaded & self.zeroised)
        with m.If(fires(self.i)):
            m.d.sync += [beat_in.eq(beat_in + 1), loaded.eq(beat_in == BEATS - 1)]
            m.d.sync += waiting.eq(self.i.payload.as_value()[Coefficients.size :])
        swapped_in, places_in = self._places(m, beat_in, inverse_in)
        arriving = [
            delayed(m, gate(fires(self.i), pair))
            for pair in _swap(swapped_in, split(self.i.p.coefficients, 2 * WIDTH))
        ]
        places_in, storing = [delayed(m, p) for p in places_in], delayed(m, fires(self.i))

        occupied = Signal()  # The second half of the memories is needed.
        last_step = named(m, "last_step", computing & (layer == _LAYERS - 1) & step.all())
        with m.If(loaded & ~occupied):
            m.d.sync += [computing.eq(1), occupied.eq(1), current.eq(waiting)]
        with m.If(computing):
            m.d.sync += Cat(step, layer).eq(gate(~last_step, Cat(step, layer) + 1))
            m.d.sync += computing.eq(~last_step)
        with m.If(delayed(m, last_step, _WRITE_DELAY)):
            m.d.sync += [loaded.eq(0), unloading.eq(1)]

        advance = named(m, "advance", ~self.o.valid | self.o.ready)
        m.submodules.leaving = EnableInserter(advance)(leaving)
        swapped_out, places_out = self._places(m, beat_out, inverse)
        last_beat = named(m, "last_beat", unloading & (beat_out == BEATS - 1))
        with m.If(unloading & advance):
            m.d.sync += [beat_out.eq(beat_out + 1), unloading.eq(~last_beat)]
        with m.If(delayed(leaving, last_beat, 2 + MULTIPLY_CYCLES) & advance):
            m.d.sync += occupied.eq(0)

        rows = {}
        for cell in cells:
            working = Cat(step[1:], step[0] ^ cell[0], layer[0])
            address = Mux(computing, working, Cat(places_out[self._lane(*cell)].row, 1))
            rows[cell] = stores[cell].read(computing | unloading & advance, address)

        results = self._butterflies(m, rows, computing, step, layer, inverse)
        written = delayed(m, Cat(step, ~layer[0], computing), _WRITE_DELAY)
        address, writing = written[:-1], written[-1]
        halves = _swap(address[-2], [Cat(results[:columns]), Cat(results[columns:])])
        for bank, column in cells:
            lane = self._lane(bank, column)
            place = places_in[lane]
            stores[bank, column].write(
                writing | storing & (place.bank == bank) & (place.column == column),
                Mux(writing, address, place.row),
                halves[bank].word_select(column, 2 * WIDTH) | arriving[lane],
            )

        self._unload(leaving, rows, unloading, beat_out, transform, swapped_out, places_out)
        return ResetInserter(self.zeroise)(m)

    @staticmethod
    def _lane(bank: Any, column: Any) -> Any:
        """The two pairs of a beat lie in different lanes, in either order of storing."""
        return (bank ^ column) & 1

    def _places(self, m: Module, beat: Any, inverse: Any) -> tuple[Any, list[Any]]:
        """Return whether a beat's first pair is in lane 1, and the place of that in each lane."""
        layout = {"column": range(self._columns), "bank": 1, "row": range(self._steps)}
        places = [view(data.StructLayout(layout), name=f"place{n}") for n in range(4)]
        for number, place in enumerate(places[:2]):
            pair = Cat(Const(number, 1), beat)
            position = named(m, "position", Mux(inverse, pair[::-1], pair))
            m.d.comb += [
                place.eq(position),
                place.bank.eq(position[len(place.column)] ^ position[-1]),
            ]
        swapped = named(m, "swapped", self._lane(places[0].bank, places[0].column)[0])
        m.d.comb += [a.eq(b) for a, b in zip(places[2:], _swap(swapped, places[:2]), strict=True)]
        return swapped, places[2:]

    def _butterflies(
        self, m: Module, rows: dict[Any, Any], computing: Any, step: Any, layer: Any, inverse: Any
    ) -> list[Any]:
        """Return the pairs that a step writes, in order. They are zero between transforms."""
        columns = range(self._columns)
        twiddles = [
            [
                _twiddle(backward, n % _LAYERS, at * self._columns + column) * R % Q
                for column in columns
            ]
            for backward in (False, True)
            for n in range(2 ** len(layer))
            for at in range(self._steps)
        ]
        factors = split(table(m, twiddles, Cat(step, layer, inverse)))
        banks = [Cat(rows[bank, column] for column in columns) for bank in range(2)]
        valid = delayed(m, computing)
        low, high = (delayed(m, gate(valid, x)) for x in _swap(delayed(m, step[0]), banks))
        sums, differences = [], []
        for n, (a, b) in enumerate(
            zip(split(delayed(m, low, MULTIPLY_CYCLES)), split(high), strict=True)
        ):
            product = multiply(m, b, factors[n // 2])
            sums.append(add(m, a, product))
            differences.append(subtract(m, a, product))
        pairs = [Cat(side[2 * n : 2 * n + 2]) for n in columns for side in (sums, differences)]
        return split(delayed(m, Cat(pairs)), 2 * WIDTH)

    def _unload(
        self,
        m: Module,
        rows: dict[Any, Any],
        unloading: Any,
        beat: Any,
        transform: Any,
        swapped: Any,
        places: list[Any],
    ) -> None:
        twists = [
            [each.twist(2 * at + n) * R % Q for n in range(2)]
            for each in self._transforms
            for at in range(BEATS)
        ]
        factors = split(table(m, twists, Cat(beat, transform)))
        lanes: list[list[Any]] = [[], []]
        for (bank, column), row in rows.items():
            place = places[self._lane(bank, column)]
            wanted = delayed(m, unloading & (place.bank == bank) & (place.column == column))
            lanes[self._lane(bank, column)].append(gate(wanted, row))
        pairs = _swap(delayed(m, swapped), [named(m, "lane", or_all(lane)) for lane in lanes])
        coefficients = enumerate(split(delayed(m, Cat(pairs))))
        m.d.comb += [
            self.o.p.coefficients.eq(Cat(multiply(m, a, factors[n // 2]) for n, a in coefficients)),
            self.o.valid.eq(delayed(m, unloading, 2 + MULTIPLY_CYCLES)),
        ]


def _swap(when: Any, two: Sequence[Any]) -> list[Any]:
    return [Mux(when, two[1], two[0]), Mux(when, two[0], two[1])]
