"""The words in which the modes are written: states that issue steps to the datapath."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from amaranth import Cat, Const, Module, Signal

from ...models.aes_modes import GCM_TEXT_LIMIT, XTS_TEXT_LIMIT
from ..logic import fires, named
from ..shape import Status
from ..states import StateMachine
from .ccm_format import CcmFormatter
from .datapath import Counter, Datapath, Ending, Source, Step, Term, To
from .gather import Gather

NONE = Source(0)


class Sequencer(StateMachine):
    """Each state may offer one step. Every job ends in the state ``FINISH``."""

    def __init__(
        self, m: Module, datapath: Datapath, gather: Gather, ccm: CcmFormatter | None, command: Any
    ) -> None:
        super().__init__(m)
        self.datapath, self.gather, self.ccm = datapath, gather, ccm
        self.block = gather.o.p
        self.tag_length = command.length[:5]
        self.status = Signal(Status)
        self.length = Signal(61)
        """Bytes taken so far from the current segment."""
        self.earlier_length = Signal(61)
        self.next_length = named(m, "next_length", self.length + self.block.count)
        self.j0, self.finding_j0 = Signal(32), Signal()
        """The low word of GCM's J0, which need not be saved: it is so many blocks back."""
        with m.If(self.finding_j0):
            m.d.sync += self.j0.eq(datapath.counter[:32] + ~self.length[4:36])
        # These lag ``length`` by a cycle, and blocks are at least two apart.
        self.fresh, self.gcm_full, self.xts_full = Signal(init=1), Signal(), Signal()
        m.d.sync += [
            self.fresh.eq(self.length == 0),
            self.gcm_full.eq(self.length[:36] == GCM_TEXT_LIMIT),
            self.xts_full.eq(self.length[:25] == XTS_TEXT_LIMIT),
        ]
        self.lengths = Cat(Const(0, 3), self.length, Const(0, 3), self.earlier_length)
        self._failure, self._counting, self._taking = Signal(Status), Signal(), Signal()
        self._valid = datapath.step.valid
        self.closing_segment, self.restored = Signal(), Signal()
        """Drive the first to move ``length`` to ``earlier_length``."""
        self.forgetting_length = Signal()
        m.d.comb += gather.o.ready.eq(self._taking & fires(datapath.step) | self.restored)
        with m.If(self._failure != Status.OK):
            m.d.sync += self.status.eq(self._failure)
        with m.If(self.restored):
            m.d.sync += self.length.eq(self.block.data[3:64])
            m.d.sync += self.earlier_length.eq(self.block.data[67:])
        with m.Elif(self.closing_segment | self.forgetting_length):
            m.d.sync += self.length.eq(0)
            with m.If(self.closing_segment):
                m.d.sync += self.earlier_length.eq(self.next_length)
        with m.Elif(self._counting & fires(datapath.step)):
            m.d.sync += self.length.eq(self.next_length)

        step = datapath.step.p
        self._fields = {name: getattr(step, name) for name, _ in Step.as_shape()}
        self._fields |= {name: getattr(step.ending, name) for name, _ in Ending.as_shape()}

    def with_block(self, name: str) -> AbstractContextManager[None]:
        """Add a state that waits for a block."""
        return self.state(name, when=self.gather.o.valid)

    def fail(self, status: Status) -> None:
        self.drive(self._failure, status)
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
        counts: bool = False,
        x: Source = NONE,
        y: Source = NONE,
        state: Term | None = None,
        **fields: Any,
    ) -> Iterator[None]:
        """Offer a step, with the fields of ``Step`` and ``Ending``. The body acts as it is taken.

        With ``take`` the step uses up the block, and with ``counts`` adds it to ``length``.
        """
        m, port = self.m, self.datapath.step
        implied = {"count": 16, "split": 16, "queued": state is not None or "to" in fields}
        if state is not None:
            implied |= {"update": 1, "state": state}
        # The fields head the longest path, to the S-boxes, so they depend on the state alone.
        for name, value in (implied | {"x": x, "y": y} | fields).items():
            self.set(self._fields[name], value)
        self.set(self._taking, take)
        self.set(self._counting, counts)
        self.drive(self._valid)
        with m.If(port.ready):
            yield

    def then(self, following: str, **fields: Any) -> None:
        """Offer a step, and go to the state ``following`` once it is taken."""
        with self.step(**fields):
            self.go(following)

    @contextmanager
    def stream(self, *, emit: bool, again: str = "", **fields: Any) -> Iterator[None]:
        """Take one block of a segment of any length, and ``emit`` as many bytes of the result.

        An empty block only marks the end. The body acts at the end of the segment; before that, the
        next state is ``again``, or this one.
        """
        m, block = self.m, self.block
        fields |= {"count": block.count, "empty": block.count == 0}
        if emit:
            fields |= {"to": To.OUTPUT, "last": block.last, "pause": block.pause}
        with self.unless((block.pause & block.count[:4].any(), Status.BAD_PAUSE)):
            with self.step(take=True, counts=True, **fields):
                with m.If(block.pause):
                    self.go("SAVE")
                with m.Elif(block.last):
                    yield
                if again:
                    with m.Else():
                        self.go(again)

    def load_iv(self, name: str, then: str, **fields: Any) -> None:
        """Add a state that takes an IV of one block."""
        with self.with_block(name):
            with self.unless((~self.is_whole_segment(16), Status.BAD_IV_LENGTH)):
                self.then(then, take=True, **fields)

    def tag(self, name: str, verify: bool, result: Term, **fields: Any) -> None:
        """Add a state that sends the tag, or compares it with the last segment."""
        fields["count"] = self.tag_length
        with (self.with_block if verify else self.state)(name):
            if verify:
                with self.unless((~self.is_whole_segment(self.tag_length), Status.BAD_TAG_LENGTH)):
                    fields |= {"take": True, "y": Source.BLOCK, "to": To.VERDICT}
                    self.then("FINISH", result=result | Term.Y, **fields)
            else:
                self.then("FINISH", result=result, to=To.OUTPUT, last=1, **fields)

    def context(self) -> None:
        """Add the states from ``SAVE`` and ``RESTORE`` on.

        A context is the counter, the state, and the lengths or what CCM keeps in their place.
        """
        block = self.block
        with self.state("SAVE"):
            self.then("SAVE_STATE", y=Source.COUNTER, result=Term.Y, to=To.CONTEXT)
        with self.state("SAVE_STATE"):
            self.then("SAVE_LENGTHS", result=Term.STATE, to=To.CONTEXT)
        with self.state("SAVE_LENGTHS"):
            self.then("FINISH", y=Source.LENGTHS, result=Term.Y, to=To.CONTEXT, last=1)

        with self.with_block("RESTORE"):
            with self.unless((block.last, Status.BAD_CONTEXT)):
                self.then("RESTORE_STATE", take=True, counter=Counter.BLOCK)
        with self.with_block("RESTORE_STATE"):
            with self.unless((block.last, Status.BAD_CONTEXT)):
                self.then("RESTORE_LENGTHS", take=True, y=Source.BLOCK, state=Term.Y)
        with self.with_block("RESTORE_LENGTHS"):
            with self.unless((~self.is_whole_segment(16), Status.BAD_CONTEXT)):
                self.drive(self.restored)
                self.go("RESUME")
