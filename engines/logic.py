"""Small pieces of logic that the engines and the tile share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value


def named(m: Module, name: str, value: Any) -> Any:
    """Give ``value`` a signal, so that using it twice does not build it twice."""
    signal = Signal(Value.cast(value).shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def view(layout: Any, **options: Any) -> Any:
    """Return a signal of ``layout``. This spares each use of a field a complaint from pyright."""
    return Signal(layout, src_loc_at=1, **options)


def fires(port: Any) -> Value:
    """A transfer takes place on the stream ``port`` in this cycle."""
    return port.valid & port.ready


def forward(source: Any, sink: Any, when: Any = 1) -> list[Any]:
    """Join the handshakes of two streams while ``when`` is high."""
    return [sink.valid.eq(source.valid & when), source.ready.eq(sink.ready & when)]


def tree(combine: Callable[[Any, Any], Any], terms: Iterable[Any]) -> Any:
    """Reduce ``terms`` as a balanced tree."""
    level = list(terms)
    if len(level) <= 1:
        return level[0] if level else Const(0)
    half = len(level) // 2
    return combine(tree(combine, level[:half]), tree(combine, level[half:]))


def xor_all(terms: Iterable[Any]) -> Any:
    return tree(lambda a, b: a ^ b, terms)


def or_all(terms: Iterable[Any]) -> Any:
    return tree(lambda a, b: a | b, terms)


def gate(enable: Any, value: Any) -> Any:
    """Return ``value`` while ``enable`` is high, else zeros."""
    return Mux(enable, value, 0)


def words(value: Any, width: int) -> list[Any]:
    """Cut ``value`` into words, the most significant first, as the standards number them."""
    return [value[start : start + width] for start in reversed(range(0, len(value), width))]


def join(parts: Iterable[Any]) -> Any:
    """Undo ``words``."""
    return Cat(reversed(list(parts)))


def swap_bytes(value: Any) -> Any:
    return Cat(words(value, 8))


def byte_mask(count: Any, size: int = 8) -> Any:
    """Return ones in the low ``count`` of ``size`` bytes."""
    return Cat(Mux(count > index, Const(0xFF, 8), 0) for index in range(size))


def look_up(m: Module, name: str, index: Any, table: Mapping[int, Any], shape: Any) -> Any:
    """Return a signal that carries ``table[index]``, or zero where that is missing."""
    entry = Signal(shape, name=name)
    with m.Switch(index):
        for key, value in table.items():
            with m.Case(key):
                m.d.comb += entry.eq(value)
    return entry


def one_of(value: Any, choices: Sequence[Any]) -> Value:
    return or_all(value == choice for choice in choices)


def sweep(m: Module, rows: int, name: str = "wipe") -> tuple[Signal, Signal]:
    """Count once through ``rows`` after each reset, which leaves memories as they were.

    Return a flag that is high meanwhile, and the row to clear.
    """
    running = Signal(init=1, name=f"{name}_running")
    row = Signal(range(max(rows, 2)), name=f"{name}_row")
    with m.If(row == rows - 1):
        m.d.sync += running.eq(0)
    with m.Else():
        m.d.sync += row.eq(row + 1)
    return running, row


def first_set(m: Module, bits: Any) -> Any:
    """Return ``bits`` with only the lowest that is set."""
    bits = named(m, "candidates", bits)
    return named(m, "first", Cat(bit & ~bits[:n].any() for n, bit in enumerate(bits)))
