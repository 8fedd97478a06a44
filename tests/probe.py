"""A small engine with every port of the shape, written as a user would write one."""

from amaranth import Cat, Const, Module, ResetInserter, Signal

from cryptotile.engines import (
    CHILD,
    Engine,
    JobControl,
    Key,
    KeyReader,
    Operation,
    Segment,
    Use,
    beats,
)
from cryptotile.engines.logic import fires, forward
from cryptotile.host.testing import Outcome
from cryptotile.soc import SystemProfile
from cryptotile.tile import TileProfile

KIND = 24
_TEXT = (Segment("text"),)
_MASKING, _DERIVING = Key(KIND, Use.ENCRYPT), Key(KIND, Use.DERIVE)

COPY = Operation("prob", 0, "copy", _TEXT, ("text",))
FOLD = Operation("prob", 1, "fold", (Segment("text", 8, 1),), ("sum",), (_MASKING,), context_size=8)
PAIR = Operation("prob", 2, "pair", _TEXT, ("sum",), (_MASKING, _MASKING))
DERIVE = Operation("prob", 3, "derive", _TEXT, keys=(_DERIVING,), makes=CHILD)
MINT = Operation("prob", 4, "mint", _TEXT, makes=_MASKING, draws=True)
LEAK = Operation("prob", 5, "leak", _TEXT, keys=(_DERIVING,), makes=CHILD)
"""It breaks its table, and sends its secret out on ``o``."""


def fold(*segments):
    total = 0
    for beat in (beat for segment in segments for beat in beats(segment)):
        total = (total << 1 | total >> 63) % 2**64 ^ beat["data"]
    return total.to_bytes(8, "little")


def model(job):
    [text] = job.segments
    if job.operation == COPY:
        return Outcome((text,))
    if job.operation == MINT:
        return Outcome(secret=fold(*job.random), draws=(text,))
    total = fold(*job.keys, text)
    return Outcome(secret=total) if job.operation.makes else Outcome((total,))


class Probe(Engine):
    """Folds its keys and then its text into 64 bits."""

    name = "prob"

    def __init__(self, operations=(COPY, FOLD, PAIR, DERIVE, MINT, LEAK)):
        super().__init__(operations)

    def elaborate(self, platform):
        top, m = Module(), Module()
        top.submodules.job = job = JobControl(self)
        top.submodules.work = ResetInserter(~job.running)(m)
        top.d.comb += self.zeroised.eq(1)
        m.submodules.keys = keys = KeyReader(self)
        total, keys_read = Signal(64), Signal(2)

        def runs(*operations):
            return job.runs(lambda op: op in operations)

        def absorb(port, then):
            m.d.comb += port.ready.eq(1)
            with m.If(port.valid & ((port.p.count != 0) | ~port.p.pause)):
                m.d.sync += total.eq(total.rotate_left(1) ^ port.p.data)
            with m.If(port.valid & port.p.last):
                m.next = then

        def relay(port, then):
            m.d.comb += [*forward(job.i, port), port.p.eq(job.i.p)]
            with m.If(fires(port) & port.p.last):
                m.next = then

        def send(port):
            m.d.comb += [port.valid.eq(1), port.p.eq(Cat(total, Const(8, 4), 1))]
            with m.If(port.ready):
                m.next = "DONE"

        with m.FSM():
            with m.State("START"), m.If(job.running):
                with m.If(runs(COPY)):
                    m.next = "COPY"
                with m.Elif(runs(MINT)):
                    m.next = "DRAW"
                with m.Elif(job.command.resume):
                    m.next = "RESTORE"
                with m.Elif(keys_read != job.look_up(lambda op: len(op.keys), 2)):
                    m.d.sync += keys_read.eq(keys_read + 1)
                    m.next = "KEY"
                with m.Else():
                    m.next = "TEXT"
            with m.State("COPY"):
                relay(self.o, "DONE")
            with m.State("DRAW"):
                if self.has("draw"):
                    relay(self.draw, "RANDOM")
            with m.State("RANDOM"):
                if self.has("draw"):
                    absorb(self.random, "SEND")
            with m.State("KEY"):
                absorb(keys.o, "START")
            with m.State("RESTORE"):
                absorb(job.i, "TEXT")
            with m.State("TEXT"):
                absorb(job.i, "SEND")
                with m.If(job.i.valid & job.i.p.pause):
                    m.next = "SAVE"
            with m.State("SAVE"):
                send(self.save)
            with m.State("SEND"):
                with m.If(runs(DERIVE, MINT)):
                    send(self.secret)
                with m.Else():
                    send(self.o)
            with m.State("DONE"):
                m.d.comb += job.finish.eq(1)
        return ResetInserter(self.zeroise)(top)


def without_draws():
    return Probe((COPY, FOLD, PAIR, DERIVE))


PROFILE = SystemProfile("probe", TileProfile((without_draws,)), ram_size=2**15, rom_size=2**15)
