"""Runs jobs on one engine in the compiled simulator, with no tile around it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from ..boards.simulation import Simulation, Stream
from ..boards.simulator import compile_design, convert
from ..engines import Beat, Command, Engine, KeyBeat, Status, beats, key_beats
from .jobs import Job, Part, split


@dataclass(frozen=True)
class Outcome:
    """All that comes out. After a failure only ``status`` counts, and the rest is left empty."""

    outputs: tuple[bytes, ...] = ()
    secret: bytes | None = None
    draws: tuple[bytes, ...] = ()
    status: Status = Status.OK


@dataclass(frozen=True)
class Schedule:
    """How a job is delivered, which must make no difference to its outcome.

    ``cuts`` are the (segment number, offset) at which it is suspended. ``stalls`` gives for a port
    the cycles to wait before each transfer, in rotation. ``junk`` fills the unused bytes of beats.
    """

    cuts: tuple[tuple[int, int], ...] = ()
    stalls: Mapping[str, Sequence[int]] = field(default_factory=dict[str, Sequence[int]])
    junk: int = 0


SMOOTH = Schedule()


def _pack(layout: Any, payloads: Iterable[Mapping[str, int]]) -> Iterator[int]:
    offsets = {name: place.offset for name, place in layout.as_shape()}
    return (sum(value << offsets[name] for name, value in each.items()) for each in payloads)


def _segments(stream: Stream) -> list[bytes]:
    """Return the complete segments that came out on ``stream``."""
    segments, current, layout = list[bytes](), bytearray(), cast(Any, Beat).as_shape()
    places = [(layout[n].offset, 2 ** layout[n].width - 1) for n in ("data", "count", "last")]
    for payload in stream.receive():
        data, count, last = (payload >> offset & mask for offset, mask in places)
        count = count if last else 8
        assert data >> 8 * count == 0, "a beat has more than its bytes"
        current += data.to_bytes(count, "little")
        if last:
            segments.append(bytes(current))
            current.clear()
    return segments


class BareEngine:
    """``patience`` is the most cycles that a job may take."""

    def __init__(self, engine: Engine, *, patience: int = 1_000_000) -> None:
        self.engine, self.patience = engine, patience
        self._sources = {"top.il": convert(engine)}
        self._start(compile_design(self._sources))

    def _start(self, library: Path) -> None:
        self.simulation = Simulation(library)
        members = cast(Any, self.engine).signature.members
        self.streams = {
            name: self.simulation.stream(name, is_source=member.flow.name == "In")
            for name, member in members.items()
            if member.is_signature
        }
        self.cycles = 0
        """What the last job took, from its command to its result, summed over its parts."""
        self.zeroise()

    def zeroise(self) -> None:
        """Zeroise the engine, and wait until it has finished."""
        for stream in self.streams.values():
            stream.restart()
        self._last_key: tuple[bytes, ...] | None = None
        self.simulation["zeroise"] = 1
        self.simulation.run()
        self.simulation["zeroise"] = 0
        for _ in range(self.patience):
            self.simulation.run()
            if self.simulation["zeroised"]:
                return
        raise AssertionError("the engine never finished zeroising")

    def start(self, job: Job, part: Part, context: bytes | None, schedule: Schedule) -> None:
        """Offer the engine one part of a job."""
        for name, stream in self.streams.items():
            stream.restart(schedule.stalls.get(name, (0,)))
        paused_in = job.operation.segments[part.first + len(part.segments) - 1]
        command = {
            "operation": job.operation.code,
            "length": job.length * (not part.pause or paused_in.name != "squeeze"),
            "resume": context is not None,
            "segment": part.first,
            "same_key": len(job.keys) == 1 and job.keys == self._last_key,
            "allow_weak_key": job.allow_weak_key,
        }
        self.streams["command"].send(_pack(Command, [command]))
        payloads = [] if context is None else beats(context)
        for number, segment in enumerate(part.segments, 1):
            payloads += beats(bytes(segment), pause=part.pause and number == len(part.segments))
        for beat in payloads:
            beat["data"] |= schedule.junk >> 8 * beat["count"] << 8 * beat["count"]
        self.streams["i"].send(_pack(Beat, payloads))
        for key in job.keys:
            self.streams["key"].send(_pack(KeyBeat, key_beats(key)))
        for answer in job.random if part.first + len(part.segments) == len(job.segments) else ():
            self.streams["random"].send(_pack(Beat, beats(answer)))

    def finish(self) -> tuple[Status, dict[str, list[bytes]]]:
        """Wait for the result. Return it, and the segments that came out on each port."""
        started = self.simulation.cycle
        ended = self.simulation.run(self.patience, until=self.streams["result"])
        assert ended, f"no result in {self.patience} cycles"
        self.cycles += self.simulation.cycle - started
        assert not self.streams["i"].queued, "the engine left input unread"
        for name, stream in self.streams.items():
            assert not stream.violations, f"{name} changed while it was stalled"
        ports = [name for name in ("o", "save", "secret", "draw") if name in self.streams]
        [status] = self.streams["result"].receive()
        return Status(status), {name: _segments(self.streams[name]) for name in ports}

    def run(self, job: Job, schedule: Schedule = SMOOTH) -> Outcome:
        """Run a whole job. Between its parts the engine is zeroised every other time."""
        self.cycles = 0
        outputs, draws = list[bytes](), list[bytes]()
        context, secret, unfinished = None, None, False
        for number, part in enumerate(split(job.segments, schedule.cuts)):
            if number % 2:
                self.zeroise()
            self.start(job, part, context, schedule)
            status, ports = self.finish()
            if job.keys:
                self._last_key = job.keys if status == Status.OK else None
            if status != Status.OK:
                return Outcome(status=status)
            if unfinished:
                outputs[-1] += ports["o"].pop(0)
            outputs += ports.get("o", [])
            draws += ports.get("draw", [])
            [secret] = ports.get("secret") or [None]
            if part.pause:
                [context] = ports["save"]
                assert len(context) <= job.operation.context_size, "the context is too long"
                paused_in = job.operation.segments[part.first + len(part.segments) - 1]
                unfinished = paused_in.name in job.operation.outputs
        return Outcome(tuple(outputs), secret, tuple(draws))

    def write_waveform(self, runs: Sequence[tuple[Job, Schedule]], path: Path) -> None:
        """Repeat ``runs`` on a build that keeps every signal, and write them as VCD."""
        fast = vars(self).copy()
        self._start(compile_design(self._sources, trace=True))
        self.patience = min(self.patience, 20_000)
        self.simulation.waveform()
        try:
            for job, schedule in runs:
                self.run(job, schedule)
        except AssertionError:
            pass  # The failure that is being recorded.
        path.write_text(self.simulation.waveform())
        vars(self).update(fast)
