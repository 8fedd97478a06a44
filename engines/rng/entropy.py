"""From noise to tested bytes."""

from math import ceil
from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...models.hash_drbg import REQUEST_LIMIT, STRENGTH
from ...models.health import LAGS, PERIOD_WINDOW, WINDOW, Claim
from ..logic import fires, gate, named

COUNT = range(REQUEST_LIMIT + 1)


def seed_size(claim: Claim) -> int:
    """Return the bytes of noise that hold twice the DRBG's strength. It needs one and a half."""
    return ceil(2 * STRENGTH / claim.entropy)


class NoiseByte(data.Struct):
    """Eight samples, the first in bit 0."""

    byte: unsigned(8)
    last: unsigned(1)


class HealthTests(wiring.Component):
    """Runs the tests of ``models.health`` on each ``sample`` that is ``valid``.

    ``passed`` pulses after each window with no alarm so far. ``failed`` rises two cycles after the
    sample that raised one, and only a reset lowers it.
    """

    sample: In(1)
    valid: In(1)
    passed: Out(1)
    failed: Out(1)

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        repeats, alike = self._claim.repetition_cutoff, self._claim.proportion_cutoff
        history, differed = Signal(LAGS[-1]), Signal(len(LAGS))
        run, ones, seen = (
            Signal(range(repeats + 1)),
            Signal(range(WINDOW + 1)),
            Signal(range(WINDOW)),
        )
        window_ended, period_ended = Signal(), Signal()

        m.d.sync += [
            window_ended.eq(self.valid & seen.all()),
            period_ended.eq(self.valid & (seen % PERIOD_WINDOW == PERIOD_WINDOW - 1)),
            ones.eq(gate(~window_ended, ones) + (self.valid & self.sample)),
        ]
        differs = gate(self.valid, history[LAGS[0] - 1 :] ^ self.sample.replicate(len(LAGS)))
        m.d.sync += differed.eq(gate(~period_ended, differed) | differs)
        with m.If(self.valid):
            m.d.sync += [history.eq(Cat(self.sample, history)), seen.eq(seen + 1)]
            m.d.sync += run.eq(Mux(self.sample == history[0], run + 1, 1))

        biased = window_ended & ((ones >= alike) | (ones <= WINDOW - alike))
        alarm = named(m, "alarm", (run == repeats) | biased | period_ended & ~differed.all())
        m.d.sync += self.failed.eq(self.failed | alarm)
        m.d.sync += self.passed.eq(window_ended & ~self.failed & ~alarm)
        return m


class EntropySource(wiring.Component):
    """Answers each ``request`` for a count of bytes with as many on ``o``, from samples that go
    nowhere else. It always takes ``noise``, and nothing but a reset touches its tests.

    No byte comes before the start-up test has passed or after ``failed``. The last waits until
    every sample of the request is in a window that has passed. Samples are lost while ``o`` stalls.
    ``spare`` carries those that no request takes. ``cancel`` drops the request.
    """

    noise: In(stream.Signature(1))
    request: In(stream.Signature(COUNT))
    o: Out(stream.Signature(NoiseByte))
    cancel: In(1)
    spare: Out(1)
    started: Out(1)
    failed: Out(1)

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        top, m = Module(), Module()
        top.submodules.tests = tests = HealthTests(self._claim)
        top.submodules.gathering = ResetInserter(self.cancel | tests.failed)(m)
        sample, left = self.noise.payload, Signal(COUNT)
        top.d.comb += [
            self.noise.ready.eq(1),
            tests.sample.eq(sample),
            tests.valid.eq(self.noise.valid),
            self.failed.eq(tests.failed),
        ]
        top.d.sync += self.started.eq(self.started | tests.passed)
        top.d.sync += self.spare.eq(self.noise.valid & sample & (left == 0))

        byte, bits = Signal(8), Signal(range(9))
        vouched, lately = Signal(), Signal()
        taking = named(m, "taking", self.noise.valid & (left != 0) & ~bits[3])
        m.d.sync += lately.eq(taking)  # A verdict that comes now knows nothing of that sample.
        with m.If(taking):
            m.d.sync += [byte.eq(Cat(byte[1:], sample)), bits.eq(bits + 1), vouched.eq(0)]
        with m.Elif(tests.passed & ~lately):
            m.d.sync += vouched.eq(1)
        m.d.comb += [
            self.request.ready.eq((left == 0) & self.started & ~tests.failed),
            self.o.valid.eq(bits[3] & (vouched | ~self.o.p.last) & ~tests.failed),
            self.o.p.byte.eq(gate(self.o.valid, byte)),
            self.o.p.last.eq(left == 1),
        ]
        with m.If(fires(self.request)):
            m.d.sync += left.eq(self.request.payload)
        with m.If(fires(self.o)):
            m.d.sync += [left.eq(left - 1), byte.eq(0), bits.eq(0)]
        return top
