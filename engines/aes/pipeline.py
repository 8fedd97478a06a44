"""The AES block cipher with every round laid out."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...models import aes
from ..logic import fires, forward, gate, named, sweep
from .key_schedule import KeySchedule
from .round import mix_columns, shift_rows, sub_bytes


class AesPipeline(wiring.Component):
    """Computes ``models.aes.cipher``, or with ``decrypt`` its inverse, on big-endian blocks.

    ``key`` takes ``key_length`` bytes, eight at a time, the first in bits 0 to 7. It waits until
    the pipeline is empty, and blocks wait for it. Nothing else stalls, so ``o`` has no ``ready``.

    Latency: ``latency`` cycles, and a block in every cycle, for any key and data.
    Zeroise: as for an engine.
    """

    key: stream.Interface
    i: stream.Interface
    o: Any
    zeroise: Signal
    zeroised: Signal

    def __init__(self, key_length: int = 16, *, decrypt: bool = False) -> None:
        self.key_length, self.decrypt = key_length, decrypt
        self.rounds = aes.rounds(key_length)
        self.latency = 3 * self.rounds + 1
        super().__init__(
            {
                "key": In(stream.Signature(64)),
                "i": In(stream.Signature(128)),
                "o": Out(wiring.Signature({"payload": Out(128), "valid": Out(1)})),
                "zeroise": In(1),
                "zeroised": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.submodules.schedule = schedule = KeySchedule(relaxed=True)
        wiping, _ = sweep(m, self.latency + 8)

        def register(name: str, value: Any) -> Signal:
            """A reset would have to cross the chip in one cycle, so zeros flush these instead."""
            signal = Signal(len(value), name=name, reset_less=True)
            m.d.sync += signal.eq(value)
            return signal

        written, round_keys = register("written", schedule.o.p.data), []
        for index in range(self.rounds + 1):
            round_keys.append(Signal(128, name=f"round_key{index}", reset_less=True))
            wanted = register("wanted", wiping | schedule.o.valid & (schedule.o.p.index == index))
            with m.If(wanted):
                m.d.sync += round_keys[-1].eq(written)
        first, *middle, last = round_keys[:: -1 if self.decrypt else 1]

        # Block RAM takes most of a cycle to answer, so each round has one for that alone.
        def substitute(state: Any) -> Any:
            substituted = sub_bytes(m, register("state", state), 1, self.decrypt)
            return named(
                m, "shifted", shift_rows(register("substituted", substituted), self.decrypt)
            )

        state = substitute(gate(fires(self.i), self.i.payload) ^ first)
        for round_key in middle:
            if self.decrypt:
                state = substitute(mix_columns(m, named(m, "keyed", state ^ round_key), True))
            else:
                state = substitute(mix_columns(m, state) ^ round_key)

        in_flight, empty, have_key = Signal(self.latency - 1), Signal(init=1), Signal()
        m.d.sync += [
            in_flight.eq(Cat(fires(self.i), in_flight)),
            empty.eq(~fires(self.i) & (in_flight == 0)),
            self.o.valid.eq(in_flight[-1]),
            # Idle stages hold the encryption of zeros, which is GCM's secret subkey.
            self.o.payload.eq(gate(in_flight[-1], state ^ last)),
        ]
        complete = register("complete", schedule.o.valid & schedule.o.p.last)
        with m.If(fires(self.key)):
            m.d.sync += have_key.eq(0)
        with m.Elif(complete & ~wiping):
            m.d.sync += have_key.eq(~schedule.busy)
        m.d.comb += [
            *forward(self.key, schedule.i, empty & ~wiping),
            schedule.i.p.data.eq(self.key.payload),
            schedule.i.p.size.eq(self.key_length // 8 - 2),
            self.i.ready.eq(have_key & ~self.key.valid),
            self.zeroised.eq(~wiping),
        ]
        return ResetInserter(self.zeroise)(m)
