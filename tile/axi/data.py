"""A socket's data on a 128-bit AXI4 port, for someone else's DMA."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal

from ...engines import Beat
from ...engines.logic import fires, gate, named, view
from .. import access
from . import subordinate

END_SEGMENT, PAUSE_SEGMENT = 0x10000, 0x10010
"""A write of anything here ends a segment, or pauses in it. Data is anywhere below."""
ADDRESS_BITS = 17
_SIZE = 4  # AXI's name for 16 bytes.


def serve_data(axi: Any, port: Any) -> Module:
    """Only a job's own privilege may use the port, and only while the job runs."""
    m, job, word = Module(), Module(), Signal(128)
    m.submodules.job = ResetInserter(~port.open)(job)
    write, read = subordinate.writes(m, axi), subordinate.reads(m, axi, word)
    for each in (write, read):
        refused = ~port.open | ~access.holds(each.privilege, port.privilege)
        fault = (
            _write(job, write, axi.w.p, port.i) if each is write else _read(job, read, port.o, word)
        )
        m.d.comb += each.error.eq(refused | fault)
        with m.If(each.done & each.error):
            m.d.comb += port.refused.eq(1)
            m.d.sync += port.refused_privilege.eq(each.privilege)
    return m


def _write(m: Module, write: Any, given: Any, beats: Any) -> Any:
    """Each beat is held back until what follows shows whether it is the last. Return a fault."""
    held, high = view(Beat), Signal()
    strobes = named(m, "strobes", given.strb.word_select(high, 8))
    marks = write.address >= END_SEGMENT
    m.d.comb += [beats.p.eq(held), beats.p.last.eq(marks)]
    m.d.comb += beats.p.pause.eq(write.address == PAUSE_SEGMENT)
    with m.If(write.valid & (write.error | ~marks & (strobes == 0))):
        m.d.comb += write.done.eq(1)
    with m.Elif(write.valid):
        m.d.comb += beats.valid.eq(marks | (held.count != 0))
        with m.If(beats.ready | ~beats.valid):
            m.d.comb += write.done.eq(marks | high | ~given.strb[8])
            m.d.sync += [
                held.data.eq(gate(~marks, given.data.word_select(high, 64))),
                held.count.eq(gate(~marks, sum(strobes))),
                high.eq(~write.done),
            ]
    gaps = (given.strb & (given.strb + 1)).any() | held.count[:3].any() & given.strb.any()
    return Mux(marks, ~write.address.matches(END_SEGMENT, PAUSE_SEGMENT), gaps)


def _read(m: Module, read: Any, beats: Any, word: Any) -> Any:
    """Each segment of output starts a word, and zeros fill its last. Return a fault."""
    low, high = Signal(64), Signal()
    m.d.comb += [
        word.eq(Mux(high, Cat(low, beats.p.data), beats.p.data)),
        beats.ready.eq(read.valid & ~read.error),
        read.done.eq(read.valid & read.error | fires(beats) & (high | beats.p.last)),
    ]
    with m.If(fires(beats)):
        m.d.sync += [low.eq(gate(~read.done, beats.p.data)), high.eq(~read.done)]
    return (read.burst.size != _SIZE) | read.address[:_SIZE].any() | (read.address >= END_SEGMENT)
