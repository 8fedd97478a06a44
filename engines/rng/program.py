"""Hash_DRBG (SP 800-90A, 9 and 10.1.1) as steps of the mover."""

from dataclasses import dataclass
from typing import Any

from amaranth import Mux, Signal

from ...models.hash_drbg import REQUEST_LIMIT, SEED_LENGTH, STRENGTH
from ..logic import gate
from ..shape import Status
from .byte_hash import ByteHash
from .mover import FIRST, NUMBER_SIZE, Mover, Port, Region
from .operations import INPUT_LIMIT, STATE_SIZE
from .output import Output

SCRATCH, NOISE, INPUT = Region(256), Region(512, 512), Region(INPUT_LIMIT, INPUT_LIMIT)
CALLERS_STATE = Region(STATE_SIZE, STATE_SIZE)
_DIGEST = NUMBER_SIZE - 32


@dataclass(frozen=True, eq=False)
class Request:
    """What is being served. All of it is low while the DRBG first seeds itself."""

    length: Any
    generates: Any
    reseeds: Any
    raw: Any
    callers: Any
    """It is on the caller's state, and on the caller's entropy if it seeds."""
    restores: Any
    is_draw: Any
    """Nobody could be told of an error, so only the input up to the limit counts."""
    paused: Any
    """Its input ended in a pause, which no operation allows."""


@dataclass(eq=False)
class Program:
    """``write`` adds the steps. One that follows them can rely on a clean store."""

    s: Mover
    request: Request
    hash: ByteHash
    output: Output
    given: Port
    noise: Port
    digest: Port
    noise_request: Any
    seed_size: int
    reseed_interval: int

    def __post_init__(self) -> None:
        self.status, self.seeded, self.emitting = Signal(Status), Signal(), Signal()
        self._size = Signal(range(INPUT_LIMIT + 1))  # Of the input.
        self._requests = Signal(range(self.reseed_interval + 1))
        self._overflow, self._reseeding = Signal(), Signal()
        base = gate(self.request.callers, CALLERS_STATE.base)
        self._v, self._c = Region(base), Region(base | NUMBER_SIZE)

    def write(self) -> None:
        self._read_request()
        self._seed()
        self._generate()
        self._capture()
        self._conclude()

    def _take(self, to: Region, when: Any, *faults: tuple[Any, Status]) -> None:
        """Append a segment to ``to``. Then fail at the first of ``faults`` that holds."""
        s, m = self.s, self.s.m
        s.move(self.given, to, first=self._size, last=None, when=when)
        faults = ((self.request.paused, Status.BAD_PAUSE), *faults)
        with s.step() as following:
            for number, (condition, status) in enumerate(faults):
                with (m.Elif if number else m.If)(condition):
                    m.d.sync += self.status.eq(status)
                    s.go("clean")
            with m.Else():
                s.go(following)

    def _read_request(self) -> None:
        s, m, request, size = self.s, self.s.m, self.request, self._size
        with m.If(self.given.taken & ~self.given.empty):
            m.d.sync += size.eq(size + ~s.beyond)
            m.d.sync += self._overflow.eq(self._overflow | s.beyond)
        seeds = request.callers & ~request.generates

        s.label("request")
        partial = request.restores & ((size != STATE_SIZE) | self._overflow)
        self._take(CALLERS_STATE, request.restores, (partial, Status.BAD_CONTEXT))
        s.act(size.eq(0))
        self._take(INPUT, seeds, (seeds & (size < STRENGTH), Status.TOO_LITTLE_ENTROPY))
        instantiates = seeds & ~request.restores
        short = instantiates & (size < STRENGTH * 3 // 2)
        self._take(INPUT, instantiates, (short, Status.TOO_LITTLE_ENTROPY))
        measured = request.generates | request.raw
        self._take(
            INPUT,
            None,
            (self._overflow & ~request.is_draw, Status.TOO_LONG),
            (measured & (request.length > REQUEST_LIMIT), Status.TOO_LONG),
            (measured & (request.length == 0), Status.BAD_TAG_LENGTH),
        )
        s.jump("capture", when=request.raw)
        s.act(self._reseeding.eq(~request.callers | request.restores))
        due = request.reseeds | (self._requests == self.reseed_interval)
        s.jump("generate", when=Mux(request.callers, request.generates, ~due))

    def _ask_for_noise(self, count: Any, when: Any = 1) -> None:
        s = self.s
        with s.step() as following:
            s.set(self.noise_request.valid, when)
            s.set(self.noise_request.payload, count)
            with s.m.If(self.noise_request.ready | (when == 0)):
                s.go(following)

    def _hash_input(self) -> None:
        self.s.hash(INPUT, first=0, last=self._size - 1, when=self._size != 0)

    def _digest_into(self, to: Region, first: Any = _DIGEST) -> None:
        self.s.end_message()
        self.s.move(self.digest, to, first=first, last=None)

    def _wipe_input(self) -> None:
        self.s.move(0, INPUT, first=0, last=self._size - 1, when=self._size != 0)
        self.s.act(self._size.eq(0))

    def _seed(self) -> None:
        s, private, second = self.s, ~self.request.callers, Signal()
        noise = {"first": 0, "last": self.seed_size - 1, "when": private}

        def hash_df(name: str, to: Region, material: Any) -> None:
            s.label(name)
            s.hash_bytes(1 + second, *(8 * SEED_LENGTH).to_bytes(4))
            material()
            self._digest_into(to, first=Mux(second, FIRST + 32, FIRST))
            s.act(second.eq(~second))
            s.jump(name, when=second)

        def seed_material() -> None:
            s.hash_bytes(1, when=self._reseeding)
            s.hash(self._v, when=self._reseeding)
            s.hash(NOISE, **noise)
            self._hash_input()

        s.label("seed")
        self._ask_for_noise(self.seed_size, when=private)
        s.move(self.noise, NOISE, **noise)
        hash_df("derive_v", SCRATCH, seed_material)
        s.move(SCRATCH, self._v)
        hash_df("derive_c", self._c, lambda: (s.hash_bytes(0), s.hash(self._v)))
        s.move(0, NOISE, **noise)
        self._wipe_input()  # 9.3.1, step 7.4
        s.act(
            self.seeded.eq(self.seeded | private), self._requests.eq(gate(~private, self._requests))
        )
        s.jump("conclude", when=~self.request.generates)

    def _mix_into_v(self, tag: int) -> None:
        s = self.s
        s.hash_bytes(tag)
        s.hash(self._v)
        if tag == 2:
            self._hash_input()
        self._digest_into(SCRATCH)
        s.add(self._v, self._v, SCRATCH, adds_digest=1)

    def _open_segment(self, length: Any) -> None:
        s = self.s
        with s.step() as following:
            s.set(self.output.start)
            s.set(self.output.length, length)
            s.go(following)

    def _generate(self) -> None:
        s, m, length = self.s, self.s.m, self.request.length
        blocks, later = Signal(range(REQUEST_LIMIT // 32 + 1)), Signal()

        s.label("generate")
        s.jump("hashgen", when=self._size == 0)
        self._mix_into_v(2)
        s.label("hashgen")
        self._open_segment(length)
        s.act(blocks.eq(length[5:] + length[:5].any()), later.eq(0), self.emitting.eq(1))
        s.label("block")
        counter = Region(Mux(later, SCRATCH.base, self._v.base))
        s.add(SCRATCH, counter, carry=later, hashes=1)
        s.end_message()
        s.act(blocks.eq(blocks - 1), later.eq(1))
        s.jump("block", when=blocks != 0)
        with s.step() as following, m.If(self.hash.idle):
            m.d.sync += [
                self.emitting.eq(0),
                self._requests.eq(self._requests + ~self.request.callers),
            ]
            s.go(following)
        self._mix_into_v(3)
        s.add(self._c, self._c, carry=1)  # So C carries the reseed counter.
        s.add(self._v, self._v, self._c)
        s.jump("conclude")

    def _capture(self) -> None:
        s, length = self.s, self.request.length
        s.label("capture")
        self._open_segment(length)
        self._ask_for_noise((length[3:] + length[:3].any()) << 3)
        s.move(self.noise, first=0, last=None, sends=1)

    def _conclude(self) -> None:
        s = self.s
        s.label("conclude")
        s.jump("clean", when=~self.request.callers)
        self._open_segment(STATE_SIZE)
        s.move(CALLERS_STATE, first=0, last=STATE_SIZE - 1, sends=1)
        s.label("clean")
        s.move(0, SCRATCH)
        self._wipe_input()
        s.act(self._overflow.eq(0), self._reseeding.eq(0))
