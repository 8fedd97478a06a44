"""SHA-3 and ML-KEM as one engine, on one Keccak."""

from collections.abc import Iterable
from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring

from ...models.mlkem import PARAMETERS
from ..logic import fires, gate, look_up, or_all
from ..mac import HashEngine
from ..sha3.port import ClientSponge, KeccakPort, PortedKeccak
from ..sha3.sponge import RATES
from ..shape import Engine
from .engine import MlKemClient


class _Hashes(HashEngine):
    name = "sha3"


class Sha3MlKemEngine(Engine):
    """All that ``Sha3Engine`` and ``MlKemEngine`` do, a job at a time.

    Each half clears Keccak when its job ends, and sees only zeros of it during the other's.
    """

    name = "sha3"

    def __init__(self, sets: Iterable[str] = PARAMETERS, butterflies: int = 8) -> None:
        self._sponge = ClientSponge()
        self._hashes, self._kem = _Hashes(self._sponge), MlKemClient(sets, butterflies)
        super().__init__(self._hashes.operations + self._kem.operations)

    def elaborate(self, platform: Any) -> Any:
        top, m = Module(), Module()
        top.submodules.turns = ResetInserter(self.zeroise)(m)
        top.submodules.hashes, top.submodules.kem = hashes, kem = self._hashes, self._kem
        top.submodules.keccak = keccak = PortedKeccak(RATES)
        top.d.comb += [part.zeroise.eq(self.zeroise) for part in (hashes, kem, keccak)]
        top.d.comb += self.zeroised.eq(hashes.zeroised & kem.zeroised)

        busy, kems_turn, kem_had_key = Signal(), Signal(), Signal()
        code = self.command.p.operation
        for_kem = look_up(m, "for_kem", code, {op.code: 1 for op in kem.operations}, 1)
        keyed = look_up(m, "keyed", code, {op.code: 1 for op in self.operations if op.keys}, 1)
        m.d.comb += [
            self.command.ready.eq(~busy & self.zeroised),
            hashes.command.valid.eq(fires(self.command) & ~for_kem),
            kem.command.valid.eq(fires(self.command) & for_kem),
            hashes.command.p.eq(self.command.p),
            kem.command.p.eq(self.command.p),
            kem.command.p.same_key.eq(self.command.p.same_key & kem_had_key),
        ]
        with m.If(fires(self.command)):
            m.d.sync += [busy.eq(1), kems_turn.eq(for_kem)]
            with m.If(keyed):
                m.d.sync += kem_had_key.eq(for_kem)
        with m.If(fires(self.result)):
            m.d.sync += busy.eq(0)

        # A half that has no job takes nothing, and offers only zeros and its last result.
        for name in ("i", "key", "random", "o", "secret", "save", "draw", "result"):
            outer = getattr(self, name)
            inner = [getattr(half, name) for half in (hashes, kem) if half.has(name)]
            if name in ("i", "key", "random"):
                m.d.comb += outer.ready.eq(or_all(port.ready for port in inner))
                for port in inner:
                    m.d.comb += [port.valid.eq(outer.valid), port.payload.eq(outer.payload)]
            else:
                offers = [Value.cast(port.payload) for port in inner]
                if name == "result":
                    offers = [Mux(kems_turn, *reversed(offers))]
                m.d.comb += Value.cast(outer.payload).eq(or_all(offers))
                m.d.comb += outer.valid.eq(or_all(port.valid for port in inner))
                m.d.comb += [port.ready.eq(outer.ready) for port in inner]

        for name, member in KeccakPort.members.items():
            shared = getattr(keccak.port, name)
            ours, theirs = getattr(kem.keccak, name), getattr(self._sponge.keccak, name)
            if member.flow == wiring.Out:
                m.d.comb += shared.eq(Mux(kems_turn, ours, theirs))
            else:
                m.d.comb += ours.eq(gate(kems_turn, shared))
                m.d.comb += theirs.eq(gate(~kems_turn, shared))
        return top
