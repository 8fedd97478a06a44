"""SHA-2 of whole messages: initial values, padding, and contexts."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal

from ...models import sha2
from ..job import JobControl
from ..logic import byte_mask, fires, gate, look_up, named, or_all, swap_bytes
from ..shape import Engine, Operation, Segment, Status
from .compressor import Compressor

OPERATIONS = {
    name: Operation(
        engine="sha2",
        code=code,
        name=name,
        segments=(Segment("text", model.block_size),),
        outputs=("digest",),
        context_size=model.compression.bits + 8,
    )
    for code, (name, model) in enumerate(sha2.HASHES.items())
}


def initial_words(model: sha2.Sha2) -> list[int]:
    value = b"".join(word.to_bytes(model.compression.bits // 8) for word in model.initial)
    return [int.from_bytes(value[start : start + 8]) for start in range(0, len(value), 8)]


class Sha2Hash(Engine):
    """The given ``hashes`` of ``models.sha2``, without keys.

    A block takes 64 / ``rounds_per_cycle`` + 1 cycles in SHA-224 and SHA-256, and 81 in the others.
    A ``length`` below the digest's, but not 0, truncates it.
    A context is the hash value, then the bytes hashed so far as 64 bits, both big-endian.
    """

    name = "sha2"

    def __init__(
        self, hashes: Iterable[str] = tuple(sha2.HASHES), *, rounds_per_cycle: int = 2
    ) -> None:
        self.hashes = tuple(dict.fromkeys(hashes))
        if not self.hashes or not set(self.hashes) <= set(sha2.HASHES):
            raise ValueError(f"SHA-2 hashes are {', '.join(sha2.HASHES)}, not {self.hashes}")
        self.rounds_per_cycle = rounds_per_cycle
        super().__init__(OPERATIONS[name] for name in self.hashes)

    def elaborate(self, platform: Any) -> Any:
        top, m = Module(), Module()
        top.submodules.job = job = JobControl(self, allow_empty_tail=True)
        top.submodules.hash = ResetInserter(~job.running)(m)
        top.d.comb += self.zeroised.eq(1)

        models = {OPERATIONS[name].code: sha2.HASHES[name] for name in self.hashes}
        operation, beat = job.command.operation, job.i.p
        wide = job.runs(lambda op: op.segments[0].granule == 128)

        word, valid, shift = Signal(64), Signal(), Signal()
        cores = []
        for spec in dict.fromkeys(model.compression for model in models.values()):
            core = Compressor(spec, self.rounds_per_cycle if spec.bits == 32 else 1)
            m.submodules[f"compressor{spec.bits}"] = core
            chosen = wide == (spec.bits == 64)
            m.d.comb += [core.i.payload.eq(word), core.i.valid.eq(valid & chosen)]
            m.d.comb += [core.tail.eq(word), core.shift.eq(shift & chosen)]
            cores.append((chosen, core))
        ready = named(m, "ready", or_all(chosen & core.i.ready for chosen, core in cores))
        idle = or_all(chosen & core.idle for chosen, core in cores)
        head = named(m, "head", or_all(gate(chosen, core.head) for chosen, core in cores))

        place = Signal(4)  # The word of the block, or of the hash value.
        length = Signal(61)
        marked = Signal()  # The 1 bit that starts the padding has gone.
        fits = Signal()  # And this block still has room for the length.
        block_ends = named(m, "block_ends", place == Mux(wide, 15, 7))
        value_ends = named(m, "value_ends", place == Mux(wide, 7, 3))
        with m.If(valid & ready):
            m.d.sync += place.eq(Mux(block_ends, 0, place + 1))
        with m.If(shift):
            m.d.sync += place.eq(Mux(value_ends, 0, place + 1))

        size = job.look_up(lambda op: models[op.code].digest_size, 7)
        last_byte = Signal(6)
        m.d.sync += last_byte.eq(job.truncated(m, size) - 1)

        def finish(status: Status) -> None:
            m.d.comb += [job.finish.eq(1), job.status.eq(status)]
            m.next = "DONE"

        def mark(now: Any) -> None:
            m.d.sync += [marked.eq(now), fits.eq(fits | now & (place == Mux(wide, 13, 6)))]

        with m.FSM():
            with m.State("LOAD"):
                initial = {
                    code | n << len(operation): value
                    for code, model in models.items()
                    for n, value in enumerate(initial_words(model))
                }
                with m.If(job.command.resume):
                    m.d.comb += [word.eq(swap_bytes(beat.data)), shift.eq(job.i.valid)]
                    m.d.comb += job.i.ready.eq(1)
                    with m.If(job.i.valid & beat.last):
                        finish(Status.BAD_CONTEXT)
                    with m.Elif(shift & value_ends):
                        m.next = "LOAD_LENGTH"
                with m.Else():
                    m.d.comb += word.eq(look_up(m, "initial", Cat(operation, place), initial, 64))
                    m.d.comb += shift.eq(1)
                    with m.If(value_ends):
                        m.next = "TEXT"
            with m.State("LOAD_LENGTH"):
                m.d.comb += job.i.ready.eq(1)
                with m.If(job.i.valid):
                    m.d.sync += length.eq(swap_bytes(beat.data))
                    m.next = "TEXT"
                    with m.If(~beat.last | beat.pause | (beat.count != 8)):
                        finish(Status.BAD_CONTEXT)
            with m.State("TEXT"):
                ends = beat.last & ~beat.pause
                marker = Cat(Cat(Const(0, 7), beat.count == n) for n in range(8))
                m.d.comb += [
                    word.eq(swap_bytes(beat.data | marker)),
                    valid.eq(job.i.valid & (ends | beat.count[3])),
                    job.i.ready.eq(ready | beat.pause & ~beat.count[3]),
                ]
                with m.If(fires(job.i)):
                    m.d.sync += length.eq(length + beat.count)
                    mark(~beat.count[3])
                    with m.If(ends):
                        m.next = "PAD"
                    with m.Elif(
                        beat.pause & Mux(beat.count[3], block_ends, (beat.count | place) == 0)
                    ):
                        m.next = "PAUSE"
                    with m.Elif(beat.pause):
                        finish(Status.BAD_PAUSE)
            with m.State("PAD"):  # FIPS 180-4, 5.1
                closing = fits & block_ends
                m.d.comb += [valid.eq(1), word.eq(gate(closing, length << 3) | (~marked) << 63)]
                with m.If(ready):
                    mark(1)
                    with m.If(closing):
                        m.next = "DIGEST"
            with m.State("DIGEST"):
                last = place == last_byte[3:]
                count = named(m, "count", Mux(last, last_byte[:3] + 1, 8))
                with m.If(idle):
                    m.d.comb += [self.o.valid.eq(1), shift.eq(self.o.ready)]
                    m.d.comb += self.o.p.data.eq(swap_bytes(head) & byte_mask(count))
                m.d.comb += [self.o.p.count.eq(count), self.o.p.last.eq(last)]
                with m.If(shift & last):
                    finish(Status.OK)
            with m.State("PAUSE"):
                with m.If(idle):
                    m.d.comb += [self.save.valid.eq(1), shift.eq(self.save.ready)]
                    m.d.comb += self.save.p.data.eq(swap_bytes(head))
                with m.If(shift & value_ends):
                    m.next = "SAVE_LENGTH"
            with m.State("SAVE_LENGTH"):
                m.d.comb += [self.save.valid.eq(1), self.save.p.last.eq(1)]
                m.d.comb += self.save.p.data.eq(swap_bytes(Cat(length, Const(0, 3))))
                with m.If(self.save.ready):
                    finish(Status.OK)
            with m.State("DONE"):
                pass
        m.d.comb += self.save.p.count.eq(8)
        return ResetInserter(self.zeroise)(top)
