"""The steps of an AES round (FIPS 197, 5.1 and 5.3), on big-endian 128-bit states."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib.memory import Memory

from ...models import aes
from ..logic import gate, join, named, words, xor_all


def sub_bytes(m: Module, state: Any, enable: Any, inverse: Any = False) -> Any:
    """Return the substituted ``state``, a cycle later. Block RAM is both table and register.

    ``inverse`` is a signal, or a ``bool`` to build one direction only.
    """
    both = not isinstance(inverse, bool)
    table = aes.SBOX + aes.INV_SBOX if both else aes.INV_SBOX if inverse else aes.SBOX
    state_bytes, outputs = words(state, 8), []
    for pair in zip(state_bytes[0::2], state_bytes[1::2], strict=True):
        rom = Memory(shape=8, depth=len(table), init=table, attrs={"rom_style": "block"})
        m.submodules += rom
        for byte in pair:
            port = rom.read_port()
            m.d.comb += [port.addr.eq(Cat(byte, inverse) if both else byte), port.en.eq(enable)]
            outputs.append(port.data)
    return named(m, "substituted", join(outputs))


def shift_rows(state: Any, inverse: Any = False) -> Any:
    def permuted(order: Sequence[int]) -> Any:
        return join(words(state, 8)[i] for i in order)

    return Mux(inverse, permuted(aes.INV_SHIFT_ROWS), permuted(aes.SHIFT_ROWS))


def xtime(m: Module, word: Any) -> Any:
    """Multiply each byte of ``word`` by x."""
    ones = int.from_bytes(b"\1" * (len(word) // 8))
    carries = named(m, "carries", word.shift_right(7) & ones)
    folded = xor_all(carries.shift_left(n) for n in range(8) if aes.xtime(0x80) >> n & 1)
    return named(m, "doubled", (word.shift_left(1) & 0xFE * ones ^ folded)[: len(word)])


def mix_columns(m: Module, state: Any, inverse: Any = False) -> Any:
    """The inverse matrix is the forward one times (05 00 04 00), so both share the rest."""
    mixed = []
    for column in words(state, 32):
        if inverse is not False:
            opposite = named(m, "opposite", column ^ column.rotate_left(16))
            column = named(m, "column", column ^ gate(inverse, xtime(m, xtime(m, opposite))))
        pairs = named(m, "pairs", column ^ column.rotate_left(8))
        mixed.append(xtime(m, pairs) ^ column.rotate_left(8) ^ pairs.rotate_left(16))
    return named(m, "mixed", join(mixed))
