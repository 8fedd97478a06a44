"""The system around the tile: CPU, memories, link and firmware."""

from .profiles import CURVES, FULL, LATTICE, LITE, PROFILES, SYMMETRIC, SystemProfile
from .system import System

__all__ = ["CURVES", "FULL", "LATTICE", "LITE", "PROFILES", "SYMMETRIC", "System", "SystemProfile"]
