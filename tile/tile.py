"""The tile: engines in sockets, around a vault that software cannot read."""

from itertools import cycle
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..engines import DrbgEngine
from .buses import Privilege, config_bus, data_bus
from .dma_lease import DmaPair
from .dma_port import DmaPort
from .manager import MAX_SOCKETS, Manager
from .profile import TileProfile
from .randomness import Randomness
from .registers import RegisterBlock, RegisterPort
from .socket import Socket
from .vault import Vault

ADDRESS_BITS = 11
"""The registers span this many bits of a byte address."""


def socket_offset(number: int) -> int:
    return RegisterBlock.SIZE * (1 + number)


class Tile(wiring.Component):
    """Software drives it through ``config``, and it moves data through ``dma``.

    ``debug`` is read once, in the first cycle after a reset. A DRBG takes samples from ``noise``.
    For each of the profile's ``own_clocks``, supply the domain ``clock_domain(name)``, and switch
    its source without a glitch by that bit of ``second_source``.
    """

    config: Any
    config_privilege: Signal
    dma: Any
    dma_privilege: Signal
    irq: Signal
    debug: Signal
    noise: Any
    second_source: Signal

    def __init__(self, profile: TileProfile) -> None:
        self.profile, self.engines = profile, [make() for make in profile.engines]
        names = [engine.name for engine in self.engines]
        if not 1 <= len(names) <= MAX_SOCKETS or len(set(names)) < len(names):
            raise ValueError(
                f"a tile has 1 to {MAX_SOCKETS} engines of different names, not {names}"
            )
        if not set(profile.own_clocks) <= set(names):
            raise ValueError(f"own_clocks are among {names}, unlike {profile.own_clocks}")
        self.drbg = next((e for e in self.engines if isinstance(e, DrbgEngine)), None)
        if not self.drbg and any(engine.has("draw") for engine in self.engines):
            raise ValueError("an engine draws random numbers, so the tile needs a DrbgEngine")
        super().__init__(
            {
                "config": In(config_bus(ADDRESS_BITS - 2)),
                "config_privilege": In(Privilege),
                "dma": Out(data_bus()),
                "dma_privilege": Out(Privilege),
                "irq": Out(1),
                "debug": In(1),
                "noise": In(stream.Signature(1)),
                "second_source": Out(len(profile.own_clocks)),
            }
        )

        self._vault = Vault(profile.key_slots, profile.context_slots)
        self._dma = DmaPort(self.dma, self.dma_privilege)
        self._pairs = [DmaPair(self._dma) for _ in names[: 1 if profile.shared_dma else None]]
        self.manager = Manager(self._vault)
        self.sockets = self.manager.sockets = [
            Socket(number, engine, self._vault, pair.lease(), profile)
            for number, (engine, pair) in enumerate(zip(self.engines, cycle(self._pairs)))
        ]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        registers = self.manager.registers
        blocks: dict[int, RegisterBlock] = {0: registers}
        blocks |= {socket_offset(socket.number): socket.registers for socket in self.sockets}
        m.submodules.registers = port = RegisterPort(blocks, ADDRESS_BITS - 2)
        m.submodules.manager = self.manager
        m.submodules.vault = self._vault
        m.submodules.dma = self._dma
        for number, pair in enumerate(self._pairs):
            m.submodules[f"channels{number}"] = pair
        for socket in self.sockets:
            m.submodules[f"socket_{socket.engine.name}"] = socket
        if self.drbg:
            m.submodules.randomness = Randomness(self.drbg, self.sockets, registers, self.noise)

        clocks = {socket.engine.name: socket.registers.clock.value for socket in self.sockets}
        wiring.connect(m, wiring.flipped(self.config), port.bus)
        m.d.comb += [
            port.privilege.eq(self.config_privilege),
            self.manager.refused.eq(port.refused),
            self.manager.debug.eq(self.debug),
            self.irq.eq(self.manager.irq),
            self.second_source.eq(Cat(clocks[n].second_source for n in self.profile.own_clocks)),
        ]
        for part in (self.manager, *self.sockets):
            m.d.comb += part.writer_privilege.eq(port.writer)
        return m
