"""From a profile to a bitstream with its firmware inside."""

import json
import random
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..soc import PROFILES, System, SystemProfile, boot, cpu, firmware
from ..soc.profiles import CLOCK_HZ
from ..soc.root import BOOT_ROM_SIZE
from . import ecp5, patching, rings, tools
from .cache import cached
from .catalogue import Board, find_board
from .firmware import compile_firmware
from .tools import BuildError
from .top import Top

BITSTREAM, FIRMWARE, REPORT = "cryptotile.bit", "firmware.bin", "report.json"
_MAPPED_APART = ("VexRiscv", "top.*compressor*", "top.*kem")
_AES = "top.*socket_aes.engine.engine"
_CROWDED = 30_000
"""An FPGA with fewer LUTs cannot spare the area that mapping parts apart costs."""


@dataclass(frozen=True)
class Design:
    sources: dict[str, str]
    constraints: str
    system: System
    placeholder: list[int]
    """What the ROM holds while it is routed, so that new firmware needs no new routing."""


def elaborate(board: Board, profile: SystemProfile, debug: bool = False) -> Design:
    noise = random.Random(0)
    placeholder = [noise.getrandbits(32) for _ in range(profile.rom_size // 4)]
    with tools.working(f"Elaborating the profile {profile.name}"):
        system = System(profile, placeholder)
        plan = board.platform().prepare(Top(board, system, debug), "top", emit_src=False)
    sources = {"top.il": plan.files["top.il"], "cpu.v": cpu.verilog(profile.cpu)}
    if system.has_root:
        del placeholder[BOOT_ROM_SIZE // 4 :]
    return Design(sources, plan.files["top.lpf"], system, placeholder)


def _apart(board: Board, engines: list[str]) -> tuple[str, ...]:
    if board.part.capacity.luts < _CROWDED:
        return ()
    # Beside the curves there are no LUTs to spare, and AES gets short paths anyway.
    return _MAPPED_APART if "ecc" in engines else (*_MAPPED_APART, _AES)


def _pack(routed: Path, placeholder: list[int], rom: bytes) -> Path:
    def pack(folder: Path) -> None:
        shutil.copy(routed / "top.config", folder)
        with tools.working("Putting the ROM into the bitstream"):
            patching.repack(folder, placeholder, rom, "the ROM").rename(folder / BITSTREAM)

    return cached("bitstream", [routed.name, rom], pack) / BITSTREAM


def stock_firmware(profile: SystemProfile) -> bytes:
    return compile_firmware(firmware.sources(System(profile)))


def check_fit(board_name: str, profile: SystemProfile) -> None:
    """Refuse what is known not to fit, before any tool runs."""
    board = find_board(board_name)
    if profile.external and not board.has_sdram:
        raise BuildError(
            f"the profile {profile.name} needs SDR SDRAM, which {board_name} lacks: "
            f"use {' or '.join(board.profiles)}"
        )
    if profile in PROFILES.values() and profile.name not in board.profiles:
        raise BuildError(
            f"the profile {profile.name} is too large for {board_name}: "
            f"use {' or '.join(board.profiles)}"
        )
    if profile.domains > 1:
        raise BuildError(f"{board_name} has nothing to drive the APB ports of several domains")


def build(
    board_name: str,
    profile: SystemProfile,
    out: Path,
    debug: bool = False,
    own_firmware: bytes | None = None,
) -> dict[str, Any]:
    """Write the bitstream and its report into ``out``, but only if it meets timing.

    With a root of trust its fuses are blank, and the firmware is a file beside it.
    """
    check_fit(board_name, profile)
    board = find_board(board_name)
    out.mkdir(parents=True, exist_ok=True)
    design = elaborate(board, profile, debug)
    boots, engines = design.system.has_root, [engine.name for engine in design.system.tile.engines]
    program = own_firmware or compile_firmware(firmware.sources(design.system))
    if len(program) > design.system.firmware_limit:
        raise BuildError(f"{profile.name} takes {design.system.firmware_limit} bytes of firmware")
    rom = compile_firmware(boot.sources(design.system), small=True) if boots else program
    netlist, least = ecp5.synthesise(profile.name, design.sources, _apart(board, engines))
    if lacking := least.beyond(board.part.capacity):
        raise BuildError(
            f"the profile {profile.name} is too large for {board_name}: "
            f"it needs {', and '.join(lacking)}"
        )
    clock_mhz = CLOCK_HZ / 1e6
    options = [*board.part.nextpnr_options, "--ignore-loops"]
    routed = ecp5.close_timing(profile.name, netlist, options, design.constraints, clock_mhz)
    ring_gates = sum(f".{rings.CELL_NAME}" in name for name in routed.kept_luts)
    if ring_gates != rings.GATES * bool(design.system.tile.drbg):
        raise BuildError(f"routing kept {ring_gates} of the noise source's {rings.GATES} gates")
    report = {
        "board": board_name.lower(),
        "profile": profile.name,
        "engines": engines,
        "clock_mhz": clock_mhz,
        "fmax_mhz": routed.fmax_mhz,
        **asdict(routed.used),
        "ring_gates": ring_gates,
        "baud_rate": board.baud_rate,
        "debug": debug,
        "firmware_bytes": len(program),
        "root_of_trust": boots,
        "identity": None,
    }
    shutil.copyfile(_pack(routed.folder, design.placeholder, rom), out / BITSTREAM)
    if boots:
        (out / FIRMWARE).write_bytes(program)
    (out / REPORT).write_text(json.dumps(report, indent=2) + "\n")
    return report
