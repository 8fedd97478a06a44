"""The boards that can be built for."""

from dataclasses import dataclass, replace
from typing import Any

from amaranth_boards import ecp5_5g_evn, ecpix5, icesugar_pro, ulx3s

from ..soc.uart import BAUD_RATE
from .parts import Part


@dataclass(frozen=True)
class Board:
    platform: Any
    """Its class in amaranth-boards, which has its clock, its ``uart`` and any ``sdram``."""
    profiles: tuple[str, ...]
    """The ready-made profiles that fit it, the default first."""
    programmer: str
    """The options by which openFPGALoader finds it."""
    recovery_button: str | None = None
    """The resource that is held at power-on to ask the boot ROM for recovery."""
    reset_button: str | None = None
    baud_rate: int = BAUD_RATE

    @property
    def part(self) -> Part:
        return Part(self.platform.device, self.platform.package, self.platform.speed)

    @property
    def has_sdram(self) -> bool:
        return any(resource.name == "sdram" for resource in self.platform.resources)


def _ulx3s(platform: Any, *profiles: str) -> Board:
    return Board(platform, profiles, "--board ulx3s", recovery_button="button_fire")


_SMALLER = ("classic", "curves", "keccak", "basic", "lite")
"""The profiles below `combined` that need no SDRAM."""
_ECPIX5 = Board(
    ecpix5.ECPIX585Platform,
    ("full", "combined", *_SMALLER),
    "--board ecpix5",
    recovery_button="rst",
)

BOARDS = {
    "ulx3s-25f": _ulx3s(ulx3s.ULX3S_25F_Platform, "lite"),
    "ulx3s-45f": _ulx3s(ulx3s.ULX3S_45F_Platform, "basic", "lite"),
    "ulx3s-85f": _ulx3s(
        ulx3s.ULX3S_85F_Platform,
        *("full", "combined", "classic", "curves", "keccak", "linux", "guarded", "basic", "lite"),
    ),
    "ecpix5-85f": _ECPIX5,
    "ecpix5-85f-r03": replace(_ECPIX5, programmer="--cable ft4232"),
    "ecp5-5g-evn": Board(
        ecp5_5g_evn.ECP55GEVNPlatform,
        ("combined", "full", *_SMALLER),  # No placement of `full` is known to route here.
        "--board ecp5_evn",
        recovery_button="button",
        reset_button="rst",
    ),
    "icesugar-pro": Board(
        icesugar_pro.ICESugarProPlatform,
        ("lite",),
        "--cable cmsisdap --vid 0x1d50 --pid 0x602b",
        baud_rate=1_000_000,  # Its bridge is a small microcontroller, and its maker goes no higher.
    ),
}


def find_board(name: str) -> Board:
    if name.lower() not in BOARDS:
        raise ValueError(f"no board is named {name!r}: use {', '.join(BOARDS)}")
    return BOARDS[name.lower()]
