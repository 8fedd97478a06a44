"""Compiles C for the system's CPU."""

from pathlib import Path

from . import tools
from .cache import cached

_FLAGS = [
    *("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+zicsr"),
    *("-std=gnu23", "-O2", "-g0", "-ffreestanding", "-fno-builtin", "-nostdlib"),
    *("-ffunction-sections", "-fdata-sections", "-fno-strict-aliasing", "-fomit-frame-pointer"),
    *("-Wall", "-Wextra", "-Werror", "-Wl,--gc-sections", "-Wl,-T,link.ld"),
]
_SMALL = ["-Os", "-flto"]
_LINUX = [
    *("-target", "riscv32-linux-musl", "-mcpu=generic_rv32+m+a+zicsr", "-mabi=ilp32", "-static"),
    *("-std=gnu23", "-D_GNU_SOURCE", "-O2", "-s", "-fno-strict-aliasing", "-Wall", "-Wextra"),
    *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"),
]


def compile_firmware(sources: dict[str, str], *, small: bool = False) -> bytes:
    """Return the contents of the ROM. ``sources`` has the files by name, ``link.ld`` among them."""
    program = _compile("the firmware", sources, [*_FLAGS, *_SMALL] if small else _FLAGS)

    def flatten(folder: Path) -> None:
        tools.run("objcopy", "-O", "binary", program, "firmware.bin", cwd=folder)

    return (cached("firmware", [program.parent.name], flatten) / "firmware.bin").read_bytes()


def compile_for_linux(name: str, sources: dict[str, str]) -> bytes:
    """Return a static program, with musl as its C library."""
    return _compile(name, sources, _LINUX).read_bytes()


def _compile(what: str, sources: dict[str, str], flags: list[str]) -> Path:
    def build(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text)
        units = [name for name in sources if name.endswith((".c", ".S"))]
        with tools.working(f"Compiling {what}"):
            tools.run("cc", *flags, *units, "-o", "program.elf", cwd=folder)

    inputs = [*sources, *sources.values(), *flags, tools.tool_version("cc")]
    return cached("program", inputs, build) / "program.elf"
