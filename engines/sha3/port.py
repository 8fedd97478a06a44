"""Keccak behind a port that moves a lane at a time, so that several clients can take turns."""

from collections.abc import Iterable
from typing import Any

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .keccak import Keccak
from .sponge import Filling, Sponge, gather, lane_at

KeccakPort = wiring.Signature(
    {
        "clear": Out(1),
        "lane_in": Out(64),
        "storing": Out(1),
        "place": Out(5),
        "ending": Out(1),
        "last_lane": Out(5),
        "valid": Out(1),
        "ready": In(1),
        "announce": Out(1),
        "settled": In(1),
        "copy": Out(1),
        "index": Out(5),
        "lane_out": In(64),
    }
)
"""As a client sees it. ``clear`` empties the state and the block. The block fills as ``Filling``
says; ``valid``, ``ready``, ``settled`` and, a cycle late, ``announce`` are those of ``Keccak``.
``copy`` takes a snapshot of the state, whose lane ``index`` is ``lane_out``, so the rounds can go
on meanwhile. An idle client holds ``clear`` and ``copy``, which soon leaves nothing of its work."""


class PortedKeccak(wiring.Component):
    """The other side of a ``KeccakPort``. It pads at the ``rates`` given, in bytes."""

    port: In(KeccakPort)
    zeroise: In(1)

    def __init__(self, rates: Iterable[int]) -> None:
        self._rates = sorted(rates)
        super().__init__()

    def elaborate(self, platform: Any) -> Any:
        top, m, port = Module(), Module(), self.port
        top.submodules.state = ResetInserter(port.clear)(m)
        m.submodules.keccak = keccak = Keccak()
        filling = Filling(port.lane_in, port.storing, port.place, port.ending, port.last_lane)
        gather(m, keccak, filling, self._rates)
        m.d.sync += keccak.announce.eq(port.announce)  # It reaches the enable of every lane.
        snapshot = [Signal(64, name=f"snapshot{n}") for n in range(25)]
        with top.If(port.copy):
            top.d.sync += [x.eq(keccak.state.word_select(n, 64)) for n, x in enumerate(snapshot)]
        top.d.comb += [
            keccak.i.valid.eq(port.valid),
            port.ready.eq(keccak.i.ready),
            port.settled.eq(keccak.settled),
            port.lane_out.eq(lane_at(top, snapshot, port.index)),
        ]
        return ResetInserter(self.zeroise)(top)


class _Remote:
    """Stands for a ``Keccak`` that is behind ``port``, and whose snapshot follows its state."""

    def __init__(self, m: Module, port: Any) -> None:
        self.i, self.announce, self.settled = port, Signal(), Signal()
        copied = Signal()
        m.d.sync += copied.eq(port.settled)
        m.d.comb += self.settled.eq(port.settled & copied)


class ClientSponge(Sponge):
    """The sponge, with a ``KeccakPort`` in place of a Keccak of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.keccak: Any = KeccakPort.create(path=("keccak",))

    def _keccak(self, m: Module, running: Any) -> Any:
        m.d.comb += [self.keccak.clear.eq(~running), self.keccak.copy.eq(1)]
        return _Remote(m, self.keccak)

    def _gather(self, m: Module, keccak: Any, filling: Filling) -> None:
        m.d.comb += [getattr(self.keccak, name).eq(x) for name, x in filling._asdict().items()]
        # Starting the next block's rounds early makes up for the cycle that the snapshot takes.
        read_out = self.o.valid & self.o.ready & ~self.o.p.last
        early = read_out & (filling.place == filling.last_lane)
        m.d.comb += self.keccak.announce.eq(keccak.announce | early)

    def _lane_out(self, m: Module, keccak: Any, place: Any) -> Any:
        m.d.comb += self.keccak.index.eq(place)
        return self.keccak.lane_out
