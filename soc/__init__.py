"""The system around the tile: CPU, memories, link and firmware."""

from .profiles import FULL, LITE, PROFILES, SystemProfile
from .system import System

__all__ = ["FULL", "LITE", "PROFILES", "System", "SystemProfile"]
