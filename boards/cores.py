"""The area and clock rate of cores by themselves."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import wiring

from ..engines import (
    AesCipher,
    AesEngine,
    AesPipeline,
    DrbgEngine,
    EccEngine,
    Ghash,
    Keccak,
    MlKemEngine,
    Sha2Hash,
)
from . import ecp5
from .simulator import convert

_PART = ["--85k", "--package", "CABGA381", "--speed", "6"]


@dataclass(frozen=True)
class Core:
    name: str
    make: Callable[[], wiring.Component]
    bits_per_cycle: float
    """On long messages, or 0 if it has none. The engines' tests assert the cycles behind it."""
    aim_mhz: int = 70


CORES = (
    Core("aes128", partial(AesCipher, banks=2), 128 / 5),
    Core("aes128-pipelined", AesPipeline, 128, aim_mhz=140),
    Core("aes128-gcm", partial(AesEngine, ["gcm"]), 128 / 5),
    Core("ghash", Ghash, 32, aim_mhz=100),
    Core("sha256", partial(Sha2Hash, ["sha256"]), 512 / 33),
    Core("sha512", partial(Sha2Hash, ["sha512"]), 1024 / 81),
    Core("keccak", Keccak, 1088 / 24, aim_mhz=100),  # At the rate of SHA3-256.
    Core("hash_drbg", DrbgEngine, 256 / 71),
    Core("ecc", EccEngine, 0),
    Core("mlkem", MlKemEngine, 0),
)


def route(name: str, core: Any, aim_mhz: int) -> ecp5.Routed:
    """Route ``core`` on an LFE5U-85F-6, with a register on each port so that all paths count."""
    m = Module()
    m.submodules.core = core
    ports: list[Any] = []
    for path, member, port in core.signature.flatten(core):
        inner = Value.cast(port)
        if isinstance(inner, Signal):
            label = "_".join(map(str, path))
            outer = Signal(len(inner), name=f"port_{label}")
            register = Signal(len(inner), name=f"register_{label}", reset_less=True)
            source, sink = (outer, inner) if member.flow == wiring.In else (inner, outer)
            m.d.sync += register.eq(source)
            m.d.comb += sink.eq(register)
            ports.append(outer)
    netlist, _ = ecp5.synthesise(name, {"top.il": convert(m, ports=ports)})
    return ecp5.route(name, netlist, [*_PART, "--freq", str(aim_mhz)])


def measure(core: Core) -> dict[str, Any]:
    routed = route(core.name, core.make(), core.aim_mhz)
    speed = {"fmax_mhz": routed.fmax_mhz, "mbps": round(routed.fmax_mhz * core.bits_per_cycle)}
    return {"name": core.name, **asdict(routed.used), **speed}
