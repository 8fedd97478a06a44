"""An engine on a clock of its own."""

from typing import Any

from amaranth import Cat, DomainRenamer, Elaboratable, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.fifo import AsyncFIFO

from ..engines import Engine
from ..engines.logic import fires, first_set, forward, gate, named, or_all

_DEPTH = 8


def clock_domain(engine: str) -> str:
    return f"{engine}_clock"


class _Channel(Elaboratable):
    """An asynchronous FIFO that can forget. While its reader is told to ``drop``, ``flush`` fills
    it with void entries, which never come out. So it needs no reset, which two clocks make hard."""

    def __init__(self, width: int, writer: str, reader: str) -> None:
        self._fifo = AsyncFIFO(width=1 + width, depth=_DEPTH, w_domain=writer, r_domain=reader)
        self.writer, self.reader = writer, reader
        self.i, self.o = stream.Signature(width).flip().create(), stream.Signature(width).create()
        self.flush, self.flushed, self.drop = Signal(), Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.fifo = fifo = self._fifo
        voids = Signal(range(_DEPTH + 1))
        m.d[self.writer] += voids.eq(gate(self.flush, voids + (fifo.w_en & fifo.w_rdy)))
        m.d.comb += [
            self.flushed.eq(voids == _DEPTH),
            fifo.w_en.eq(self.flush & ~self.flushed | fires(self.i)),
            fifo.w_data.eq(gate(fires(self.i), Cat(1, self.i.payload))),
            self.i.ready.eq(fifo.w_rdy & ~self.flush),
            self.o.valid.eq(fifo.r_rdy & fifo.r_data[0] & ~self.drop),
            self.o.payload.eq(fifo.r_data[1:]),
            fifo.r_en.eq(self.o.ready | ~self.o.valid),
        ]
        return m


class Crossed(Engine):
    """``engine`` in the clock domain ``domain``, with its ports in ``sync``, at any ratio.

    All outputs share one FIFO, so that they keep their order and the result comes last. Ports
    that are not streams must be inputs that may arrive a bit at a time. Reset the domains jointly.
    """

    def __init__(self, engine: Engine, domain: str) -> None:
        self.name, self._engine, self._domain = engine.name, engine, domain
        super().__init__(engine.operations, **engine.more_ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine, far = self._engine, self._domain
        m.submodules.engine = DomainRenamer(far)(engine)
        self._channels: list[_Channel] = []
        members = engine.signature.members
        streams = {name: member.flow for name, member in members.items() if member.is_signature}
        for name in sorted(members.keys() - streams.keys() - {"zeroise", "zeroised"}):
            ends = (Value.cast(getattr(side, name)) for side in (self, engine))
            m.submodules[name] = FFSynchronizer(*ends, o_domain=far)
        for name, flow in streams.items():
            if flow == wiring.In:
                self._inward(m, name)
        outputs = [name for name, flow in streams.items() if flow == wiring.Out]
        self._outward(m, sorted(outputs, key=lambda name: name == "result"))
        self._zeroise(m)
        return m

    def _channel(self, m: Module, name: str, width: int, *, inward: bool) -> _Channel:
        domains = ("sync", self._domain) if inward else (self._domain, "sync")
        m.submodules[name] = channel = _Channel(width, *domains)
        self._channels.append(channel)
        return channel

    def _inward(self, m: Module, name: str) -> None:
        outer, inner = getattr(self, name), getattr(self._engine, name)
        channel = self._channel(m, name, len(Value.cast(outer.payload)), inward=True)
        wanted: Any = 1
        if name == "key":  # The socket reads only what the engine asks for, so that crosses first.
            demands, owed = self._channel(m, "demands", 1, inward=False), Signal()
            wanted = demands.o.valid
            m.d.comb += [demands.i.valid.eq(inner.ready & ~owed), demands.o.ready.eq(fires(outer))]
            m.d[self._domain] += owed.eq((owed | fires(demands.i)) & ~fires(inner) & ~demands.flush)
        m.d.comb += [*forward(outer, channel.i, wanted), channel.i.payload.eq(outer.payload)]
        m.d.comb += [*forward(channel.o, inner), inner.payload.eq(channel.o.payload)]

    def _outward(self, m: Module, names: list[str]) -> None:
        inners = [getattr(self._engine, name) for name in names]
        width = max(len(Value.cast(inner.payload)) for inner in inners)
        channel = self._channel(m, "outputs", len(names) + width, inward=False)
        sending = first_set(m, Cat(inner.valid for inner in inners))
        payload = or_all(gate(sending[n], inner.payload) for n, inner in enumerate(inners))
        m.d.comb += [channel.i.valid.eq(sending.any()), channel.i.payload.eq(Cat(sending, payload))]
        for number, name in enumerate(names):
            outer = getattr(self, name)
            m.d.comb += inners[number].ready.eq(sending[number] & channel.i.ready)
            with m.If(channel.o.payload[number]):
                m.d.comb += forward(channel.o, outer)
                m.d.comb += outer.payload.eq(channel.o.payload[len(names) :])

    def _zeroise(self, m: Module) -> None:
        """A four-phase handshake. Both sides flush what they write, and drop what they read."""
        engine, far = self._engine, self._domain
        pending, asking, answered = Signal(init=1), Signal(), Signal()
        asked, was_asked, answering = Signal(), Signal(), Signal()
        m.submodules.ask = FFSynchronizer(asking, asked, o_domain=far)
        m.submodules.answer = FFSynchronizer(answering, answered)

        def flushed(writer: str) -> Any:
            return Cat(c.flushed for c in self._channels if c.writer == writer).all()

        m.d.comb += engine.zeroise.eq(asked & ~was_asked)
        m.d[far] += [was_asked.eq(asked), answering.eq(was_asked & engine.zeroised & flushed(far))]
        with m.If(pending & ~answered):
            m.d.sync += [asking.eq(1), pending.eq(0)]
        with m.Elif(answered & flushed("sync")):
            m.d.sync += asking.eq(0)
        with m.If(self.zeroise & ~asking):
            m.d.sync += pending.eq(1)
        clearing = named(m, "clearing", pending | asking)
        m.d.comb += self.zeroised.eq(~clearing & ~answered)
        for channel in self._channels:
            inward = channel.writer == "sync"
            m.d.comb += channel.flush.eq(~self.zeroised if inward else asked)
            m.d.comb += channel.drop.eq(asked if inward else clearing)
