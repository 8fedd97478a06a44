"""What a tile is made of."""

from collections.abc import Callable
from dataclasses import dataclass

from ..engines import Engine


@dataclass(frozen=True)
class TileProfile:
    """Each of ``engines`` makes one engine, as a class or a ``functools.partial`` of one does."""

    engines: tuple[Callable[[], Engine], ...]
    key_slots: int = 16
    context_slots: int = 8
    """So many keyed jobs can be suspended at once."""
    shared_dma: bool = False
    """Saves area: the engines take turns at one pair of DMA channels."""
    direct_data: bool = True
    """Without this, data moves by DMA alone, which saves area."""
    own_clocks: tuple[str, ...] = ()
    """The engines, by name, that run on a clock of their own."""
    dma_windows: int = 4
    compact: bool = False
    """On a small FPGA all is near, and shared DMA needs no register for each engine's output."""
