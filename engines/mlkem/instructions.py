"""What a program can ask of each unit, and where things lie in memory."""

from typing import Any

from amaranth import Value, unsigned
from amaranth.lib import data, enum

from .arithmetic import R
from .ntt import Transform

WORK_ROWS = 256
"""Memories are wiped up to here after each job. Rows from here on hold the expanded key."""
ACCUMULATORS = OPERANDS = 4
"""Polynomials in the work rows. The key has as many operands again."""


class Unit(enum.Enum, shape=2):
    HASHER = 0
    MOVER = 1
    LINE = 2
    DRAW = 3


class Message(enum.Enum, shape=2):
    """The hash of a seed goes to the line. That of words from the mover goes back to it."""

    WORDS = 0
    RHO = 2
    SIGMA = 3


class Hash(data.Struct):
    message: Message
    last_lane: unsigned(5)
    blocks: unsigned(2)
    """Of output, to make in advance."""
    tail: unsigned(21)
    """The message's last bytes, and the suffix."""


class Source(enum.Enum, shape=3):
    NONE = 0
    INPUT = 1
    EMPTY_INPUT = 2
    KEY = 3
    SECOND_KEY = 4
    """All of it, in up to ``count`` words."""
    RANDOM = 5
    HASH = 6
    OUTBOX = 7


class Access(enum.Enum, shape=2):
    """What a move does with the memory of words."""

    NONE = 0
    WRITE = 1
    READ = 2
    """XORed with the source."""
    CHOOSE = 3
    """In place of the source, if a comparison has differed."""


class Sink(enum.Enum, shape=4):
    NONE = 0
    HASH = 1
    LINE = 2
    OUTPUT = 3
    SECRET = 4
    COMPARE = 5
    """With zero, in secret."""
    VERIFY = 6
    """With zero, or the job fails."""
    RHO = 8
    SIGMA = 9


class Move(data.Struct):
    source: Source
    access: Access
    sink: Sink
    address: range(2 * WORK_ROWS)
    count: unsigned(8)
    ends_source: unsigned(1)
    ends_sink: unsigned(1)


class Origin(enum.Enum, shape=2):
    HASHER = 0
    MOVER = 1
    NTT = 2


class Format(enum.Enum, shape=2):
    PLAIN = 0
    UNIFORM = 1
    BINOMIAL = 2
    COMPRESSED = 3


class Destination(enum.Enum, shape=2):
    ACCUMULATOR = 0
    NTT = 1
    OUTBOX = 2


TRANSFORMS = {
    "operand": Transform(inverse=False, scale=R),  # It stays as a factor for products.
    "forward": Transform(inverse=False),
    "inverse": Transform(inverse=True),
    "negated_inverse": Transform(inverse=True, scale=-1),
}


class Route(data.Struct):
    """What becomes of a polynomial on the line."""

    multiplies: unsigned(1)
    adds: unsigned(1)
    operand: range(2 * OPERANDS)
    accumulator: range(ACCUMULATORS)
    destination: Destination
    detail: unsigned(5)
    """The bits of each coefficient in the outbox; or a transform, and above it a new operand."""


class Pass(data.Struct):
    """One polynomial goes down the line."""

    origin: Origin
    form: Format
    bits: unsigned(4)
    route: Route


class Body(data.Union):
    hash: Hash
    move: Move
    line: Pass


class Instruction(data.Struct):
    unit: Unit
    last: unsigned(1)
    """Of its routine."""
    body: Body


def encode(unit: Unit, **fields: Any) -> int:
    member = {Unit.HASHER: "hash", Unit.MOVER: "move", Unit.LINE: "line"}.get(unit)
    layout: Any = Instruction
    word: Any = Value.cast(layout.const({"unit": unit, "body": {member: fields} if member else {}}))
    return word.value
