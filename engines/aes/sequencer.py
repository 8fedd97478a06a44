"""The words in which the modes are written: states that issue steps to the datapath."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amaranth import Cat, Const, Module, Signal

from ...models.aes_modes import GCM_TEXT_LIMIT, XTS_TEXT_LIMIT
from ..logic import fires, named
from ..shape import Status
from .ccm_format import CcmFormatter
from .datapath import Counter, Datapath, Ending, Source, Term, To
from .gather import Gather

NONE = Source(0)


class Sequencer:
    """Adds states to the FSM that is open in ``m``. Every job ends in the state ``FINISH``."""

    def __init__(
        self, m: Module, datapath: Datapath, gather: Gather, ccm: CcmFormatter | None, command: Any
    ) -> None:
        self.m, self.datapath, self.gather, self.ccm = m, datapath, gather, ccm
        self.block = gather.o.p
        self.tag_length = command.length[:5]
        self.status = Signal(Status)
        self.length = Signal(61)
        """Bytes taken so far from the current segment."""
        self.earlier_length = Signal(61)
        self.next_length = named(m, "next_length", self.length + self.block.count)
        self.first_count = Signal(32)
        """The low word of GCM's J0."""
        # These lag ``length`` by a cycle, and blocks are at least two apart.
        self.fresh, self.gcm_full, self.xts_full = Signal(init=1), Signal(), Signal()
        m.d.sync += [
            self.fresh.eq(self.length == 0),
            self.gcm_full.eq(self.length[:36] == GCM_TEXT_LIMIT),
            self.xts_full.eq(self.length[:25] == XTS_TEXT_LIMIT),
        ]
        self.lengths = Cat(Const(0, 3), self.length, Const(0, 3), self.earlier_length)

    @contextmanager
    def state(self, name: str, *, needs_block: bool = False) -> Iterator[None]:
        m = self.m
        with m.State(name):
            with m.If(self.ccm.mismatch if self.ccm else 0):
                self.fail(Status.LENGTH_MISMATCH)
            with m.Elif(self.gather.o.valid if needs_block else 1):
                yield

    def go(self, state: str) -> None:
        self.m.next = state

    def fail(self, status: Status) -> None:
        self.m.d.sync += self.status.eq(status)
        self.go("FINISH")

    @contextmanager
    def unless(self, *faults: tuple[Any, Status]) -> Iterator[None]:
        """Fail the job at the first of ``faults`` whose condition holds."""
        m = self.m
        for number, (condition, status) in enumerate(faults):
            with (m.Elif if number else m.If)(condition):
                self.fail(status)
        with m.Else():
            yield

    def is_whole_segment(self, count: Any) -> Any:
        return self.block.last & ~self.block.pause & (self.block.count == count)

    @contextmanager
    def step(
        self,
        *,
        take: bool = False,
        x: Source = NONE,
        y: Source = NONE,
        state: Term | None = None,
        **fields: Any,
    ) -> Iterator[None]:
        """Offer a step, with the fields of ``Step`` and ``Ending``. The body acts as it is taken.

        With ``take`` the step uses up the block.
        """
        m, port = self.m, self.datapath.step
        queued = state is not None or "to" in fields
        m.d.comb += [port.valid.eq(1), port.p.x.eq(x), port.p.y.eq(y), port.p.queued.eq(queued)]
        if state is not None:
            m.d.comb += [port.p.ending.update.eq(1), port.p.ending.state.eq(state)]
        for name, value in ({"count": 16, "split": 16} | fields).items():
            holder = port.p.ending if name in Ending.as_shape().members else port.p
            m.d.comb += getattr(holder, name).eq(value)
        with m.If(fires(port)):
            m.d.comb += self.gather.o.ready.eq(take)
            yield

    def then(self, following: str, **fields: Any) -> None:
        """Offer a step, and go to the state ``following`` once it is taken."""
        with self.step(**fields):
            self.go(following)

    @contextmanager
    def stream(self, *, emit: bool, **fields: Any) -> Iterator[None]:
        """Take one block of a segment of any length, and ``emit`` as many bytes of the result.

        An empty block only marks the end. The body acts at the end of the segment.
        """
        m, block, port = self.m, self.block, self.datapath.step
        fields["count"] = block.count
        if emit:
            fields |= {"to": To.OUTPUT, "last": block.last, "pause": block.pause}
        with self.unless((block.pause & block.count[:4].any(), Status.BAD_PAUSE)):
            with self.step(take=True, **fields):
                m.d.sync += self.length.eq(self.next_length)
            with m.If(block.count == 0):
                ending = port.p.ending
                m.d.comb += [ending.cipher.eq(0), ending.update.eq(0), port.p.counter.eq(0)]
                m.d.comb += [port.p.x.eq(NONE), port.p.y.eq(NONE)]
            with m.If(fires(port) & block.pause):
                self.go("SAVE")
            with m.Elif(fires(port) & block.last):
                yield

    def load_iv(self, name: str, then: str, **fields: Any) -> None:
        """Add a state that takes an IV of one block."""
        with self.state(name, needs_block=True):
            with self.unless((~self.is_whole_segment(16), Status.BAD_IV_LENGTH)):
                self.then(then, take=True, **fields)

    def tag(self, name: str, verify: bool, result: Term, **fields: Any) -> None:
        """Add a state that sends the tag, or compares it with the last segment."""
        fields["count"] = self.tag_length
        with self.state(name, needs_block=verify):
            if verify:
                with self.unless((~self.is_whole_segment(self.tag_length), Status.BAD_TAG_LENGTH)):
                    fields |= {"take": True, "y": Source.BLOCK, "to": To.VERDICT}
                    self.then("FINISH", result=result | Term.Y, **fields)
            else:
                self.then("FINISH", result=result, to=To.OUTPUT, last=1, **fields)

    def context(self) -> Any:
        """Add the states from ``SAVE`` and ``RESTORE`` on. Return a strobe for the latter's end.

        A context is the counter, the state, and the lengths or what CCM keeps in their place.
        """
        m, block, restored = self.m, self.block, Signal()
        with self.state("SAVE"):
            self.then("SAVE_STATE", y=Source.COUNTER, result=Term.Y, to=To.CONTEXT)
        with self.state("SAVE_STATE"):
            self.then("SAVE_LENGTHS", result=Term.STATE, to=To.CONTEXT)
        with self.state("SAVE_LENGTHS"):
            self.then("FINISH", y=Source.LENGTHS, result=Term.Y, to=To.CONTEXT, last=1)

        with self.state("RESTORE", needs_block=True):
            with self.unless((block.last, Status.BAD_CONTEXT)):
                self.then("RESTORE_STATE", take=True, counter=Counter.BLOCK)
        with self.state("RESTORE_STATE", needs_block=True):
            with self.unless((block.last, Status.BAD_CONTEXT)):
                self.then("RESTORE_LENGTHS", take=True, y=Source.BLOCK, state=Term.Y)
        with self.state("RESTORE_LENGTHS", needs_block=True):
            with self.unless((~self.is_whole_segment(16), Status.BAD_CONTEXT)):
                m.d.comb += [self.gather.o.ready.eq(1), restored.eq(1)]
                m.d.sync += self.length.eq(block.data[3:64])
                m.d.sync += self.earlier_length.eq(block.data[67:])
                self.go("RESUME")
        return restored
