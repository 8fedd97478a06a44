"""The AES block cipher as a ring of rounds."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...models import aes
from ..logic import fires, forward, gate, named, or_all, sweep, view
from .key_schedule import CipherKey, KeySchedule
from .round import mix_columns, shift_rows, sub_bytes


class CipherBlock(data.Struct):
    """A big-endian block, its direction and the bank of its key."""

    data: unsigned(128)
    decrypt: unsigned(1)
    bank: unsigned(1)


class _Tracker(data.Struct):
    """What travels round the ring beside a block."""

    valid: unsigned(1)
    final: unsigned(1)
    key_index: unsigned(4)
    decrypt: unsigned(1)
    bank: unsigned(1)


class AesCipher(wiring.Component):
    """Computes ``models.aes.cipher`` and, if built to ``decrypt``, ``inv_cipher``.

    Each of the ``lanes`` does a round in a cycle and hands its block to the next. With two
    ``banks`` it holds a second key of the same size, for encryption only.

    Latency: Nr cycles, for any key and data; ``lanes`` blocks enter in each ``period``. A key takes
    4 Nr + 5 cycles. It waits until the ring is empty, and blocks wait for it.
    Zeroise: as for an engine.
    """

    key: stream.Interface
    i: stream.Interface
    o: stream.Interface
    zeroise: Signal
    zeroised: Signal

    def __init__(self, lanes: int = 2, *, decrypt: bool = True, banks: int = 1) -> None:
        if not 1 <= lanes <= 14 or banks not in (1, 2):
            raise ValueError(f"AES takes 1 to 14 lanes and 1 or 2 banks, not {lanes} and {banks}")
        self.lanes, self.decrypt, self.banks = lanes, decrypt, banks
        super().__init__(
            {
                "key": In(stream.Signature(CipherKey)),
                "i": In(stream.Signature(CipherBlock)),
                "o": Out(stream.Signature(128)),
                "zeroise": In(1),
                "zeroised": Out(1),
            }
        )

    def period(self, key_length: int) -> int:
        """Return the cycles after which a block's place in the ring is free again."""
        return -(-aes.rounds(key_length) // self.lanes) * self.lanes

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.submodules.schedule = schedule = KeySchedule()
        written = schedule.o.p
        # Nr is even, so in an even ring a lane meets only the round keys of one parity.
        shared_bits = 1 - self.lanes % 2
        # The last cycles flush the S-boxes, under round keys that are zero by then.
        wiping, wipe_row = sweep(m, (16 * self.banks >> shared_bits) + self.lanes)

        def key_store(write: Any, write_row: Any, read_row: Any) -> Any:
            store = Memory(shape=128, depth=2 ** len(read_row), init=[])
            m.submodules += store
            writer, reader = store.write_port(), store.read_port(domain="comb")
            m.d.comb += [
                writer.en.eq(wiping | schedule.o.valid & write),
                writer.addr.eq(Mux(wiping, wipe_row, write_row)),
                writer.data.eq(written.data),  # Zero after a reset.
                reader.addr.eq(read_row),
            ]
            return reader.data

        def banked(row: Any, bank: Any) -> Any:
            return Cat(row, bank[: self.banks - 1])

        def direction(bit: Any) -> Any:
            return bit if self.decrypt else False

        advance = named(m, "advance", ~self.o.valid | self.o.ready)
        trackers = [view(_Tracker, name=f"tracker{lane}") for lane in range(self.lanes)]
        arriving = [view(_Tracker, name=f"arriving{lane}") for lane in range(self.lanes)]
        states = [Signal(128, name=f"state{lane}") for lane in range(self.lanes)]
        exits = {(aes.rounds(length) - 1) % self.lanes for length in aes.KEY_LENGTHS}
        results = []

        for lane, tracker in enumerate(trackers):
            enable = wiping | advance & arriving[lane].valid
            substituted = sub_bytes(m, states[lane], enable, direction(arriving[lane].decrypt))
            with m.If(advance):
                m.d.sync += tracker.eq(arriving[lane])

            inverse = direction(tracker.decrypt)
            round_key = key_store(
                written.index[0] != lane % 2 if shared_bits else 1,
                banked(written.index[shared_bits:], written.bank),
                banked(tracker.key_index[shared_bits:], tracker.bank),
            )
            shifted = named(m, "shifted", shift_rows(substituted, inverse))
            keyed = named(m, "keyed", shifted ^ round_key)
            if lane in exits:
                results.append((tracker.valid & tracker.final, keyed))

            following = (lane + 1) % self.lanes
            mixed = mix_columns(m, named(m, "unmixed", Mux(inverse, keyed, shifted)), inverse)
            key_index = named(m, "key_index", (tracker.key_index + Mux(inverse, -1, 1))[:4])
            m.d.comb += [
                states[following].eq(Mux(inverse, mixed, mixed ^ round_key)),
                arriving[following].eq(tracker),
                arriving[following].valid.eq(tracker.valid & ~tracker.final),
                arriving[following].key_index.eq(key_index),
                arriving[following].final.eq(key_index == Mux(inverse, 0, schedule.rounds)),
            ]

        # The first round key of each direction: bank 0 forward, bank 0 inverse, bank 1 forward.
        inverse = direction(self.i.p.decrypt)
        whitening = key_store(
            (written.index == 0) | written.last & self.decrypt,
            banked(written.last[: self.decrypt], written.bank),
            banked(self.i.p.decrypt[: self.decrypt], self.i.p.bank),
        )
        have_key = Signal()
        with m.If(schedule.o.valid & written.last):
            m.d.sync += have_key.eq(1)
        free = named(m, "free", ~trackers[-1].valid | trackers[-1].final)
        with m.If(free):
            m.d.comb += [
                states[0].eq(self.i.p.data ^ whitening),
                arriving[0].valid.eq(fires(self.i)),
                arriving[0].final.eq(0),
                arriving[0].key_index.eq(Mux(inverse, schedule.rounds - 1, 1)),
                arriving[0].decrypt.eq(inverse),
                arriving[0].bank.eq(self.i.p.bank),
            ]

        empty = ~or_all(tracker.valid for tracker in trackers)
        m.d.comb += [
            *forward(self.key, schedule.i, empty & ~wiping),
            schedule.i.payload.eq(self.key.payload),
            self.i.ready.eq(advance & free & have_key & ~schedule.busy & ~self.key.valid),
            self.o.valid.eq(or_all(leaving for leaving, _ in results)),
            # Earlier rounds would give the key away.
            self.o.payload.eq(or_all(gate(leaving, keyed) for leaving, keyed in results)),
            self.zeroised.eq(~wiping),
        ]
        return ResetInserter(self.zeroise)(m)
