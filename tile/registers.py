"""amaranth-soc registers that carry their own documentation, and the bus port in front of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..engines.logic import named, one_of
from .buses import Privilege, config_bus
from .library import csr

_ACTIONS = {
    "r": (csr.action.R, "r_data"),
    "w": (csr.action.W, "w_data"),
    "rw": (csr.action.RW, "data"),
    "rw1c": (csr.action.RW1C, "data"),
}


class Register:
    """``value`` is what it reads as (drive it), or what was written (valid with ``written``).

    ``shape`` is a width, or a ``data.Struct`` whose members become the fields.
    """

    def __init__(self, access: str, shape: Any, summary: str, **options: Any) -> None:
        self.access, self.shape, self.summary = access, shape, summary
        action, port = _ACTIONS[access]
        plain = isinstance(shape, int)
        members = [] if plain else shape.as_shape()
        self.fields = {name: range(f.offset, f.offset + f.width) for name, f in members}
        widths = {name: len(bits) for name, bits in self.fields.items()} or {"value": shape}
        fields = {name: csr.Field(action, width, **options) for name, width in widths.items()}
        self.csr = csr.Register(fields, access=access[:2])
        bits = Cat(getattr(field, port) for _, field in self.csr)
        self.value: Any = bits if plain else shape(bits)

    @property
    def written(self) -> Any:
        return self.csr.element.w_stb

    def stored(self, m: Module, while_: Any = 1) -> Any:
        """Return what was last written ``while_`` that was allowed."""
        kept = Signal(self.shape, name="stored")
        with m.If(self.written & while_):
            m.d.sync += kept.eq(self.value)
        return kept


@dataclass(frozen=True)
class Placed:
    name: str
    offset: int
    words: int
    register: Register


class RegisterBlock:
    """Subclasses set their registers as attributes, in order, then call this constructor."""

    SIZE: ClassVar[int] = 0x80
    name: ClassVar[str]

    def __init__(self) -> None:
        self._registers: dict[str, Register] = dict(vars(self))
        builder = csr.Builder(addr_width=(self.SIZE // 4 - 1).bit_length(), data_width=32)
        for name, register in self._registers.items():
            builder.add(name, register.csr)
        self.bridge = csr.Bridge(builder.as_memory_map())

    def __iter__(self) -> Iterator[Placed]:
        for _, (name,), (start, end) in self.bridge.bus.memory_map.resources():
            yield Placed(name, 4 * start, end - start, self._registers[name])


class RegisterPort(wiring.Component):
    """Puts ``blocks``, by byte offset, on a bus. Each access takes two cycles.

    An access to no register, against a register's direction or of part of a word gets an error and
    changes nothing. CPUs ignore the answer to a store, so such a write also pulses ``refused``.
    """

    bus: Any
    privilege: Signal
    writer: Signal
    refused: Signal

    def __init__(self, blocks: Mapping[int, RegisterBlock], addr_width: int) -> None:
        self._blocks = blocks
        super().__init__(
            {
                "bus": In(config_bus(addr_width)),
                "privilege": In(Privilege),
                "writer": Out(Privilege),  # Valid with a register's ``written``.
                "refused": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus = self.bus
        m.submodules.decoder = decoder = csr.Decoder(addr_width=len(bus.adr), data_width=32)
        allowed: dict[str, list[int]] = {"r": [], "w": []}
        for base, block in self._blocks.items():
            m.submodules[f"{block.name}_{base:x}"] = block.bridge
            decoder.add(block.bridge.bus, addr=base // 4, name=f"at_{base:x}")
            for placed in block:
                for direction in placed.register.access[:2]:
                    allowed[direction] += [
                        (base + placed.offset) // 4 + n for n in range(placed.words)
                    ]

        request = named(m, "request", bus.cyc & bus.stb & ~bus.ack & ~bus.err)
        writable = one_of(bus.adr, allowed["w"]) & bus.sel.all()
        legal = named(m, "legal", Mux(bus.we, writable, one_of(bus.adr, allowed["r"])))
        m.d.comb += [
            decoder.bus.addr.eq(bus.adr),
            decoder.bus.w_data.eq(bus.dat_w),
            # The multiplexers themselves ignore addresses that have no such register.
            decoder.bus.r_stb.eq(request & ~bus.we),
            decoder.bus.w_stb.eq(request & bus.we & bus.sel.all()),
            bus.dat_r.eq(decoder.bus.r_data),
        ]
        m.d.sync += [
            bus.ack.eq(request & legal),
            bus.err.eq(request & ~legal),
            self.refused.eq(request & ~legal & bus.we),
        ]
        with m.If(request & bus.we):
            m.d.sync += self.writer.eq(self.privilege)
        return m
