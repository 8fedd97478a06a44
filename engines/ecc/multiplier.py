"""Montgomery multiplication, with the reduction shaped to each prime."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, unsigned
from amaranth.lib import data

from ..logic import gate, named, view
from .adders import add_terms, add_words, delayed, times
from .fields import LIMB, WORD, Field, Fields
from .instructions import OPERAND_BITS


class _Step(data.Struct):
    """What to do with the partial product that it travels beside."""

    first: unsigned(1)
    phase: unsigned(3)
    """One-hot, or zero for nothing."""
    delivers: unsigned(2)
    """The sum is this word of a result."""
    target: unsigned(OPERAND_BITS)


class Multiplier(Elaboratable):
    """Gives ``a * b / R`` modulo p, below 2p, for ``a`` and ``b`` below p.

    ``start`` may come when it is ``ready``, with ``target``; ``a`` and ``b`` follow a cycle later.
    Each cycle multiplies a word of ``a`` by a digit of ``b``. Word n of the result is on ``word``
    while bit n of ``leaving.delivers`` is high, and ``due[k]`` is high k + 2 cycles before that.
    """

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self.start, self.ready, self.target = Signal(), Signal(), Signal(OPERAND_BITS)
        self.a, self.b = Signal(fields.width), Signal(fields.width)
        self.word, self.leaving, self.due = Signal(WORD), view(_Step), Signal(2)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step, a, digit = self._feed(m)
        summing, finishing = view(_Step), view(_Step)
        m.d.sync += [summing.eq(step), finishing.eq(summing), self.leaving.eq(finishing)]
        m.d.comb += self.due.eq(Cat(summing.delivers.any(), step.delivers.any()))
        self._accumulate(m, self.leaving, self._product(m, a, digit))
        return m

    def _feed(self, m: Module) -> tuple[Any, Any, Any]:
        fields = self._fields
        most = max(field.interval for field in fields.all)
        wait, left = Signal(range(most)), Signal(range(most + 1))
        loading, target, step = Signal(), Signal.like(self.target), view(_Step)
        a, b = Signal(fields.width), Signal(fields.width)

        m.d.sync += [loading.eq(self.start), self.ready.eq(wait <= 1)]
        with m.If(self.start):
            m.d.sync += [target.eq(self.target), self.ready.eq(0)]
            m.d.sync += wait.eq(fields.choose(m, lambda f: f.interval - 1, len(wait)))
        with m.Elif(wait != 0):
            m.d.sync += wait.eq(wait - 1)

        # A narrow result leaves while the next product begins, so its target lags by a cycle.
        current = Signal.like(target)
        digit_ends = fields.choose(m, lambda f: step.phase[f.phases - 1], 1)
        m.d.sync += [step.first.eq(loading), step.target.eq(current)]
        m.d.sync += step.delivers.eq(Mux(fields.wide, Cat(left == 3, left == 2), left == 1))
        with m.If(loading):
            m.d.sync += [a.eq(self.a), b.eq(self.b), current.eq(target), step.phase.eq(1)]
            m.d.sync += left.eq(fields.choose(m, lambda f: f.interval, len(left)))
        with m.Elif(left != 0):
            m.d.sync += left.eq(left - 1)
            m.d.sync += step.phase.eq(gate(left != 1, Mux(digit_ends, 1, step.phase << 1)))
            with m.If(fields.wide & ~step.phase[2]):
                m.d.sync += a.eq(a.rotate_right(WORD))
            with m.If(digit_ends):
                m.d.sync += b.eq(b >> fields.digit)
        return step, a[:WORD], b[: fields.digit]

    def _product(self, m: Module, a: Any, digit: Any) -> Any:
        """Return ``a * digit`` three cycles later."""
        lanes = []
        for shift in range(0, len(digit), LIMB):
            rows = []
            for start in (0, LIMB):  # The products of every other limb do not overlap.
                limbs = (a[low : low + LIMB] for low in range(start, WORD, 2 * LIMB))
                row = Cat(limb * digit[shift : shift + LIMB] for limb in limbs)
                rows.append((delayed(m, "row", row), shift + start))
            lane, _ = add_terms(m, rows)
            lanes.append((lane[: WORD + LIMB], shift))
        pairs = []
        for first in range(0, len(lanes), 2):
            pair, shift = add_terms(m, lanes[first : first + 2])
            pairs.append((delayed(m, "pair", pair[: WORD + 2 * LIMB]), shift))
        return delayed(m, "product", add_terms(m, pairs)[0][: WORD + len(digit)])

    def _accumulate(self, m: Module, step: Any, product: Any) -> None:
        """For each digit, add q * p so that the total's low digit is zero, and drop that digit.

        What remains waits as ``kept + folded``, to be summed along with the next product. No carry
        runs beyond a word in one cycle: it waits too, and is added to the product's ``top`` later.
        """
        size, is_wide = self._fields.digit, self._fields.wide
        kept, folded = Signal(WORD), Signal(WORD)
        carry_narrow, carry_kept, carry_total, carry_high = (Signal(name="carry") for _ in range(4))
        whole = Cat(kept[:-size], kept[-size:] + carry_narrow)[:WORD]
        carried, [kept_overflows] = add_words(m, named(m, "whole", whole), folded, carry_kept)
        total, [overflows] = add_words(m, gate(~step.first, carried), product[:WORD], carry_total)
        top = product[WORD:]
        m.d.comb += self.word.eq(carried)

        low, high = Signal(WORD), Signal(WORD + size)
        in_low_word = step.phase[0] & is_wide
        m.d.sync += [
            carry_narrow.eq(step.phase[0] & ~is_wide & overflows),
            carry_kept.eq(in_low_word & ~step.first & kept_overflows),
            carry_total.eq(in_low_word & overflows),
        ]
        with m.If(in_low_word):
            m.d.sync += low.eq(total)
        with m.If(step.phase[1]):
            m.d.sync += [high.eq(Cat(total, top)), carry_high.eq(overflows)]
        high = named(m, "high_word", Cat(high[:WORD], high[WORD:] + carry_high))

        def narrow(field: Field) -> Any:
            fold = times(m, total[:size], field.curve.p + 1 >> size, WORD)  # p is -1 in a digit.
            return Cat(total[size:], top, fold)

        def wide(field: Field) -> Any:
            p_high, p_low = divmod(field.curve.p + 1, 2**WORD)
            used = field.curve.bits - WORD + size + 1
            q = times(m, low[:size], -pow(field.curve.p, -1, 2**size) % 2**size, size)
            high_fold = times(m, q, p_high, used)
            if field.phases == 3:
                q, high_fold = delayed(m, "q", q), delayed(m, "high_fold", high_fold)
            zeros = (p_high & -p_high).bit_length() - 1
            upper = Signal(WORD + size)
            m.d.comb += upper.eq(add_terms(m, [(high[:used], 0), (high_fold[zeros:], zeros)])[0])
            for_high = Cat(gate(~step.first, upper[size:]), top)
            if field.phases == 2:
                for_low = Cat(low[size:], total[:size], Const(0, WORD))
            else:
                low_fold = times(m, q, p_low, WORD + size, plus=low[:size])
                for_low = Cat(low[size:], upper[:size], low_fold[size:])
            return Mux(step.phase[0], for_high, for_low)

        following = {field: (wide if field.wide else narrow)(field) for field in self._fields.all}
        chosen = self._fields.choose(m, following.__getitem__, 2 * WORD)
        with m.If(step.phase.any()):
            m.d.sync += Cat(kept, folded).eq(chosen)
