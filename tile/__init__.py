"""The tile, which wraps engines so that software never sees a key, and its C library."""

from .axi import AxiTile
from .buses import Privilege
from .profile import TileProfile
from .slots import Refusal
from .tile import Tile

__all__ = ["AxiTile", "Privilege", "Refusal", "Tile", "TileProfile"]
