"""The DRBG with its health tests, for use outside a tile."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..shape import Engine
from .engine import DrbgEngine
from .entropy import EntropySource


def seed_from(m: Module, noise: Any, drbg: Any, source: EntropySource) -> None:
    """Put ``source`` between the samples on the port ``noise`` and a ``DrbgEngine``'s ports."""
    wiring.connect(m, wiring.flipped(noise), source.noise)
    wiring.connect(m, drbg.noise_request, source.request)
    wiring.connect(m, source.o, drbg.noise)
    m.d.comb += [source.cancel.eq(drbg.zeroise), drbg.noise_failed.eq(source.failed)]


class RngEngine(Engine):
    """A ``DrbgEngine`` that takes samples on ``noise``. ``failed`` lasts until a reset.

    With no socket to ask whether debug is allowed, it refuses to give out raw noise.
    """

    name = DrbgEngine.name

    noise: stream.Interface
    failed: Signal

    def __init__(self, *, reseed_interval: int = 4096) -> None:
        self._drbg = DrbgEngine(reseed_interval=reseed_interval, raw_noise=False)
        super().__init__(self._drbg.operations, noise=In(stream.Signature(1)), failed=Out(1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.drbg = drbg = self._drbg
        m.submodules.source = source = EntropySource(drbg.claim)
        seed_from(m, self.noise, drbg, source)
        for name in ("command", "i", "o", "secret", "result"):
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(drbg, name))
        m.d.comb += [drbg.zeroise.eq(self.zeroise), self.zeroised.eq(drbg.zeroised)]
        m.d.comb += self.failed.eq(source.failed)
        return m
