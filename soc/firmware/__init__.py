"""The firmware's sources."""

import re
from collections.abc import Iterable
from dataclasses import fields

from ...models import aes, sha2, sha3
from ...tile import driver
from .. import protocol
from ..link import CHECKSUM_SIZE
from ..profiles import CLOCK_HZ
from ..system import Address, Irq, System

_WORKING_RAM = 12 * 1024
"""For the stack and all data but the two frames."""
_RUNTIME = ("start.S", "user_mode.S", "runtime.c", "runtime.h", "link.ld")


def _record(record: type[protocol.Record]) -> str:
    name = re.sub("(?<!^)(?=[A-Z])", "_", record.__name__).lower()
    return f"struct frame_{name} {{ uint32_t {', '.join(f.name for f in fields(record))}; }};"


def _table(name: str, bits: int, values: Iterable[int]) -> str:
    return f"static const uint{bits}_t {name}[] = {{{', '.join(map(hex, values))}}};"


def runtime_sources(system: System) -> dict[str, str]:
    """Return all that a C program needs on ``system`` but its ``main``."""
    profile = system.profile
    header = driver.header(
        "system.h",
        driver.constants("address_", Address) + driver.constants("irq_", Irq),
        [driver.define("clock_hz", CLOCK_HZ), driver.define("checksum_size", CHECKSUM_SIZE)],
        [driver.define("small_cpu", profile.small_cpu)],
        *map(driver.register_block, system.peripherals.values()),
    )
    memory = (
        f"MEMORY {{ rom : ORIGIN = {Address.ROM:#x}, LENGTH = {profile.rom_size}\n"
        f"         ram : ORIGIN = {Address.RAM:#x}, LENGTH = {profile.ram_size} }}\n"
    )
    written = driver.written_sources(__name__)
    sources = {name: written[name] for name in _RUNTIME} | {"system.h": header}
    return driver.sources(system.tile) | sources | {"link.ld": memory + sources["link.ld"]}


def sources(system: System) -> dict[str, str]:
    """Return the firmware that serves the host."""
    present = {op.name for engine in system.tile.engines for op in engine.operations}
    header = driver.header(
        "protocol.h",
        [
            driver.define("protocol_version", protocol.VERSION),
            driver.define("max_sources", protocol.MAX_SOURCES),
            driver.define("monte_carlo_iterations", protocol.MONTE_CARLO_ITERATIONS),
            driver.define("monte_carlo_custom_size", protocol.MONTE_CARLO_CUSTOM_SIZE),
            driver.define("frame_capacity", (system.profile.ram_size - _WORKING_RAM) // 2),
        ],
        [
            driver.define(f"has_{name}", name in present)
            for name in ("aes_ecb_decrypt", "aes_cbc_decrypt", "sha512", "sha3_256")
        ],
        driver.constants("request_", protocol.Request),
        driver.constants("baseline_", protocol.Baseline),
        driver.constants("", protocol.FirmwareError),
        map(_record, protocol.Record.__subclasses__()),
    )
    tables = driver.header(
        "baseline_tables.h",
        [
            _table("SBOX", 8, aes.SBOX),
            _table("SHA512_K", 64, sha2.COMPRESS_512.k),
            _table("SHA512_INITIAL", 64, sha2.HASHES["sha512"].initial),
            _table("KECCAK_RC", 64, sha3.RC),
            _table("KECCAK_RHO", 8, sha3.RHO),
            _table("KECCAK_PI", 8, sha3.PI),
        ],
    )
    generated = {"protocol.h": header, "baseline_tables.h": tables}
    return driver.written_sources(__name__) | runtime_sources(system) | generated
