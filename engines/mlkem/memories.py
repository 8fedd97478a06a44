"""Block memories: tables of constants, and stores that can be wiped."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.memory import Memory

from .arithmetic import WIDTH, delayed

_BLOCK: dict[str, Any] = {"ram_style": "block"}
_LUT_ROWS = 16
"""A deeper memory takes a block, however little of it: LUTs and their wires are scarcer."""


def table(m: Module, rows: Sequence[Sequence[int]], address: Any) -> Any:
    """Return the coefficients in row ``address``, two cycles later."""
    words = [sum(value << WIDTH * n for n, value in enumerate(row)) for row in rows]
    memory = Memory(shape=WIDTH * len(rows[0]), depth=len(rows), init=words, attrs=_BLOCK)
    m.submodules += memory
    port = memory.read_port()
    m.d.comb += port.addr.eq(address)
    return delayed(m, port.data)


class Store:
    """A memory in ``m``, with one reader and one writer that never meet in a row.

    ``wipe`` is a flag and a row, as from ``sweep``. It follows a reset, so the writer's data is
    zero meanwhile, and needs no multiplexer.
    """

    def __init__(self, m: Module, name: str, width: int, depth: int, wipe: tuple[Any, Any]) -> None:
        self._m, self._name, self._wipe = m, name, wipe
        attrs: Any = {"no_rw_check": 1} | (_BLOCK if depth > _LUT_ROWS else {})
        self._memory = Memory(shape=width, depth=depth, init=[], attrs=attrs)
        m.submodules[name] = self._memory

    def write(self, when: Any, address: Any, data: Any) -> None:
        port, (wiping, row) = self._memory.write_port(), self._wipe
        self._m.d.comb += [
            port.en.eq(when | wiping),
            port.addr.eq(Mux(wiping, row, address)),
            port.data.eq(data),
        ]

    def peek(self, address: Any) -> Any:
        """Return a row at once, which only a memory made of LUTs can do."""
        port = self._memory.read_port(domain="comb")
        self._m.d.comb += port.addr.eq(address)
        return port.data

    def read(self, when: Any, address: Any) -> Signal:
        """Return a register that loads a row. Unlike a clocked port's, a reset clears it."""
        row = self.peek(address)
        register = Signal.like(row, name=f"{self._name}_row")
        with self._m.If(when):
            self._m.d.sync += register.eq(row)
        return register
