"""From a profile to a bitstream with its firmware inside."""

import filecmp
import json
import random
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..soc import PROFILES, System, SystemProfile, cpu, firmware
from ..soc.profiles import CLOCK_HZ
from . import ecp5, rings, tools
from .cache import cached
from .catalogue import Board, find_board
from .firmware import compile_firmware
from .tools import BuildError
from .top import Top

BITSTREAM, REPORT = "cryptotile.bit", "report.json"
_MAPPED_APART = ("VexRiscv", "top.*compressor*", "top.*kem")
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
        plan = board.platform().prepare(Top(system, debug), "top", emit_src=False)
    sources = {"top.il": plan.files["top.il"], "cpu.v": cpu.verilog(profile.small_cpu)}
    return Design(sources, plan.files["top.lpf"], system, placeholder)


def _pack(routed: Path, placeholder: list[int], rom: bytes) -> Path:
    words = memoryview(rom.ljust(4 * len(placeholder), b"\0")).cast("I")

    def pack(folder: Path) -> None:
        shutil.copy(routed / "top.config", folder)
        for name, contents in (("placeholder.hex", placeholder), ("firmware.hex", words)):
            (folder / name).write_text("".join(f"{word:08x}\n" for word in contents))
        with tools.working("Putting the firmware into the bitstream"):
            swap = ["-i", "top.config", "-o", "final.config", "-f", "placeholder.hex"]
            tools.run("ecpbram", *swap, "-t", "firmware.hex", cwd=folder)
            if filecmp.cmp(folder / "top.config", folder / "final.config", shallow=False):
                raise BuildError("ecpbram did not find the ROM in the routed design")
            tools.run("ecppack", "--compress", "final.config", BITSTREAM, cwd=folder)

    return cached("bitstream", [routed.name, rom], pack) / BITSTREAM


def build(
    board_name: str, profile: SystemProfile, out: Path, debug: bool = False
) -> dict[str, Any]:
    """Write the bitstream and its report into ``out``, but only if it meets timing."""
    board = find_board(board_name)
    if profile in PROFILES.values() and profile.name not in board.profiles:
        raise BuildError(
            f"the profile {profile.name} is too large for {board_name}: "
            f"use {' or '.join(board.profiles)}"
        )
    out.mkdir(parents=True, exist_ok=True)
    design = elaborate(board, profile, debug)
    rom = compile_firmware(firmware.sources(design.system))
    apart = _MAPPED_APART if board.capacity.luts > _CROWDED else ()
    netlist, least = ecp5.synthesise(profile.name, design.sources, apart)
    if lacking := least.beyond(board.capacity):
        raise BuildError(
            f"the profile {profile.name} is too large for {board_name}: "
            f"it needs {', and '.join(lacking)}"
        )
    clock_mhz = CLOCK_HZ / 1e6
    options = [*board.nextpnr_options, "--freq", str(clock_mhz), "--ignore-loops"]
    routed = ecp5.route(profile.name, netlist, options, design.constraints)
    if routed.fmax_mhz < clock_mhz:
        raise BuildError(
            f"timing is missed: {routed.fmax_mhz} MHz of {clock_mhz}, from {routed.critical_path}"
        )
    ring_gates = sum(f".{rings.CELL_NAME}" in name for name in routed.kept_luts)
    if ring_gates != rings.GATES * bool(design.system.tile.drbg):
        raise BuildError(f"routing kept {ring_gates} of the noise source's {rings.GATES} gates")
    report = {
        "board": board_name.lower(),
        "profile": profile.name,
        "engines": [engine.name for engine in design.system.tile.engines],
        "clock_mhz": clock_mhz,
        "fmax_mhz": routed.fmax_mhz,
        **asdict(routed.used),
        "ring_gates": ring_gates,
        "debug": debug,
        "firmware_bytes": len(rom),
    }
    shutil.copyfile(_pack(routed.folder, design.placeholder, rom), out / BITSTREAM)
    (out / REPORT).write_text(json.dumps(report, indent=2) + "\n")
    return report


def programmer() -> str:
    if path := shutil.which("openFPGALoader"):
        return path
    raise BuildError("programming needs openFPGALoader, which is not on the PATH")


def program(board_name: str, bitstream: Path) -> None:
    """Load the FPGA's configuration memory, which lasts until the power goes."""
    command = [programmer(), "-b", find_board(board_name).programmer, bitstream.absolute()]
    if subprocess.call(command):
        raise BuildError(f"openFPGALoader could not program the board; {bitstream} is ready")
