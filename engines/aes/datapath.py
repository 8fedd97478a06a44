"""The one datapath of all AES modes. A mode is a sequence of its steps."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, unsigned
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from ..ghash import Ghash
from ..logic import byte_mask, fires, gate, named, or_all, swap_bytes, view, xor_all
from ..shape import Beat
from .cipher import AesCipher


class Source(enum.Flag, shape=7):
    """Operands. A step XORs those that it names."""

    BLOCK = 1
    COUNTER = 2
    STATE = 4
    """The chaining value, or the state of GHASH. For ``x`` only."""
    PAD = 8
    """A spare block: in ``x`` its first ``split`` bytes, in ``y`` all."""
    PAD_REST = 16
    """The other bytes of the spare block. For ``x`` only."""
    LENGTHS = 32
    """For ``y`` only."""


class Counter(enum.Enum, shape=3):
    """What the counter takes next."""

    HOLD = 0
    X = 1
    BLOCK = 2
    INCREMENT = 3
    INCREMENT_32 = 4
    DOUBLE = 5
    DOUBLE_TWEAK = 6


class Term(enum.Flag, shape=3):
    """What a step has at its end. It XORs those that it names."""

    Y = 1
    E = 2
    """What the cipher made of ``x``."""
    STATE = 4
    """In the result, the state after this step. In the new state, the old one times H."""


class To(enum.Enum, shape=3):
    """Where a step's result goes."""

    NOWHERE = 0
    OUTPUT = 1
    CONTEXT = 2
    VERDICT = 3
    """Any bit that is set makes a mismatch."""
    PAD = 4
    SUBKEY = 5


class Ending(data.Struct):
    """The half of a step that waits for the cipher. Steps end in order."""

    cipher: unsigned(1)
    update: unsigned(1)
    state: Term
    result: Term
    to: To
    count: range(17)
    last: unsigned(1)
    pause: unsigned(1)


class Step(data.Struct):
    x: Source
    y: Source
    split: range(17)
    keep: range(5)
    """So many low bytes of the counter stay out of ``x``."""
    extra: unsigned(128)
    """More bits for ``x``: flags, padding and lengths."""
    decrypt: unsigned(1)
    bank: unsigned(1)
    counter: Counter
    empty: unsigned(1)
    """Nothing happens but that the result, of no bytes, is sent."""
    queued: unsigned(1)
    """Low for a step that only changes the counter."""
    ending: Ending


class _Waiting(data.Struct):
    valid: unsigned(1)
    y: unsigned(128)
    ending: Ending


def _double(block: Any) -> Any:
    return (block.shift_left(1) ^ gate(block[-1], Const(0x87)))[:128]


class Datapath(wiring.Component):
    """Takes a step in each cycle in which its operands are ready. Blocks are big-endian.

    A step that needs the cipher's last output takes it as it leaves the last round, so chained
    modes run at Nr cycles a block.
    """

    step: stream.Interface
    o: stream.Interface
    save: stream.Interface
    block: Signal
    lengths: Signal
    counter: Signal
    mismatch: Signal
    idle: Signal
    clear: Signal

    def __init__(self, cipher: AesCipher, ghash: Ghash | None) -> None:
        self._cipher, self._ghash = cipher, ghash
        super().__init__(
            {
                "step": In(stream.Signature(Step)),
                "block": In(128),
                "lengths": In(128),
                "o": Out(stream.Signature(Beat)),
                "save": Out(stream.Signature(Beat)),
                "counter": Out(128),
                "mismatch": Out(1),
                "idle": Out(1),
                "clear": In(1),  # Between jobs.
            }
        )
        self._state = Signal(128, name="state")
        self._pad = Signal(128, name="pad")
        self._pad_full = Signal(name="pad_full")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cipher = self._cipher
        queue = [view(_Waiting, name=f"queue{n}") for n in range(cipher.lanes + 1)]
        head, current = queue[-1], view(_Waiting)
        encrypted = Signal(128)

        head_leaves = head.valid & ~current.valid & (~head.ending.cipher | cipher.o.valid)
        head_leaves = named(m, "head_leaves", head_leaves)
        m.d.comb += cipher.o.ready.eq(head.valid & head.ending.cipher & ~current.valid)
        with m.If(head_leaves):
            m.d.sync += [current.eq(head), encrypted.eq(cipher.o.payload)]

        # Entries ripple towards the head, so the queue needs no multiplexer.
        entering, room = view(_Waiting), head_leaves
        for entry, behind in reversed(list(zip(queue, [entering, *queue], strict=False))):
            room = named(m, "room", room | ~entry.valid)
            with m.If(room):
                m.d.sync += entry.valid.eq(behind.valid)
                with m.If(behind.valid):
                    m.d.sync += entry.eq(behind)

        updated = self._end_step(m, current, encrypted)
        forwarding = head_leaves & head.ending.cipher & head.ending.update
        self._start_step(m, entering, room, updated, forwarding)

        m.d.comb += self.idle.eq(~or_all(entry.valid for entry in [*queue, current]))
        with m.If(self.clear):
            m.d.sync += [self.mismatch.eq(0), self._pad_full.eq(0)]
        return m

    def _start_step(self, m: Module, entry: Any, room: Any, updated: Any, forwarding: Any) -> None:
        cipher, step, counter = self._cipher, self.step.p, self.counter

        def x_has(source: Source) -> Any:
            return (step.x & source).as_value().any()

        def y_has(source: Source) -> Any:
            return (step.y & source).as_value().any()

        updates = Signal(range(cipher.lanes + 3))  # Steps under way that will change the state.
        m.d.sync += updates.eq(updates + (entry.valid & entry.ending.update) - updated)
        settled = named(m, "settled", updates == 0)

        head_bytes = named(m, "head_bytes", swap_bytes(byte_mask(step.split, 16)))
        pad_bytes = gate(x_has(Source.PAD), head_bytes) | gate(x_has(Source.PAD_REST), ~head_bytes)
        counter_bytes = ~Cat(byte_mask(step.keep, 4), Const(0, 96))
        x_terms = [
            gate(x_has(Source.BLOCK), self.block),
            gate(x_has(Source.COUNTER), counter & counter_bytes),
            gate(x_has(Source.STATE) & settled, self._state),
            self._pad & pad_bytes,
            step.extra,
        ]
        y_terms = [
            gate(y_has(Source.BLOCK), self.block),
            gate(y_has(Source.COUNTER), counter),
            gate(y_has(Source.PAD), self._pad),
            gate(y_has(Source.LENGTHS), self.lengths),
        ]
        x = named(m, "x", xor_all(x_terms))

        uses_pad = x_has(Source.PAD | Source.PAD_REST) | y_has(Source.PAD)
        uses_pad = named(m, "uses_pad", uses_pad & ~step.empty)
        state_ready = ~x_has(Source.STATE) | settled | (updates == 1) & forwarding
        ready = named(m, "operands_ready", room & state_ready & (~uses_pad | self._pad_full))
        m.d.comb += [
            cipher.i.valid.eq(self.step.valid & entry.ending.cipher & ready),
            cipher.i.p.data.eq(x ^ gate(x_has(Source.STATE) & ~settled, cipher.o.payload)),
            cipher.i.p.decrypt.eq(step.decrypt),
            cipher.i.p.bank.eq(step.bank),
            self.step.ready.eq(ready & (~entry.ending.cipher | cipher.i.ready)),
            entry.valid.eq(fires(self.step) & step.queued),
            entry.y.eq(xor_all(y_terms)),
            entry.ending.eq(step.ending),
            entry.ending.cipher.eq(step.ending.cipher & ~step.empty),
            entry.ending.update.eq(step.ending.update & ~step.empty),
        ]

        incremented = named(m, "incremented", counter + 1)
        with m.If(fires(self.step) & ~step.empty):
            # The stolen half of the pad is still to be sent.
            with m.If(uses_pad & ~x_has(Source.PAD_REST)):
                m.d.sync += self._pad_full.eq(0)
            with m.Switch(step.counter):
                with m.Case(Counter.X):
                    m.d.sync += counter.eq(x)
                with m.Case(Counter.BLOCK):
                    m.d.sync += counter.eq(self.block)
                with m.Case(Counter.INCREMENT):
                    m.d.sync += counter.eq(incremented)
                with m.Case(Counter.INCREMENT_32):
                    m.d.sync += counter[:32].eq(incremented)
                with m.Case(Counter.DOUBLE):
                    m.d.sync += counter.eq(_double(counter))
                with m.Case(Counter.DOUBLE_TWEAK):
                    m.d.sync += counter.eq(swap_bytes(_double(swap_bytes(counter))))

    def _end_step(self, m: Module, current: Any, encrypted: Signal) -> Any:
        """Update the state and send the result. Return a strobe for the update."""
        ending = current.ending

        def has(terms: Any, term: Term) -> Any:
            return (terms & term).as_value().any()

        # GHASH must see zeros after a short block. A chaining value is always whole.
        multiply = named(m, "multiply", has(ending.state, Term.STATE))
        kept = swap_bytes(byte_mask(Mux(multiply, ending.count, 16), 16))
        absorbed = gate(has(ending.state, Term.Y), current.y)
        absorbed ^= gate(has(ending.state, Term.E), encrypted & kept)

        updating = named(m, "updating", current.valid & ending.update)
        if ghash := self._ghash:
            m.d.comb += [
                ghash.i.valid.eq(updating),
                ghash.i.p.data.eq(absorbed),
                ghash.i.p.first.eq(~multiply),
                self._state.eq(ghash.state),
            ]
            updated = named(m, "updated", fires(ghash.i))
        else:
            updated = updating
            with m.If(updated):
                m.d.sync += self._state.eq(absorbed)

        second = Signal()

        def half(block: Any) -> Any:
            return Mux(second, block[:64], block[64:])

        terms = {Term.Y: current.y, Term.E: encrypted, Term.STATE: self._state}
        word = xor_all(gate(has(ending.result, term), half(block)) for term, block in terms.items())
        word = named(m, "word", word)
        final = named(m, "final", second | (ending.count <= 8))
        count = named(m, "count", Mux(second, ending.count - 8, Mux(final, ending.count, 8))[:4])
        masked = named(m, "masked", swap_bytes(word) & byte_mask(count))

        waits = ending.update & has(ending.result, Term.STATE)
        sending = named(m, "sending", current.valid & (ending.to != To.NOWHERE) & ~waits)
        taken = Signal(init=1)
        for port, to in ((self.o, To.OUTPUT), (self.save, To.CONTEXT)):
            with m.If(sending & (ending.to == to)):
                m.d.comb += [port.valid.eq(1), port.p.data.eq(masked), taken.eq(port.ready)]
            m.d.comb += [
                port.p.count.eq(count),
                port.p.last.eq(final & ending.last),
                port.p.pause.eq(final & ending.pause),
            ]
        with m.If(sending & (ending.to == To.VERDICT) & masked.any()):
            m.d.sync += self.mismatch.eq(1)
        with m.If(sending & (ending.to == To.PAD)):
            m.d.comb += taken.eq(~self._pad_full | self.clear)
            with m.If(~self._pad_full):
                m.d.sync += self._pad.word_select(~second, 64).eq(word)
                m.d.sync += self._pad_full.eq(second & ~self.clear)
        if ghash:
            with m.If(sending & (ending.to == To.SUBKEY)):
                m.d.sync += ghash.h.word_select(~second, 64).eq(word)

        sent = named(m, "sent", sending & taken & final)
        with m.If(sending & taken):
            m.d.sync += second.eq(~final)
        with m.If(updated):
            m.d.sync += ending.update.eq(0)
        with m.If(sent):
            m.d.sync += ending.to.eq(To.NOWHERE)
        with m.If(current.valid & (updated | ~ending.update) & (sent | (ending.to == To.NOWHERE))):
            m.d.sync += current.valid.eq(0)
        return updated
