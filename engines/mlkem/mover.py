"""Moves words among the engine's ports, its memory, the hasher and the line, and checks lengths."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal
from amaranth.lib import stream

from ..buffers import halved, registered
from ..job import JobControl, KeyReader
from ..logic import fires, forward, gate, named, or_all, view, xor_all
from ..shape import Beat, Engine, Status
from .hasher import SEED_WORDS
from .instructions import WORK_ROWS, Access, Move, Sink, Source
from .memories import Store


class Mover(Elaboratable):
    """Runs each ``Move``, a word in each cycle.

    It reports a ``fault`` for a cycle. Once the job has ``failed`` it reads zeros for input and
    keys, and lets nothing more out, so the program runs to its end and leaves every unit idle.
    """

    def __init__(
        self, engine: Engine, job: JobControl, hasher: Any, line: Any, wipe: tuple[Any, Any]
    ) -> None:
        self._engine, self._job, self._hasher, self._line = engine, job, hasher, line
        self._wipe = wipe
        self.instruction: Any = stream.Signature(Move).create()
        self.failed, self.fault = Signal(), Signal(Status)
        self.idle, self.seeding, self.release = Signal(), Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine, hasher, line, text = self._engine, self._hasher, self._line, self._job.i
        move, address = view(Move), Signal(range(2 * WORK_ROWS))
        left, unfetched = Signal(8), Signal(8)
        taking, last = Signal(), Signal()  # Words are still to be taken; and just one.
        beat, beat_valid, shown = view(Beat), Signal(), Signal()
        key_open, differs = Signal(), Signal()

        def source_is(*sources: Source) -> Any:
            return named(m, "source_is", or_all(move.source == source for source in sources))

        def sink_is(*sinks: Sink) -> Any:
            return named(m, "sink_is", or_all(move.sink == sink for sink in sinks))

        m.d.comb += [
            self.instruction.ready.eq(~taking & ~beat_valid),
            self.seeding.eq(~self.instruction.ready & sink_is(Sink.RHO, Sink.SIGMA)),
        ]

        leaving = stream.Signature(Beat.as_shape().size + 1).create()
        m.d.comb += [
            hasher.words.valid.eq(beat_valid & sink_is(Sink.HASH)),
            hasher.words.p.data.eq(beat.data),
            hasher.words.p.last.eq(beat.last),
            line.unpacker.moved.valid.eq(beat_valid & sink_is(Sink.LINE)),
            line.unpacker.moved.payload.eq(beat.data),
            leaving.valid.eq(beat_valid & sink_is(Sink.OUTPUT, Sink.SECRET) & shown),
            leaving.payload.eq(Cat(beat, move.sink == Sink.SECRET)),
        ]
        m.d.comb += self.idle.eq(self.instruction.ready & ~key_open & ~self._send(m, leaving))
        sinks = hasher.words, line.unpacker.moved, leaving
        free = named(m, "free", ~or_all(port.valid & ~port.ready for port in sinks))
        given = named(m, "given", beat_valid & free)
        nonzero = named(m, "nonzero", beat_valid & beat.data.any())
        with m.If(nonzero & sink_is(Sink.COMPARE)):
            m.d.sync += differs.eq(1)

        seeds = Store(m, "seeds", 64, 2 * SEED_WORDS, self._wipe)
        seed_word = Signal(range(SEED_WORDS))
        seeding = beat_valid & self.seeding
        seeds.write(seeding, Cat(seed_word, sink_is(Sink.SIGMA)), beat.data)
        m.d.sync += seed_word.eq(seed_word + seeding)
        m.d.comb += hasher.seed.eq(seeds.peek(hasher.seed_address))

        words, row_valid, take = (
            Store(m, "words", 64, 2 * WORK_ROWS, self._wipe),
            Signal(),
            Signal(),
        )
        choosing = move.access == Access.CHOOSE
        reads = named(m, "reads", choosing | (move.access == Access.READ))
        storing = named(m, "storing", given & (move.access == Access.WRITE))
        fetching = named(m, "fetching", reads & (unfetched != 0) & (~row_valid | take))
        words.write(storing, address, beat.data)
        row = words.read(fetching, address)
        m.d.sync += row_valid.eq(fetching | row_valid & ~take)
        with m.If(fetching | storing):
            m.d.sync += [address.eq(address + 1), unfetched.eq(unfetched - 1)]

        from_key = source_is(Source.KEY, Source.SECOND_KEY)
        from_text = source_is(Source.INPUT, Source.EMPTY_INPUT)
        key = self._keys(m, Mux(self.failed, key_open, taking & from_key))
        with m.If(fires(key)):
            m.d.sync += key_open.eq(~key.p.last)
        sources = [
            (text, text.p.data, from_text & ~self.failed),
            (key, key.p.data, from_key & ~self.failed),
            (engine.random, engine.random.p.data, source_is(Source.RANDOM)),
            (hasher.to_mover, hasher.to_mover.payload, source_is(Source.HASH)),
            (line.outbox, line.outbox.payload, source_is(Source.OUTBOX)),
        ]
        able = named(m, "able", taking & free & (row_valid | ~reads))
        m.d.comb += take.eq(able & ~or_all(chosen & ~port.valid for port, _, chosen in sources))
        m.d.comb += [port.ready.eq(able & chosen) for port, _, chosen in sources]
        with m.If(self.failed):
            m.d.comb += key.ready.eq(1)

        rejects = named(m, "rejects", choosing & differs)
        terms = [gate(chosen & ~rejects, word) for _, word, chosen in sources]
        terms.append(gate(rejects | (move.access == Access.READ), row))
        open_ended = source_is(Source.SECOND_KEY)
        ends = named(m, "ends", last | open_ended & key.p.last)
        with m.If(free):
            m.d.sync += beat_valid.eq(take)
        with m.If(take):
            m.d.sync += [
                beat.data.eq(xor_all(terms)),
                beat.count.eq(Mux(open_ended, key.p.count, 8)),
                beat.last.eq(ends & move.ends_sink),
                shown.eq(~self.failed),
                left.eq(left - 1),
                last.eq(left == 2),
                taking.eq(~ends),
            ]
        m.d.sync += self.release.eq(take & last & move.ends_source & source_is(Source.HASH))

        closes = named(m, "closes", last & move.ends_source)
        text_size = gate(source_is(Source.INPUT), 8)
        key_misfits = Mux(
            open_ended,
            last & ~key.p.last | (key.p.count == 0),
            (key.p.last != closes) | (key.p.count != 8),
        )
        with m.If(fires(text) & text.p.pause):
            m.d.comb += self.fault.eq(Status.BAD_PAUSE)
        with m.Elif(fires(text) & ((text.p.last != closes) | (text.p.count != text_size))):
            m.d.comb += self.fault.eq(Status.BAD_TEXT_LENGTH)
        with m.Elif(fires(key) & key_misfits):
            m.d.comb += self.fault.eq(Status.BAD_KEY_LENGTH)
        with m.Elif(nonzero & (move.sink == Sink.VERIFY)):
            m.d.comb += self.fault.eq(Status.BAD_PUBLIC_KEY)

        with m.If(fires(self.instruction)):
            new = self.instruction.p
            m.d.sync += [move.eq(new), address.eq(new.address), taking.eq(1)]
            m.d.sync += [left.eq(new.count), unfetched.eq(new.count), last.eq(new.count == 1)]
        return m

    def _send(self, m: Module, leaving: Any) -> Any:
        """Serve ``o`` and ``secret``, as the top bit says. Return whether a beat is still held."""
        engine, out = self._engine, registered(m, leaving, ready_too=True)
        beat, is_secret = out.payload[:-1], out.payload[-1]
        for port, chosen in ((engine.o, ~is_secret), (engine.secret, is_secret)):
            m.d.comb += [port.valid.eq(out.valid & chosen), port.payload.eq(gate(port.valid, beat))]
        m.d.comb += out.ready.eq(Mux(is_secret, engine.secret.ready, engine.o.ready))
        return out.valid

    def _keys(self, m: Module, wanted: Any) -> Any:
        m.submodules.keys = keys = KeyReader(self._engine)
        asked = stream.Signature(Beat).create()
        m.d.comb += [*forward(keys.o, asked, wanted), asked.p.eq(keys.o.p)]
        return halved(m, asked)
