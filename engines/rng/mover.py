"""The words in which the DRBG is written: steps that move a run of bytes, one in each cycle."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal
from amaranth.lib.memory import Memory

from ...models.hash_drbg import SEED_LENGTH
from ..logic import gate, named, or_all, sweep
from ..states import Steps
from .byte_hash import ByteHash
from .operations import INPUT_LIMIT

STORE_SIZE = 2 * INPUT_LIMIT
NUMBER_SIZE = 64
FIRST = NUMBER_SIZE - SEED_LENGTH
"""Numbers are big-endian at the end of their regions, so that sums line up."""


@dataclass(frozen=True, eq=False)
class Region:
    """A part of the store. Its ``size`` is a power of two that divides its ``base``."""

    base: Any
    size: int = NUMBER_SIZE


class Store(Elaboratable):
    """A byte memory with two ports to read and one to write. After a reset it wipes itself."""

    def __init__(self) -> None:
        self._rows = Memory(shape=8, depth=STORE_SIZE, init=[])
        self.a, self.b = self._rows.read_port(), self._rows.read_port()
        self._port = self._rows.write_port()
        self.writer: Any = self._port.signature.create()
        self.zeroised = Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rows = self._rows
        wiping, row = sweep(m, STORE_SIZE)
        m.d.comb += [
            self._port.en.eq(wiping | self.writer.en),
            self._port.addr.eq(Mux(wiping, row, self.writer.addr)),
            self._port.data.eq(gate(~wiping, self.writer.data)),
            self.zeroised.eq(~wiping),
        ]
        return m


class Port:
    """Bytes from outside. The run ends with ``last``, which brings no byte if ``empty``."""

    def __init__(self, byte: Any, valid: Any, last: Any = 0, empty: Any = 0) -> None:
        self.byte, self.valid, self.last, self.empty = byte, valid, last, empty
        self.chosen, self.taken = Signal(name="chosen"), Signal(name="taken")


class Mover(Steps):
    """A step spends a cycle on its first read. ``at`` is its offset in each region that it uses.

    It takes from one or two regions, a constant or one of the ``ports``. It gives to any of a
    region, the ``hash`` and ``out``.
    """

    def __init__(
        self, m: Module, store: Store, hash: ByteHash, ports: list[Port], out: Any
    ) -> None:
        super().__init__(m)
        self.at, self.moved, self.beyond = Signal(range(STORE_SIZE)), Signal(), Signal()
        widths = dict.fromkeys(("first", "last", "a", "b", "to", "size"), len(self.at))
        flags = ("moving", "counted", "down", "carry", "reads", "adds", "adds_digest", "waits")
        widths |= dict.fromkeys((*flags, "hashes", "ends", "sends"), 1) | {"constant": 8}
        self._f = f = {name: Signal(width, name=name) for name, width in widths.items()}
        at, primed, carry = self.at, Signal(), Signal()

        def of_port(field: str) -> Any:
            return or_all(gate(port.chosen, getattr(port, field)) for port in ports)

        a, b, writer = store.a, store.b, store.writer
        addend = gate(f["adds"] | f["adds_digest"] & at[5], b.data)
        total = named(m, "total", gate(f["reads"], a.data) + addend + carry)
        byte = named(m, "byte", total[:8] | f["constant"] | of_port("byte"))
        offered = named(m, "offered", primed & (~f["waits"] | of_port("valid")))
        accepted = (~f["hashes"] | hash.i.ready) & (~f["sends"] | out.ready)
        counts = named(m, "counts", ~of_port("empty") & (f["counted"] | ~self.beyond))
        following = named(m, "following", at + Mux(f["down"], -1, counts))
        reading = named(m, "reading", Mux(primed, Mux(self.moved, following, at), f["first"]))
        self._done = named(
            m, "done", self.moved & Mux(f["counted"], at == f["last"], of_port("last"))
        )
        m.d.comb += [
            self.moved.eq(offered & accepted),
            self.beyond.eq((at & f["size"]).any()),
            a.addr.eq(f["a"] | reading),
            b.addr.eq(f["b"] | reading),
            writer.addr.eq(f["to"] | at),
            writer.data.eq(byte),
            writer.en.eq(self.moved & f["size"].any() & ~self.beyond & counts),
            hash.i.valid.eq(offered & f["hashes"]),
            hash.i.p.eq(Cat(byte, f["down"], f["ends"])),
            out.valid.eq(offered & f["sends"]),
            out.payload.eq(byte),
            *(port.taken.eq(port.chosen & self.moved) for port in ports),
        ]
        m.d.sync += [at.eq(reading), primed.eq(f["moving"] & ~self._done)]
        with m.If(~primed | self.moved):
            m.d.sync += carry.eq(Mux(primed, total[8], f["carry"]))

    def move(
        self,
        source: Region | Port | int | Any,
        to: Region | None = None,
        *,
        first: Any = FIRST,
        last: Any = NUMBER_SIZE - 1,
        when: Any = None,
        **fields: Any,
    ) -> None:
        """Add a step. With no ``last``, the port ends it. Bytes past the end of ``to`` are lost."""
        m = self.m
        if isinstance(source, Region):
            fields |= {"reads": 1, "a": source.base}
        elif isinstance(source, Port):
            fields |= {"waits": 1}
        else:
            fields |= {"constant": source}
        if to:
            fields |= {"to": to.base, "size": to.size}
        if last is not None:
            fields |= {"counted": 1, "last": last}
        with self.step() as following:
            if isinstance(source, Port):
                self.set(source.chosen)
            for name, value in (fields | {"first": first}).items():
                self.set(self._f[name], value)
            self.set(self._f["moving"], 1 if when is None else when)
            with m.If(self._done if when is None else self._done | ~when):
                self.go(following)

    def add(self, to: Region, a: Region, b: Region | None = None, **fields: Any) -> None:
        """Add a step that sums numbers, and any ``carry``. It takes as long whatever they are."""
        if b:
            fields = {"b": b.base, "adds": "adds_digest" not in fields} | fields
        self.move(a, to, first=NUMBER_SIZE - 1, last=FIRST, down=1, **fields)

    def hash(self, source: Region | Any, **options: Any) -> None:
        self.move(source, hashes=1, **options)

    def hash_bytes(self, *values: Any, **options: Any) -> None:
        table = Cat((Const(0, 8) | value)[:8] for value in values)
        constant = table.word_select(self.at[:3], 8) if len(values) > 1 else next(iter(values))
        self.hash(constant, first=0, last=len(values) - 1, **options)

    def end_message(self) -> None:
        self.hash_bytes(0, ends=1)
