"""The DRBG engine: jobs from software, and draws from other engines."""

from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...models.health import Claim
from ..job import JobControl
from ..logic import fires, forward, gate, named
from ..shape import Beat, Engine, Operation, Status
from . import operations as ops
from .byte_hash import ByteHash
from .entropy import COUNT, NoiseByte, seed_size
from .mover import Mover, Port, Store
from .output import Output
from .program import Program, Request

DRAW_SIZE = 32


class DrbgEngine(Engine):
    """``models.hash_drbg``, seeded by an ``EntropySource`` on ``noise_request`` and ``noise``.

    It seeds itself after a reset or ``zeroise``, and again after ``reseed_interval`` requests.
    Between jobs it answers each segment on ``drawn`` with 32 bytes on ``answer``. Callers' own
    DRBGs come and go with their jobs, and never touch that state.

    From the cycle in which ``noise_failed`` rises nothing comes out, and every job fails.
    """

    name = "rng"

    noise_request: stream.Interface
    noise: stream.Interface
    noise_failed: Signal
    drawn: stream.Interface
    answer: stream.Interface

    def __init__(
        self, claim: Claim | None = None, *, reseed_interval: int = 4096, raw_noise: bool = True
    ) -> None:
        if not 1 <= reseed_interval <= 2**48:
            raise ValueError(f"the reseed interval is 1 to 2^48 requests, not {reseed_interval}")
        self.claim, self.reseed_interval = claim or Claim(), reseed_interval
        super().__init__(
            (op for op in ops.OPERATIONS.values() if raw_noise or op != ops.RAW_NOISE),
            noise_request=Out(stream.Signature(COUNT)),
            noise=In(stream.Signature(NoiseByte)),
            noise_failed=In(1),
            drawn=In(stream.Signature(Beat)),
            answer=Out(stream.Signature(Beat)),
        )

    def elaborate(self, platform: Any) -> Any:
        top, m = Module(), Module()
        top.submodules.job = job = JobControl(self)
        top.submodules.store = store = Store()
        top.submodules.work = ResetInserter(self.noise_failed | ~store.zeroised)(m)
        hash, forgetting = ByteHash(), Signal()
        top.submodules.hash = ResetInserter(forgetting)(hash)
        m.submodules.output = output = Output()
        in_job, in_draw, paused = Signal(), Signal(), Signal()

        def runs(*operations: Operation) -> Any:
            return named(m, "runs", in_job & job.runs(lambda op: op in operations))

        length = job.command.length
        bits = len(output.length)
        capped = length[:bits] | gate(length[bits:].any(), 2**bits - 1)
        request = Request(
            length=named(m, "length", Mux(in_draw, DRAW_SIZE, capped)),
            generates=in_draw | runs(ops.RANDOM, ops.RANDOM_RESEEDED, ops.RANDOM_KEY, ops.GENERATE),
            reseeds=runs(ops.RANDOM_RESEEDED),
            raw=runs(ops.RAW_NOISE),
            callers=runs(ops.INSTANTIATE, ops.RESEED, ops.GENERATE),
            restores=runs(ops.RESEED, ops.GENERATE),
            is_draw=in_draw,
            paused=paused,
        )
        with m.If(in_job & fires(job.i) & job.i.p.pause):
            m.d.sync += paused.eq(1)

        given, digest = self._given(m, job, in_draw), self._digest(m, hash)
        noise = Port(self.noise.p.byte, self.noise.valid, self.noise.p.last)
        m.d.comb += self.noise.ready.eq(noise.taken)
        s = Mover(m, store, hash, [given, noise, digest], output.bytes)
        sizes = seed_size(self.claim), self.reseed_interval
        program = Program(
            s, request, hash, output, given, noise, digest, self.noise_request, *sizes
        )

        s.label("idle")
        with s.step(), m.If(hash.idle):
            m.d.sync += [paused.eq(0), program.status.eq(Status.OK)]
            with m.If(~program.seeded):
                s.go("seed")
            with m.Elif(job.running | self.drawn.valid):
                m.d.sync += [in_draw.eq(self.drawn.valid), in_job.eq(~self.drawn.valid)]
                s.go("request")
        program.write()
        with s.step(), m.If(output.ended):
            m.d.comb += [forgetting.eq(1), job.finish.eq(in_job)]
            m.d.sync += [in_job.eq(0), in_draw.eq(0)]
            s.go("idle")
        s.close()

        m.d.comb += output.words.payload.eq(hash.o.payload)
        with m.If(program.emitting):
            m.d.comb += forward(hash.o, output.words)
        keyed = runs(ops.RANDOM_KEY)
        for port, chosen in (
            (self.answer, in_draw),
            (self.secret, keyed),
            (self.o, in_job & ~keyed),
        ):
            with m.If(chosen & ~self.noise_failed):
                wiring.connect(m, output.o, wiring.flipped(port))
        m.d.comb += job.status.eq(Mux(self.noise_failed, Status.NOISE_FAILED, program.status))
        with m.If(self.noise_failed):
            m.d.comb += job.finish.eq(1)
        top.d.comb += self.zeroised.eq(store.zeroised)
        return ResetInserter(self.zeroise)(top)

    def _given(self, m: Module, job: JobControl, in_draw: Signal) -> Port:
        """Return the bytes of the job's segments, or of the draw's."""
        lane, ours, theirs = Signal(3), job.i.p, self.drawn.p
        count = named(m, "count", Mux(in_draw, theirs.size(), ours.count))
        beat_ends = named(m, "beat_ends", lane + 1 >= count)
        port = Port(
            byte=Mux(in_draw, theirs.data.word_select(lane, 8), ours.data.word_select(lane, 8)),
            valid=Mux(in_draw, self.drawn.valid, job.i.valid),
            last=beat_ends & Mux(in_draw, theirs.last, ours.last),
            empty=count == 0,
        )
        with m.If(port.taken):
            m.d.sync += lane.eq(gate(~beat_ends, lane + 1))
            m.d.comb += [
                job.i.ready.eq(beat_ends & ~in_draw),
                self.drawn.ready.eq(beat_ends & in_draw),
            ]
        return port

    def _digest(self, m: Module, hash: ByteHash) -> Port:
        place = Signal(5)
        port = Port(hash.o.payload.word_select(~place[:3], 8), hash.o.valid, last=place.all())
        with m.If(port.taken):
            m.d.sync += place.eq(place + 1)
            m.d.comb += hash.o.ready.eq(place[:3].all())
        return port
