"""The tile on AXI4."""

from typing import Any

from amaranth import Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..profile import TileProfile
from ..tile import Tile
from . import config, data
from .bus import Axi4
from .dma import drive_dma

_AS_ON_WISHBONE = ("irq", "debug", "panic", "noise", "second_source")


class AxiTile(wiring.Component):
    """``tile`` with the AXI4 ports ``config`` and ``dma``, and its other ports as they are.

    If the profile has ``direct_data``, each engine also has a port named like ``aes_data``.
    """

    config: Any
    dma: Any
    noise: Any

    def __init__(self, profile: TileProfile, *, id_width: int = 4) -> None:
        self.tile = tile = Tile(profile, data_ports=profile.direct_data)
        self._data_ports = [f"{engine.name}_data" for engine in tile.engines[: len(tile.data)]]
        super().__init__(
            {
                "config": In(Axi4(config.REGION_BITS + 1, 32, id_width)),
                "dma": Out(Axi4(32, 64, 1)),
                **dict.fromkeys(self._data_ports, In(Axi4(data.ADDRESS_BITS, 128, id_width))),
                **{name: tile.signature.members[name] for name in _AS_ON_WISHBONE},
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.tile = tile = self.tile
        privileges = Value.cast(tile.config_privilege), Value.cast(tile.dma_privilege)
        m.submodules.config = config.serve_config(self.config, tile.config, privileges[0])
        m.submodules.dma = drive_dma(tile.dma, privileges[1], self.dma)
        for name, port in zip(self._data_ports, tile.data, strict=True):
            m.submodules[name] = data.serve_data(getattr(self, name), port)
        for name in _AS_ON_WISHBONE:
            ours, theirs = getattr(self, name), getattr(tile, name)
            if name == "noise":
                wiring.connect(m, wiring.flipped(ours), theirs)
            else:
                m.d.comb += (
                    theirs.eq(ours) if self.signature.members[name].flow == In else ours.eq(theirs)
                )
        return m
