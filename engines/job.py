"""The part of the engine shape that is the same in every engine."""

from collections.abc import Callable
from typing import Any

from amaranth import Elaboratable, Module, Mux, Signal
from amaranth.lib import stream

from .logic import byte_mask, fires, forward, look_up, named, view
from .shape import Beat, Command, Engine, Operation, Status


class JobControl(Elaboratable):
    """Serves an engine's ``command``, ``i`` and ``result`` ports.

    ``running`` is high from the cycle after a valid command until the engine raises ``finish``
    with a ``status``. Meanwhile ``command`` holds, and ``i`` gives the job's beats and no others,
    with a true ``count`` and zeros after it. Beats that the engine left are then discarded.
    An empty beat after others of its segment fails the job, unless the engine allows it.
    """

    def __init__(self, engine: Engine, *, allow_empty_tail: bool = False) -> None:
        self._engine, self._allow_empty_tail = engine, allow_empty_tail
        self.command = view(Command)
        self.running = Signal()
        self.i = stream.Signature(Beat).create()
        self.finish = Signal()
        self.status = Signal(Status)
        self._decoded: list[tuple[Signal, dict[int, int]]] = []

    def runs(self, wanted: Callable[[Operation], Any]) -> Any:
        """The job's operation is one of those for which ``wanted`` is true."""
        return self.look_up(lambda op: bool(wanted(op)), 1)

    def look_up(self, value: Callable[[Operation], int], width: int) -> Signal:
        """Return a register that holds ``value`` of the job's operation."""
        register = Signal(width, name="decoded")
        self._decoded.append((register, {op.code: value(op) for op in self._engine.operations}))
        return register

    def truncated(self, m: Module, size: Any) -> Any:
        """Return the command's length if that is below ``size`` and not zero, else ``size``."""
        length, bits = self.command.length, len(size)
        shorter = ~length[bits:].any() & (length[:bits] < size) & length[:bits].any()
        return named(m, "truncated", Mux(shorter, length[:bits], size))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine, table = self._engine, self._engine.operations
        offered, beat = engine.command.p, engine.i.p

        segments = {op.code: len(op.segments) for op in table}
        pauses = {op.code: op.pause_mask for op in table}
        count = look_up(m, "segments", offered.operation, segments, 3)
        resumable = look_up(m, "pauses", offered.operation, pauses, 8).bit_select(
            offered.segment, 1
        )

        left = Signal(4)  # Segments still to come, a context among them.
        more = Signal()
        midway = Signal()
        bad_beat = Signal()
        ended = Signal()
        status = Signal(Status)

        with m.If(fires(engine.command)):
            for register, values in self._decoded:
                m.d.sync += register.eq(
                    look_up(m, "entry", offered.operation, values, len(register))
                )
            skipped = Mux(offered.segment < count, offered.segment, count)
            m.d.sync += [
                self.command.eq(offered),
                left.eq(Mux(offered.resume, count - skipped + 1, count)),
                more.eq(count != 0),
            ]
            with m.If(count == 0):
                m.d.sync += [ended.eq(1), status.eq(Status.UNKNOWN_OPERATION)]
            with m.Elif(offered.resume & ~resumable):
                m.d.sync += [ended.eq(1), status.eq(Status.BAD_CONTEXT)]
            with m.Else():
                m.d.sync += self.running.eq(1)
        with m.If(self.running & self.finish):
            m.d.sync += [self.running.eq(0), ended.eq(1), status.eq(self.status)]
        with m.If(fires(engine.result)):
            m.d.sync += [ended.eq(0), bad_beat.eq(0)]
        with m.If(fires(engine.i)):
            m.d.sync += midway.eq(~beat.last)
            with m.If(beat.last):
                m.d.sync += [left.eq(left - 1), more.eq((left != 1) & ~beat.pause)]
                with m.If(midway & (beat.count == 0) & (not self._allow_empty_tail)):
                    m.d.sync += bad_beat.eq(1)

        size = named(m, "size", beat.size())
        m.d.comb += [
            engine.command.ready.eq(~self.running & ~ended & engine.zeroised),
            engine.result.valid.eq(ended & ~more),
            engine.result.payload.eq(Mux(bad_beat, Status.BAD_BEAT, status)),
            *forward(engine.i, self.i, self.running & more),
            self.i.p.data.eq(beat.data & byte_mask(size)),
            self.i.p.count.eq(size),
            self.i.p.last.eq(beat.last),
            self.i.p.pause.eq(beat.last & beat.pause),
        ]
        with m.If(ended & more):
            m.d.comb += engine.i.ready.eq(1)
        return m


class KeyReader(Elaboratable):
    """Turns an engine's ``key`` port into beats on ``o``, one segment for each key.

    It asks for a beat only while ``o.ready`` is high, so it never starts on a key unbidden.
    """

    def __init__(self, engine: Engine) -> None:
        self._key = engine.key
        self.o = stream.Signature(Beat).create()
        self.length = engine.key.p.length
        self.offset = Signal(len(self.length))
        """The bytes of this key that came before the beat on ``o``."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        left = named(m, "left", (self.length - self.offset)[: len(self.length)])
        last = named(m, "last", left <= 8)
        m.d.comb += [
            *forward(self._key, self.o),
            self.o.p.count.eq(Mux(last, left, 8)),
            self.o.p.data.eq(self._key.p.data & byte_mask(self.o.p.count)),
            self.o.p.last.eq(last),
        ]
        with m.If(fires(self.o)):
            m.d.sync += self.offset.eq(Mux(last, 0, self.offset + 8))
        return m
