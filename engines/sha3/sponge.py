"""The sponge around Keccak: SHA-3, SHAKE, the inside of cSHAKE, and the bare permutation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from amaranth import Array, Cat, Module, Mux, ResetInserter, Signal

from ...models import sha3
from ..job import JobControl
from ..logic import byte_mask, fires, gate, named, or_all
from ..shape import Engine, Operation, Segment, Status
from .keccak import Keccak

CONTEXT_SIZE = 208
SQUEEZE = Segment("squeeze", granule=1)
"""Always empty. A pause in it gives ``length`` bytes, a multiple of the rate, and leaves the rest
of the output for later."""


@dataclass(frozen=True)
class Function:
    code: int
    rate: int
    suffix: int
    size: int = 0
    """Zero for output of any length."""


FUNCTIONS = {
    **{
        name: Function(code, model.block_size, sha3.SHA3_SUFFIX, model.digest_size)
        for code, (name, model) in enumerate(sha3.HASHES.items())
    },
    "shake_128": Function(4, sha3.RATES[128], sha3.SHAKE_SUFFIX),
    "shake_256": Function(5, sha3.RATES[256], sha3.SHAKE_SUFFIX),
    "keccak_f1600": Function(6, 200, 0, 200),
    "cshake_128": Function(32, sha3.RATES[128], sha3.CSHAKE_SUFFIX),
    "cshake_256": Function(33, sha3.RATES[256], sha3.CSHAKE_SUFFIX),
}
OPERATIONS = {
    name: Operation(
        engine="sha3",
        code=function.code,
        name=name,
        segments=(Segment("text", function.rate if function.suffix else 0),)
        + (SQUEEZE,) * (not function.size),
        outputs=("digest" if function.size else "squeeze",),
        context_size=CONTEXT_SIZE,
    )
    for name, function in FUNCTIONS.items()
}
RATES = {function.rate for function in FUNCTIONS.values() if function.suffix}


class Filling(NamedTuple):
    """While ``storing``, ``lane_in`` goes to ``place`` in the block. With ``ending``, the block is
    sent with the padding's final bit at the top of ``last_lane``."""

    lane_in: Any
    storing: Any
    place: Any
    ending: Any
    last_lane: Any


def gather(m: Module, keccak: Keccak, filling: Filling, rates: Iterable[int]) -> None:
    """Build the block that ``keccak`` takes next. It is empty again once taken."""
    lane_in, storing, place, ending, last_lane = filling
    block = [Signal(64, name=f"block{n}") for n in range(25)]
    for n, lane in enumerate(block):
        with m.If(fires(keccak.i)):
            m.d.sync += lane.eq(0)
        with m.Elif(storing & (place == n)):
            m.d.sync += lane.eq(lane_in)
    final_bit = or_all((ending & (last_lane == r // 8 - 1)) << 8 * r - 1 for r in rates)
    m.d.comb += keccak.i.payload.eq(Cat(block) ^ final_bit)


def lane_at(m: Module, lanes: Iterable[Any], place: Any) -> Any:
    return named(m, "lane_out", Array(lanes)[place])


class Sponge(Engine):
    """Gathers the next block while Keccak works on the last, so a block takes 24 cycles.

    A context is the 25 lanes before their next permutation, then a lane whose first byte is the
    suffix and whose second says whether any block has been absorbed.
    """

    name = "sha3"

    def __init__(self) -> None:
        super().__init__(OPERATIONS.values())

    def _keccak(self, m: Module, running: Any) -> Any:
        m.submodules.keccak = keccak = Keccak()
        return keccak

    def _gather(self, m: Module, keccak: Any, filling: Filling) -> None:
        gather(m, keccak, filling, RATES)

    def _lane_out(self, m: Module, keccak: Any, place: Any) -> Any:
        return lane_at(m, (keccak.state.word_select(n, 64) for n in range(25)), place)

    def elaborate(self, platform: Any) -> Any:
        top, m = Module(), Module()
        top.submodules.job = job = JobControl(self, allow_empty_tail=True)
        top.submodules.sponge = ResetInserter(~job.running)(m)
        top.d.comb += self.zeroised.eq(1)
        keccak = self._keccak(m, job.running)
        command, beat = job.command, job.i.p

        last_lane = job.look_up(lambda op: FUNCTIONS[op.name].rate // 8 - 1, 5)
        size = job.look_up(lambda op: FUNCTIONS[op.name].size, 8)
        is_bare = job.runs(lambda op: not op.can_pause)
        suffix, left, pausing = Signal(5), Signal(32), Signal()
        place, absorbed = Signal(5), Signal()
        filling = Filling(Signal(64), Signal(), place, Signal(), last_lane)
        lane_in, storing, ending = filling.lane_in, filling.storing, filling.ending
        block_ends = named(m, "block_ends", place == last_lane)

        self._gather(m, keccak, filling)
        with m.If(fires(keccak.i)):
            m.d.sync += [keccak.i.valid.eq(0), ending.eq(0), absorbed.eq(1)]
        can_store = ~keccak.i.valid
        can_read = named(m, "can_read", keccak.settled & ~keccak.i.valid)
        lane_out = self._lane_out(m, keccak, place)

        def finish(status: Status) -> None:
            m.d.comb += [job.finish.eq(1), job.status.eq(status)]
            m.next = "DONE"

        def send_block() -> None:
            m.d.sync += [keccak.i.valid.eq(1), place.eq(0)]

        m.d.comb += lane_in.eq(beat.data)
        with m.FSM():
            with m.State("START"):
                m.d.sync += suffix.eq(job.look_up(lambda op: FUNCTIONS[op.name].suffix, 5))
                m.next = "TEXT"
                with m.If(command.resume):
                    m.next = "RESTORE"
            with m.State("RESTORE"), m.If(job.i.valid):
                m.d.comb += [job.i.ready.eq(1), storing.eq(1)]
                m.d.sync += place.eq(place + 1)
                with m.If((beat.last != (place == 25)) | beat.pause | ~beat.count[3]):
                    finish(Status.BAD_CONTEXT)
                with m.Elif(beat.last):
                    m.d.sync += [suffix.eq(beat.data), keccak.i.valid.eq(beat.data[8]), place.eq(0)]
                    m.next = "TEXT"
                    with m.If(command.segment != 0):
                        m.next = "SIZE"
            with m.State("TEXT"), m.If(job.i.valid & can_store):
                padding = Cat(gate(beat.count == n, Cat(suffix, 0, 0, 0))[:8] for n in range(8))
                ends, full = beat.last & ~beat.pause, beat.count[3]
                m.d.comb += [job.i.ready.eq(1), lane_in.eq(beat.data | padding)]
                m.d.comb += [storing.eq(full | ends), keccak.announce.eq(storing)]
                with m.If(full):
                    m.d.sync += place.eq(place + 1)
                    with m.If(block_ends):
                        send_block()
                with m.If(is_bare):
                    with m.If((beat.last != block_ends) | beat.pause | ~full):
                        finish(Status.BAD_TEXT_LENGTH)
                    with m.Elif(beat.last):
                        m.next = "SIZE"
                with m.Elif(beat.pause):
                    m.next = "SAVE"
                    with m.If(~Mux(full, block_ends, (beat.count | place) == 0)):
                        finish(Status.BAD_PAUSE)
                with m.Elif(ends & full):
                    m.next = "PAD"
                with m.Elif(ends):
                    send_block()
                    m.d.sync += ending.eq(1)
                    m.next = "SIZE"
            with m.State("PAD"), m.If(can_store):  # FIPS 202, 5.1
                m.d.comb += [storing.eq(1), lane_in.eq(suffix)]
                send_block()
                m.d.sync += ending.eq(1)
                m.next = "SIZE"
            with m.State("SIZE"):
                m.d.sync += left.eq(Mux(size == 0, command.length, job.truncated(m, size)))
                m.d.comb += job.i.ready.eq(size == 0)
                with m.If(size != 0):
                    m.next = "PERMUTE"
                with m.Elif(job.i.valid):
                    m.d.sync += pausing.eq(beat.pause)
                    m.next = "PERMUTE"
                    with m.If(beat.count != 0):
                        finish(Status.BAD_TEXT_LENGTH)
            with m.State("PERMUTE"):
                with m.If(left == 0):
                    m.next = "SQUEEZE"
                with m.Elif(can_store):
                    send_block()
                    m.next = "SQUEEZE"
            with m.State("SQUEEZE"), m.If(can_read):
                last = named(m, "last", left <= 8)
                count = named(m, "count", Mux(last, left[:4], 8))
                m.d.comb += [self.o.valid.eq(1), self.o.p.data.eq(lane_out & byte_mask(count))]
                m.d.comb += [self.o.p.count.eq(count), self.o.p.last.eq(last)]
                m.d.comb += self.o.p.pause.eq(last & pausing)
                with m.If(self.o.ready):
                    m.d.sync += [left.eq(left - 8), place.eq(gate(~block_ends & ~last, place + 1))]
                    with m.If(last & ~pausing):
                        finish(Status.OK)
                    with m.Elif(last & (count != 0) & ~(block_ends & count[3])):
                        finish(Status.BAD_PAUSE)
                    with m.Elif(last):
                        m.next = "SAVE"
                    with m.Elif(block_ends):
                        m.next = "PERMUTE"
            with m.State("SAVE"), m.If(can_read):
                last = place == 25
                m.d.comb += [
                    self.save.valid.eq(1),
                    self.save.p.count.eq(8),
                    self.save.p.last.eq(last),
                ]
                m.d.comb += self.save.p.data.eq(Mux(last, suffix | absorbed << 8, lane_out))
                m.d.sync += place.eq(place + self.save.ready)
                with m.If(self.save.ready & last):
                    finish(Status.OK)
            with m.State("DONE"):
                pass
        return ResetInserter(self.zeroise)(top)
