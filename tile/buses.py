"""The tile's buses."""

from typing import Any

from amaranth.lib import enum, stream, wiring
from amaranth.lib.wiring import In, Out

from ..engines import Beat
from .library import wishbone


class Privilege(enum.Enum, shape=2):
    """Who makes an access. It travels beside each bus."""

    USER = 0
    SUPERVISOR = 1
    SECURE_ELEMENT = 2


def config_bus(addr_width: int) -> Any:
    """Classic Wishbone, 32 bits wide."""
    return wishbone.Signature(addr_width=addr_width, data_width=32, granularity=8, features={"err"})


def data_bus() -> Any:
    """Pipelined Wishbone, 64 bits wide. Answers come in order, a cycle or more after requests."""
    return wishbone.Signature(
        addr_width=29, data_width=64, granularity=8, features={"err", "stall"}
    )


def data_port() -> Any:
    """The beats of a socket's `direct` job, for someone else's DMA, which must keep all but the
    job's ``privilege`` away. It pulses ``refused`` to log an access that it has turned down."""
    return wiring.Signature(
        {
            "i": Out(stream.Signature(Beat)),
            "o": In(stream.Signature(Beat)),
            "open": In(1),
            "privilege": In(2),
            "refused": Out(1),
            "refused_privilege": Out(2),
        }
    )
