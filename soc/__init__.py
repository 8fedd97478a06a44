"""The system around the tile: CPU, memories, link and firmware."""

from .domains import Domains
from .external import ExternalRam, Guard, PlainCache, SdramController
from .profiles import (
    BASIC,
    CLASSIC,
    COMBINED,
    CURVES,
    FULL,
    GUARDED,
    KECCAK,
    LINUX,
    LITE,
    PROFILES,
    SystemProfile,
)
from .system import System, described

__all__ = [
    "BASIC",
    "CLASSIC",
    "COMBINED",
    "CURVES",
    "FULL",
    "GUARDED",
    "KECCAK",
    "LINUX",
    "LITE",
    "PROFILES",
    "Domains",
    "ExternalRam",
    "Guard",
    "PlainCache",
    "SdramController",
    "System",
    "SystemProfile",
    "described",
]
