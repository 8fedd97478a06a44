"""What is known about a slot, and why the tile may refuse."""

from typing import Any

from amaranth import unsigned
from amaranth.lib import data, enum

from ..engines.shape import KEY_LIMIT

SLOT_ROWS = KEY_LIMIT // 8
MAX_SLOTS = 32
GENERATION_BITS = 27


class Refusal(enum.Enum, shape=6):
    """Its numbers differ from those of ``engines.Status`` and of the software's errors."""

    EMPTY_SLOT = 32
    WRONG_KIND = 33
    USE_DENIED = 34
    NOT_OWNER = 35
    VAULT_FULL = 36
    BUS_ERROR = 37
    OUTPUT_TOO_SMALL = 38
    ABORTED = 39
    ENGINE_FAULT = 40
    ENGINE_DISABLED = 41
    NOT_DEBUG = 42
    NO_RANDOM = 43
    DMA_ONLY = 44
    FORBIDDEN = 45
    OUTSIDE_WINDOW = 46
    PANIC = 47
    SEALED = 53


def is_refusal(code: Any) -> Any:
    return code[5]


class Handle(data.Struct):
    """Names a slot until it is erased. Zero names none."""

    slot: range(MAX_SLOTS)
    generation: unsigned(GENERATION_BITS)


class KeySpec(data.Struct):
    kind: unsigned(5)
    uses: unsigned(6)
    length: range(KEY_LIMIT + 1)


class Binding(data.Struct):
    """The only job that a context may resume."""

    socket: unsigned(3)
    operation: unsigned(6)
    segment: unsigned(3)
    key: range(MAX_SLOTS)


class Purpose(data.Union):
    child: KeySpec
    """For a key: what it derives."""
    binding: Binding
    """For a context, which is of kind 0."""


class Label(data.Struct):
    spec: KeySpec
    owner: unsigned(2)
    purpose: Purpose
