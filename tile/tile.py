"""The tile: engines in sockets, around a vault that software cannot read."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..engines import Beat
from .buses import Privilege, config_bus, data_bus
from .dma_port import DmaPort
from .draws import DrawArbiter
from .manager import MAX_SOCKETS, Manager
from .profile import TileProfile
from .registers import RegisterBlock, RegisterPort
from .socket import Socket
from .vault import Vault

ADDRESS_BITS = 11
"""The registers span this many bits of a byte address."""


def socket_offset(number: int) -> int:
    return RegisterBlock.SIZE * (1 + number)


class Tile(wiring.Component):
    """Software drives it through ``config``, and it moves data through ``dma``.

    If an engine draws random numbers, the tile has the ports ``draw`` and ``random`` for a DRBG.
    """

    config: Any
    config_privilege: Signal
    dma: Any
    dma_privilege: Signal
    irq: Signal
    draw: Any
    random: Any

    def __init__(self, profile: TileProfile) -> None:
        self.engines = [make() for make in profile.engines]
        names = [engine.name for engine in self.engines]
        if not 1 <= len(names) <= MAX_SOCKETS or len(set(names)) < len(names):
            raise ValueError(
                f"a tile has 1 to {MAX_SOCKETS} engines of different names, not {names}"
            )
        self._drawing = [engine for engine in self.engines if engine.has("draw")]
        members = {
            "config": In(config_bus(ADDRESS_BITS - 2)),
            "config_privilege": In(Privilege),
            "dma": Out(data_bus()),
            "dma_privilege": Out(Privilege),
            "irq": Out(1),
        }
        if self._drawing:
            members |= {"draw": Out(stream.Signature(Beat)), "random": In(stream.Signature(Beat))}
        super().__init__(members)

        self._vault = Vault(profile.key_slots, profile.context_slots)
        self._dma = DmaPort(self.dma, self.dma_privilege)
        self.manager = Manager(self._vault)
        self.sockets = self.manager.sockets = [
            Socket(number, engine, self._vault, self._dma)
            for number, engine in enumerate(self.engines)
        ]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        blocks: dict[int, RegisterBlock] = {0: self.manager.registers}
        blocks |= {socket_offset(socket.number): socket.registers for socket in self.sockets}
        m.submodules.registers = port = RegisterPort(blocks, ADDRESS_BITS - 2)
        m.submodules.manager = self.manager
        m.submodules.vault = self._vault
        m.submodules.dma = self._dma
        for socket in self.sockets:
            m.submodules[f"socket_{socket.engine.name}"] = socket
        if self._drawing:
            m.submodules.draws = DrawArbiter(self._drawing, self.draw, self.random)

        wiring.connect(m, wiring.flipped(self.config), port.bus)
        m.d.comb += [
            port.privilege.eq(self.config_privilege),
            self.manager.refused.eq(port.refused),
            self.irq.eq(self.manager.irq),
        ]
        for part in (self.manager, *self.sockets):
            m.d.comb += part.writer_privilege.eq(port.writer)
        return m
