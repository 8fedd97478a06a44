"""What a system is made of, and the profiles that come ready."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..engines import (
    AesEngine,
    DrbgEngine,
    EccEngine,
    Engine,
    Sha2Engine,
    Sha3Engine,
    Sha3MlKemEngine,
)
from ..tile import TileProfile
from .cpu import Variant
from .external import ExternalRam
from .latch import MAX_DOMAINS

CLOCK_HZ = 50_000_000


@dataclass(frozen=True)
class SystemProfile:
    """Memory sizes are in bytes."""

    name: str
    tile: TileProfile
    ram_size: int = 64 * 1024
    rom_size: int = 32 * 1024
    small_cpu: bool = False
    """Saves area: no user mode, PMP or data cache, and slow shifts and products."""
    external: ExternalRam | None = None
    """The board's SDRAM, behind a cache and, unless that says otherwise, the memory guard."""
    root_of_trust: bool | None = None
    """Secure boot, an identity and lasting keys. Firmware then comes from flash, into the memory of
    ``rom_size``. By default it is on if the tile has AES-GCM, SHA-256 and a DRBG."""
    domains: int = 1
    """So many copies of it all, as security domains. More than one need the root of trust."""
    mmu: bool = False
    """The CPU has an MMU in place of its PMP, and can start Linux in the ``external`` RAM."""

    @property
    def cpu(self) -> Variant:
        return Variant.SMALL if self.small_cpu else Variant.MMU if self.mmu else Variant.PMP

    def __post_init__(self) -> None:
        if self.mmu and (self.small_cpu or not self.external):
            raise ValueError("an MMU needs the large CPU and external RAM")
        if not 1 <= self.domains <= MAX_DOMAINS:
            raise ValueError(f"there are 1 to {MAX_DOMAINS} domains, not {self.domains}")
        if self.domains > 1 and (
            self.root_of_trust is False or self.external or self.tile.own_clocks
        ):
            raise ValueError("several domains need a root of trust, one clock and no external RAM")
        for memory, size, least in (("RAM", self.ram_size, 15), ("ROM", self.rom_size, 14)):
            if size not in [2**bits for bits in range(least, 20)]:
                raise ValueError(
                    f"{memory} is a power of two from {2**least} to {2**19}, not {size}"
                )


def _lean(*engines: Callable[[], Engine], **more: Any) -> TileProfile:
    """A tile that saves area and wires on all but its engines."""
    return TileProfile(
        (*engines, DrbgEngine),
        shared_dma=True,
        direct_data=False,
        dma_windows=1,
        **more,
    )


_SMALL_AES = partial(AesEngine, ["ctr", "gcm"], lanes=1, ghash_bits=4)
_SMALL_SHA2 = partial(Sha2Engine, ["sha224", "sha256"], rounds_per_cycle=1, ecies=False)

FULL = SystemProfile(
    "full",
    TileProfile((AesEngine, Sha2Engine, Sha3MlKemEngine, DrbgEngine, EccEngine)),
    rom_size=128 * 1024,
)
# That nearly fills an 85F. This has the same engines around less logic, and routes more easily.
COMBINED = SystemProfile(
    "combined", _lean(AesEngine, Sha2Engine, Sha3MlKemEngine, EccEngine), rom_size=64 * 1024
)
CLASSIC = SystemProfile("classic", TileProfile((AesEngine, Sha2Engine, DrbgEngine)))
KECCAK = SystemProfile(
    "keccak", _lean(_SMALL_AES, _SMALL_SHA2, Sha3MlKemEngine), rom_size=64 * 1024, small_cpu=True
)
CURVES = SystemProfile(
    "curves", _lean(_SMALL_AES, partial(_SMALL_SHA2, ecies=True), EccEngine), small_cpu=True
)
LITE = SystemProfile(
    "lite",
    _lean(partial(_SMALL_AES, ghash_bits=2), _SMALL_SHA2, context_slots=4, compact=True),
    ram_size=32 * 1024,
    rom_size=16 * 1024,
    small_cpu=True,
    root_of_trust=False,
)
GUARDED = SystemProfile("guarded", _lean(_SMALL_AES, _SMALL_SHA2), external=ExternalRam())
BASIC = SystemProfile("basic", _lean(_SMALL_AES, _SMALL_SHA2))
LINUX = SystemProfile(
    "linux",
    _lean(
        partial(
            AesEngine, ["ecb", "cbc", "ctr", "xts", "gcm", "ccm", "cmac"], lanes=1, ghash_bits=8
        ),
        partial(
            Sha2Engine, ["sha224", "sha256", "sha384", "sha512"], rounds_per_cycle=1, ecies=False
        ),
        Sha3Engine,
    ),
    external=ExternalRam(2**25, cache_size=2**16, guarded=False),
    mmu=True,
)
PROFILES = {
    p.name: p for p in (FULL, COMBINED, CLASSIC, KECCAK, CURVES, GUARDED, BASIC, LINUX, LITE)
}


def find_profile(name: str | SystemProfile) -> SystemProfile:
    """Take a name from ``PROFILES``, or ``file.py:NAME``, or a profile itself."""
    if isinstance(name, SystemProfile):
        return name
    file, _, attribute = name.rpartition(":")
    if not file:
        if name.lower() not in PROFILES:
            raise ValueError(
                f"no profile is named {name!r}: use {', '.join(PROFILES)} or file.py:NAME"
            )
        return PROFILES[name.lower()]
    if not Path(file).is_file():
        raise ValueError(f"the profile's file {file} does not exist")
    try:
        profile = runpy.run_path(file).get(attribute)
    except Exception as error:
        raise ValueError(f"{file} failed: {type(error).__name__}: {error}") from error
    if isinstance(profile, TileProfile):
        return SystemProfile(attribute.lower(), profile)
    if not isinstance(profile, SystemProfile):
        raise ValueError(f"{file} has no SystemProfile or TileProfile named {attribute}")
    return profile
