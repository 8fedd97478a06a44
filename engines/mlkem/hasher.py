"""Runs ML-KEM's hashes on a ``KeccakPort``, each while the last one's output is still read."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..logic import fires, gate, named, view
from ..sha3.port import KeccakPort
from .instructions import Hash, Message

SEED_WORDS = 4


class Word(data.Struct):
    data: unsigned(64)
    last: unsigned(1)


class Hasher(wiring.Component):
    """Hashes ``words``, or a seed that it reads at ``seed_address``. Output comes on ``to_mover``
    or ``to_line`` until that side raises ``release``.

    It starts on the next seed once it has made the blocks that the instruction asks for. Rejection
    sampling now and then is ``hungry`` for more. Then it hashes the earlier seed again, squeezes
    for as long as needed, and begins the later one anew.
    """

    instruction: In(stream.Signature(Hash))
    keccak: Out(KeccakPort)
    words: In(stream.Signature(Word))
    seed_address: Out(3)
    seed: In(64)
    to_mover: Out(stream.Signature(64))
    to_line: Out(stream.Signature(64))
    release: In(1)
    hungry: In(1)

    def elaborate(self, platform: Any) -> Module:
        m, keccak = Module(), self.keccak
        latest, lent_hash, job = view(Hash), view(Hash), view(Hash)
        busy, repeating, blocks = Signal(), Signal(), Signal(2)
        lent = Signal()  # The snapshot belongs to the reader of ``lent_hash``,
        unread, spent = Signal(), Signal()  # has lanes left, or is the last that was planned.

        m.d.comb += self.instruction.ready.eq(~busy)
        with m.If(fires(self.instruction)):
            m.d.sync += [busy.eq(1), latest.eq(self.instruction.p)]

        word, word_valid = Signal(64), Signal()
        for_line = lent_hash.message != Message.WORDS
        for port, chosen in ((self.to_mover, ~for_line), (self.to_line, for_line)):
            m.d.comb += [port.valid.eq(word_valid & chosen), port.payload.eq(word)]
        free = named(
            m, "free", ~word_valid | Mux(for_line, self.to_line.ready, self.to_mover.ready)
        )
        final_lane = named(m, "final_lane", keccak.index == lent_hash.last_lane)
        with m.If(free):
            m.d.sync += word_valid.eq(unread)
            with m.If(unread):
                m.d.sync += [word.eq(keccak.lane_out), keccak.index.eq(keccak.index + 1)]
                m.d.sync += unread.eq(~final_lane)

        # The snapshot's enable has a wide reach, so it comes from registers.
        copying, emptying = Signal(), Signal(init=1)
        m.d.sync += [copying.eq(0), emptying.eq(0)]
        m.d.comb += keccak.copy.eq(copying | emptying)
        with m.If(copying):
            m.d.sync += [unread.eq(1), keccak.index.eq(0)]

        drained = ~copying & ~unread & ~word_valid
        starved = named(m, "starved", self.hungry & for_line & spent & drained)
        stopping = named(m, "stopping", starved | self.release & repeating)
        seeded, place = job.message != Message.WORDS, keccak.place
        m.d.comb += [
            self.seed_address.eq(Cat(place[:2], job.message == Message.SIGMA)),
            keccak.last_lane.eq(job.last_lane),
        ]
        with m.If(fires(keccak)):
            m.d.sync += [keccak.valid.eq(0), keccak.ending.eq(0)]

        def send_block() -> None:
            m.d.sync += [keccak.valid.eq(1), place.eq(0)]

        def go(state: str) -> None:
            with m.If(~stopping):
                m.next = state

        def obey_stop() -> None:
            with m.If(stopping):
                m.next = "IDLE"

        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += keccak.clear.eq(1)
                m.d.sync += emptying.eq(~lent)
                m.d.sync += [keccak.valid.eq(0), keccak.ending.eq(0), place.eq(0), blocks.eq(0)]
                m.d.sync += job.eq(Mux(repeating, lent_hash, latest))
                # Words cannot be read again, so their hash must not risk being interrupted.
                with m.If(repeating | busy & (~lent | (latest.message != Message.WORDS))):
                    go("ABSORB")
            with m.State("ABSORB"):
                obey_stop()
                m.d.comb += keccak.lane_in.eq(Mux(seeded, self.seed, self.words.p.data))
                m.d.comb += self.words.ready.eq(~seeded & ~keccak.valid)
                with m.If(seeded | fires(self.words)):
                    m.d.comb += [keccak.storing.eq(1), keccak.announce.eq(1)]
                    m.d.sync += place.eq(place + 1)
                    with m.If(place == job.last_lane):
                        send_block()
                    with m.If(Mux(seeded, place == SEED_WORDS - 1, self.words.p.last)):
                        go("PAD")
            with m.State("PAD"):  # FIPS 202, 5.1
                obey_stop()
                m.d.comb += keccak.lane_in.eq(job.tail)
                with m.If(~keccak.valid):
                    m.d.comb += keccak.storing.eq(1)
                    m.d.sync += keccak.ending.eq(1)
                    send_block()
                    go("PERMUTE")
            with m.State("PERMUTE"):
                obey_stop()
                with m.If(~keccak.valid):
                    send_block()
                    go("SQUEEZE")
            with m.State("SQUEEZE"):
                obey_stop()
                given_before = repeating & (blocks != job.blocks)
                our_turn = (~unread | final_lane & free) & ((blocks != 0) | ~lent)
                with m.If(keccak.settled & ~keccak.valid & (given_before | our_turn)):
                    m.d.sync += blocks.eq(blocks + gate(blocks != job.blocks, 1))
                    with m.If(~given_before):
                        m.d.sync += [copying.eq(1), lent.eq(1), lent_hash.eq(job)]
                    with m.If(repeating | (blocks + 1 != job.blocks)):
                        send_block()
                    with m.Else():
                        m.d.sync += [busy.eq(0), spent.eq(1)]
                        m.next = "IDLE"

        with m.If(starved):
            m.d.sync += [repeating.eq(1), spent.eq(0)]
        with m.If(self.release):
            m.d.sync += [flag.eq(0) for flag in (lent, spent, repeating)]
            m.d.sync += [flag.eq(0) for flag in (copying, unread, word_valid)]
        return m
