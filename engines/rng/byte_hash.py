"""SHA-256 of messages that come a byte at a time."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...models import hash_drbg, sha2
from ..logic import fires, gate, look_up, named, sweep
from ..sha2 import Compressor
from ..sha2.hash import initial_words


class Symbol(data.Struct):
    """A byte, or the ``end`` of a message. One seed may come ``backward``, as sums are made."""

    byte: unsigned(8)
    backward: unsigned(1)
    end: unsigned(1)


class ByteHash(wiring.Component):
    """Fills one block while it compresses the last. A message has under 2 KiB, and a digest is
    four big-endian words. After a reset it wipes its blocks before it is ``idle``."""

    i: In(stream.Signature(Symbol))
    o: Out(stream.Signature(64))
    idle: Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.blocks = blocks = Memory(shape=64, depth=16, init=[])
        full, final = Signal(2), Signal(2)  # For each of the two blocks.
        filled = self._fill(m, blocks.write_port(granularity=8), full, final)
        compressed = self._compress(m, blocks.read_port(domain="comb"), full, final)
        m.d.comb += self.idle.eq(filled & compressed & ~full.any())
        return m

    def _fill(self, m: Module, writer: Any, full: Signal, final: Signal) -> Any:
        symbol, block, place, length = self.i.p, Signal(), Signal(6), Signal(11)
        padding, marked, closing = Signal(), Signal(), Signal()
        wiping, wipe_row = sweep(m, 16)
        room = named(m, "room", ~full.bit_select(block, 1) & ~wiping)
        writing = named(m, "writing", room & (padding | self.i.valid & ~symbol.end))

        bits = Cat(Const(0, 3), length, Const(0, 2))  # FIPS 180-4, 5.1.1
        trailer = gate(closing & place[1:].all(), bits.word_select(~place[0], 8))
        byte = Mux(padding, Mux(marked, trailer, 0x80), gate(~wiping, symbol.byte))
        at = named(
            m, "at", Mux(symbol.backward & ~padding, hash_drbg.SEED_LENGTH - 1 - place, place)
        )
        m.d.comb += [
            self.i.ready.eq(room & ~padding),
            writer.addr.eq(Mux(wiping, wipe_row, Cat(at[3:6], block))),
            writer.data.eq(named(m, "byte", byte[:8]).replicate(8)),
            writer.en.eq(Mux(wiping, 0xFF, writing << ~at[:3])),
        ]
        with m.If(fires(self.i)):
            m.d.sync += [padding.eq(symbol.end), length.eq(length + ~symbol.end)]
        with m.If(writing):
            m.d.sync += [place.eq(place + 1), marked.eq(padding)]
            with m.If(padding & (place == 55)):
                m.d.sync += closing.eq(1)
            with m.If(place.all()):
                m.d.sync += [
                    full.bit_select(block, 1).eq(1),
                    final.bit_select(block, 1).eq(closing),
                ]
                m.d.sync += block.eq(~block)
                with m.If(closing):
                    m.d.sync += Cat(padding, marked, closing, length).eq(0)
        return ~wiping & ~padding

    def _compress(self, m: Module, reader: Any, full: Signal, final: Signal) -> Any:
        m.submodules.compressor = core = Compressor(sha2.COMPRESS_256, rounds_per_cycle=1)
        block, row = Signal(), Signal(3)
        initial = dict(enumerate(initial_words(sha2.HASHES["sha256"])))
        m.d.comb += [
            reader.addr.eq(Cat(row, block)),
            core.i.payload.eq(reader.data),
            core.tail.eq(look_up(m, "initial", row[:2], initial, 64)),
            self.o.payload.eq(core.head),
        ]
        with m.FSM() as fsm:
            with m.State("LOAD"):
                m.d.comb += core.shift.eq(1)
                with m.If(row == 3):
                    m.next = "BLOCK"
            with m.State("BLOCK"):
                m.d.comb += core.i.valid.eq(full.bit_select(block, 1))
                with m.If(fires(core.i)):
                    m.d.sync += row.eq(row + 1)
                    with m.If(row.all()):
                        m.d.sync += [full.bit_select(block, 1).eq(0), block.eq(~block)]
                        with m.If(final.bit_select(block, 1)):
                            m.next = "DIGEST"
            with m.State("DIGEST"):  # The initial value goes in as the digest comes out.
                m.d.comb += [self.o.valid.eq(core.idle), core.shift.eq(fires(self.o))]
                with m.If(core.shift & (row == 3)):
                    m.next = "BLOCK"
        with m.If(core.shift):
            m.d.sync += row.eq((row + 1)[:2])
        return fsm.ongoing("BLOCK")
