"""The system around the tile: CPU, memories, link and firmware."""

from .profiles import CLASSIC, FULL, KECCAK, LITE, PROFILES, SystemProfile
from .system import System

__all__ = ["CLASSIC", "FULL", "KECCAK", "LITE", "PROFILES", "System", "SystemProfile"]
