"""Who may touch what: every rule that keeps one privilege from another."""

import enum
from typing import Any

from amaranth import Const, Mux, unsigned
from amaranth.lib import data

from .buses import Privilege

PAGE_BITS = 8
"""DMA windows are made of pages of 2 to this power bytes."""


class Who(enum.Enum):
    """Who may use a register."""

    ANYONE = enum.auto()
    SUPERVISOR = enum.auto()
    """Or the secure element."""
    SETTING = enum.auto()
    """Anyone reads it. The supervisor writes it while the settings are unsealed."""
    ONCE = enum.auto()
    """A setting that takes one write between resets."""
    HOLDER = enum.auto()
    """Only the privilege that holds its block. So no job mixes the words of two."""


class WindowStart(data.Struct):
    read: unsigned(1)
    write: unsigned(1)
    privilege: unsigned(2)
    _unused: unsigned(PAGE_BITS - 4)
    page: unsigned(32 - PAGE_BITS)


class WindowEnd(data.Struct):
    _unused: unsigned(PAGE_BITS)
    page: unsigned(32 - PAGE_BITS)


def supervises(privilege: Any) -> Any:
    return privilege != Privilege.USER


def holds(privilege: Any, holder: Any) -> Any:
    return privilege == holder


def may_set(privilege: Any, unsealed: Any) -> Any:
    return supervises(privilege) & unsealed


def may_set_once(privilege: Any, unsealed: Any, spent: Any) -> Any:
    return may_set(privilege, unsealed) & ~spent


def may_read(who: Who, privilege: Any, holder: Any) -> Any:
    if who == Who.HOLDER:
        return holds(privilege, holder)
    return supervises(privilege) if who == Who.SUPERVISOR else Const(1)


def may_write(who: Who, privilege: Any, holder: Any, unsealed: Any, spent: Any) -> Any:
    if who == Who.ONCE:
        return may_set_once(privilege, unsealed, spent)
    return may_set(privilege, unsealed) if who == Who.SETTING else may_read(who, privilege, holder)


def may_hand_over(privilege: Any, holder: Any, new_holder: Any, busy: Any) -> Any:
    """A higher privilege can always take a block, but work in hand never passes to a lower."""
    return (privilege >= holder) & (privilege >= new_holder) & ~(busy & (new_holder < holder))


def may_unseal(guess: Any, value: Any, locked_out: Any) -> Any:
    return (guess == value) & ~locked_out


def may_erase(privilege: Any, owner: Any, sealed: Any) -> Any:
    return (privilege >= owner) & ~sealed


def in_window(start: Any, end: Any, address: Any, write: Any, privilege: Any) -> Any:
    page = address[PAGE_BITS:]
    allowed = Mux(write, start.write, start.read) & (privilege >= start.privilege)
    return allowed & (page >= start.page) & (page <= end.page)
