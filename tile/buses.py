"""The tile's two buses."""

from typing import Any

from amaranth.lib import enum

from .library import wishbone


class Privilege(enum.Enum, shape=2):
    """Who makes an access. It travels beside each bus, and a higher one may do all of a lower."""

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
