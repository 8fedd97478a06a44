"""The words in which HMAC, HKDF, cSHAKE and KMAC are written: steps that build a hash's input."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream

from ..buffers import halved, registered
from ..job import JobControl, KeyReader
from ..logic import fires, forward, gate, named, view
from ..shape import Beat, Command, Engine, Status
from ..states import Steps
from .packer import Packer
from .scratch import Region, Scratch


class Composer(Steps):
    """Each call adds a step. ``block`` is the hash's block in beats, and ``code`` its operation."""

    def __init__(
        self,
        m: Module,
        engine: Engine,
        job: JobControl,
        inner: Engine,
        scratch: Scratch,
        code: Any,
        block: Any,
    ) -> None:
        super().__init__(m)
        self.engine, self.job, self.inner, self.scratch = engine, job, inner, scratch
        self.code, self.block = code, block
        self._command = {name: getattr(inner.command.p, name) for name, _ in Command.as_shape()}
        m.submodules.keys = keys = KeyReader(engine)
        m.submodules.packer = packer = Packer()
        self._status, self._hashing = Signal(Status), Signal()
        self._failure, self._storing, self._packing = Signal(Status), Signal(), Signal()
        self._beginning, self._sending, self._differs = Signal(), Signal(), Signal()
        self._place = Signal(8)  # Bytes of the message, modulo the block size.

        # Each step chooses at most one source for ``piece``, and one place for it to go.
        self._literal, self._pad = view(Beat), Signal(8)
        self._hashed, saved = registered(m, inner.o, ready_too=True), halved(m, inner.save)
        message = registered(m, packer.o, ready_too=True)
        wanted_key = stream.Signature(Beat).create()
        self._sources = {
            "input": job.i,
            "key": halved(m, wanted_key),
            "scratch": scratch.o,
            "hash": self._hashed,
        }
        self._chosen = {name: Signal(name=f"from_{name}") for name in self._sources}
        self._ends, self._always_valid, self.taken_elsewhere = Signal(), Signal(), Signal()
        self.piece, self.piece_valid, self.piece_ready = view(Beat), Signal(), Signal()
        payload, valid = self._literal.as_value(), self._always_valid
        for name, source in self._sources.items():
            payload |= gate(self._chosen[name], source.payload.as_value())
            valid |= self._chosen[name] & source.valid
            m.d.comb += source.ready.eq(self._chosen[name] & self.piece_ready)
        m.d.comb += [*forward(keys.o, wanted_key, self._chosen["key"]), wanted_key.p.eq(keys.o.p)]
        with m.If(self._sending):
            m.d.comb += [*forward(self._hashed, engine.o), engine.o.p.eq(self._hashed.p)]
        self.piece_done = named(
            m, "piece_done", self.piece_valid & self.piece_ready & self.piece.last
        )
        m.d.comb += [
            self.piece.eq(payload),
            self.piece_ready.eq(
                self._storing | self._packing & packer.i.ready | self.taken_elsewhere
            ),
            self.piece_valid.eq(valid),
            scratch.replay.eq(self._chosen["scratch"]),
            scratch.i.p.eq(self.piece),
            scratch.i.valid.eq(self._storing & self.piece_valid),
            packer.i.valid.eq(self._packing & self.piece_valid),
            inner.command.valid.eq(self._beginning),
            packer.i.p.eq(self.piece),
            packer.i.p.data.eq(self.piece.data ^ self._pad.replicate(8)),
            packer.i.p.last.eq(self.piece.last & (self._ends | self.piece.pause)),
            *forward(message, inner.i),
            inner.i.p.eq(message.p),
            *forward(saved, engine.save),
            engine.save.p.eq(saved.p),
            inner.result.ready.eq(~self._hashed.valid & ~saved.valid),
        ]
        with m.If(fires(packer.i)):
            reached = named(m, "reached", self._place + self.piece.count)
            m.d.sync += self._place.eq(Mux(reached[3:] == block, reached[:3], reached))
        with m.If(fires(inner.command)):
            m.d.sync += [self._hashing.eq(1), self._place.eq(0)]
        with m.If(fires(inner.result)):
            m.d.sync += self._hashing.eq(0)
            with m.If(inner.result.payload != Status.OK):
                m.d.comb += job.finish.eq(1)
        with m.If(self._failure != Status.OK):
            m.d.sync += self._status.eq(self._failure)
        failure = gate(inner.result.valid, inner.result.payload)
        verdict = Mux(
            self._status == Status.OK, gate(self._differs, Status.INVALID_TAG), self._status
        )
        m.d.comb += job.status.eq(Mux(failure.any(), failure, verdict))

    def size(self, region: Region) -> Any:
        return self.scratch.sizes[region.value]

    def fail(self, status: Any) -> None:
        self.drive(self._failure, status)
        self.go("finish")

    def check_length(self, least: int, most: Any) -> None:
        length, most = self.job.command.length, Value.cast(most)
        low, high = length[: len(most)], length[len(most) :]
        with self.step() as following:
            with self.m.If(high.any() | (low < least) | (low > most)):
                self.fail(Status.BAD_TAG_LENGTH)
            with self.m.Else():
                self.go(following)

    def finish(self) -> None:
        """Add the last step of all, which waits for the hash."""
        self.label("finish")
        with self.step():
            self.m.d.comb += self._hashed.ready.eq(
                1
            )  # What is left after a tag of the wrong length.
            with self.m.If(~self._hashing):
                self.m.d.comb += self.job.finish.eq(1)

    def begin(
        self, *, code: Any = None, length: Any = 0, resume: Any = 0, segment: Any = 0
    ) -> None:
        """Start a job on the hash."""
        with self.step() as following:
            self.set(self._command["operation"], self.code if code is None else code)
            for name, value in (("length", length), ("resume", resume), ("segment", segment)):
                self.set(self._command[name], value)
            self.set(self._beginning)
            with self.m.If(self.inner.command.ready):
                self.go(following)

    def choose(self, source: str | Region) -> None:
        """Take ``piece`` from a port or a region in this step."""
        if isinstance(source, Region):
            self.set(self.scratch.region, source)
        self.set(self._chosen["scratch" if isinstance(source, Region) else source], 1)

    def store(self, source: str, region: Region) -> None:
        """Put a segment from ``input``, the ``key`` or the ``hash`` into ``region``."""
        m = self.m
        with self.step() as following:
            self.choose(source)
            self.set(self.scratch.region, region)
            self.set(self._storing)
            with m.If(self.piece_valid & self.scratch.overflow):
                self.fail(Status.TOO_LONG)
            with m.Elif(self.piece_done & self.piece.pause):
                self.fail(Status.BAD_PAUSE)
            with m.Elif(self.piece_done):
                self.go(following)

    def _pack(self, ends: Any) -> None:
        self.set(self._ends, ends)
        self.set(self._packing)

    def feed(self, source: str | Region, *, ends: Any = 0, pad: int = 0) -> None:
        """Add to the message. With ``pad``, add a region as one whole block, XORed with that."""
        m = self.m
        with self.step() as following:
            self.choose(source)
            self._pack(ends)
            if pad:
                self.set(self._pad, pad)
                self.set(self.scratch.at_least, self.block)
            with m.If(self.piece_done & self.piece.pause):
                self.go("finish")
            with m.Elif(self.piece_done):
                self.go(following)

    def literal(self, data: Any, count: Any, *, ends: Any = 0, until: Any = 1) -> None:
        """Add ``count`` bytes to the message, again and again ``until`` that holds."""
        with self.step() as following:
            self.set(self._always_valid, 1)
            self.set(self._literal, Cat(Const(0, 64) | data, (Const(0, 4) | count)[:4], Const(1)))
            self._pack(ends)
            with self.m.If(self.piece_done & until):
                self.go(following)

    def fill_block(self) -> None:
        """Add zeros up to the end of the block."""
        whole = self._place == 0
        self.literal(0, gate(~whole, 8 - self._place[:3]), until=whole)

    def relay(self) -> None:
        """Leave the rest of the job to the hash."""
        m = self.m
        with self.step():
            self.choose("input")
            self._pack(ends=1)
            self.set(self._sending)
            with m.If(fires(self.inner.result)):
                m.d.comb += self.job.finish.eq(1)

    def deliver(self, verifies: Any) -> None:
        """Send the hash's output, or compare it with the next segment. Then finish."""
        m, ours, theirs = self.m, self._hashed, self.job.i
        with self.step():
            with m.If(verifies):
                both = ours.valid & theirs.valid
                m.d.comb += [ours.ready.eq(both), theirs.ready.eq(both)]
                with m.If(both & (ours.p.data != theirs.p.data)):
                    m.d.sync += self._differs.eq(1)
                marks = [(p.count, p.last, p.pause) for p in (ours.p, theirs.p)]
                with m.If(both & (Cat(marks[0]) != Cat(marks[1]))):
                    self.fail(Status.BAD_TAG_LENGTH)
                with m.Elif(both & ours.p.last):
                    self.go("finish")
            with m.Else():
                self.drive(self._sending)
                with m.If(fires(ours) & ours.p.last):
                    self.go("finish")
