"""amaranth-soc registers that carry their own documentation, and say who may use them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth import Cat, Module, Signal

from .access import Who
from .buses import Privilege
from .library import csr

_ACTIONS = {
    "r": (csr.action.R, "r_data"),
    "w": (csr.action.W, "w_data"),
    "rw": (csr.action.RW, "data"),
    "rw1c": (csr.action.RW1C, "data"),
}


class Register:
    """``value`` is what it reads as (drive it), or what was written (valid with ``written``).

    ``shape`` is a width, or a ``data.Struct`` whose members become the fields. With
    ``words`` it is an array of that shape. ``init`` and ``mask``, the bits that a write can
    set, span all words. While ``veto`` is high a write is refused, which pulses ``vetoed``.
    """

    def __init__(
        self,
        access: str,
        shape: Any,
        summary: str,
        who: Who = Who.ANYONE,
        *,
        words: int | None = None,
        init: int = 0,
        mask: int = -1,
    ) -> None:
        self.access, self.shape, self.summary, self.who = access, shape, summary, who
        self.init, self.mask, self.is_array = init, mask, words is not None
        self.veto, self.vetoed = Signal(), Signal()
        plain = isinstance(shape, int)
        members = [] if plain else shape.as_shape()
        places = {name: range(f.offset, f.offset + f.width) for name, f in members}
        self.fields = {name: bits for name, bits in places.items() if not name.startswith("_")}
        places = places or {"value": range(shape)}
        self.words = [self._word(places, init >> 32 * n) for n in range(words or 1)]
        port = _ACTIONS[access][1]
        bits = Cat(getattr(field, port, field.port.r_data) for w in self.words for _, field in w)
        self.value: Any = bits if plain or self.is_array else shape(bits)

    def _word(self, places: dict[str, range], init: int) -> Any:
        def field(name: str, bits: range) -> Any:
            if name.startswith("_"):
                return csr.Field(csr.action.ResR0WA, len(bits))
            options = {"init": init % 2**bits.stop >> bits.start} if "rw" in self.access else {}
            return csr.Field(_ACTIONS[self.access][0], len(bits), **options)

        fields = {name: field(name, bits) for name, bits in places.items()}
        return csr.Register(fields, access=self.access[:2])

    @property
    def written(self) -> Any:
        """Its last word was written in the cycle before this."""
        return self.words[-1].element.w_stb

    @property
    def read(self) -> Any:
        """Its first word is read in this cycle."""
        return self.words[0].element.r_stb

    def stored(self, m: Module) -> Any:
        """Return what was last written."""
        kept = Signal(self.shape, name="stored")
        with m.If(self.written):
            m.d.sync += kept.eq(self.value)
        return kept


def holder_register() -> Register:
    summary = "The one privilege that may use this block. It or a higher one may hand it over."
    return Register("rw", 2, summary, init=Privilege.SUPERVISOR.value)


@dataclass(frozen=True)
class Placed:
    name: str
    offset: int
    register: Register
    spent: Signal
    """It takes one write, and has had it."""


class RegisterBlock:
    """Subclasses set their registers as attributes, in order, then call this constructor.

    One with a ``holder`` drives ``busy`` while that has work in hand. ``held`` says that the
    access on the bus is the holder's.
    """

    SIZE: ClassVar[int] = 0x80
    name: ClassVar[str]

    def __init__(self) -> None:
        registers: dict[str, Register] = dict(vars(self))
        builder = csr.Builder(addr_width=(self.SIZE // 4 - 1).bit_length(), data_width=32)
        for name, register in registers.items():
            for number, word in enumerate(register.words):
                builder.add(f"{name}_{number}", word)
        memory_map = builder.as_memory_map()
        self.placed = dict[str, Placed]()
        for name, register in registers.items():
            offset = 4 * memory_map.find_resource(register.words[0]).start
            self.placed[name] = Placed(name, offset, register, Signal(name=f"{name}_spent"))
        self.busy, self.held = Signal(), Signal()

    def __iter__(self) -> Iterator[Placed]:
        return iter(self.placed.values())

    def offset_of(self, name: str) -> int:
        return self.placed[name].offset
