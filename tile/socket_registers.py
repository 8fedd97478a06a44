"""The registers of a socket, which are the same for every engine."""

from amaranth import unsigned
from amaranth.lib import data

from .clock_manager import Clock
from .registers import Register, RegisterBlock
from .slots import Handle, KeySpec


def engine_id(name: str) -> int:
    return int.from_bytes(name.encode("ascii"), "little")


class Start(data.Struct):
    operation: unsigned(6)
    resume: unsigned(1)
    plain_context: unsigned(1)
    direct: unsigned(1)
    segment: unsigned(3)


class SocketStatus(data.Struct):
    code: unsigned(6)
    busy: unsigned(1)
    can_push: unsigned(1)


class Marks(data.Struct):
    count: unsigned(4)
    last: unsigned(1)
    pause: unsigned(1)
    valid: unsigned(1)


class SocketRegisters(RegisterBlock):
    name = "socket"

    def __init__(self) -> None:
        self.operations = Register("r", 64, "Bit n is set if the engine has operation n.")
        self.engine = Register("r", 32, "The engine's name in ASCII, first letter lowest.")
        self.key = Register("w", Handle, "The first key.")
        self.key2 = Register("w", Handle, "The second key.")
        self.context = Register("w", Handle, "The context to resume, unless it is plain.")
        self.length = Register("w", 32, "The length of the tag or output, in bytes.")
        self.sources = Register("w", 32, "The address of the list of input buffers.")
        self.destinations = Register("w", 32, "The address of the list of output buffers, or 0.")
        self.start = Register("w", Start, "Starts a job. Until it ends, the above ignore writes.")
        self.status = Register("r", SocketStatus, "`code` says how the last job ended.")
        self.produced = Register("r", 32, "The bytes that DMA wrote for the last job.")
        self.made = Register("r", Handle, "The key or context that the last job made, or 0.")
        self.abort = Register("w", 1, "Ends the job, if any, and zeroises the engine.")
        self.data_in = Register("w", 64, "In a `direct` job, the bytes of the next beat.")
        self.data_out = Register("r", 64, "In a `direct` job, the bytes of the waiting beat.")
        self.push = Register("w", Marks, "Sends `data_in` as a beat. Needs `can_push`.")
        self.peek = Register("r", Marks, "Describes `data_out`, if `valid`.")
        self.pop = Register("w", 1, "Drops `data_out`.")
        self.new_key = Register("w", KeySpec, "The key to make, where software may choose.")
        self.new_child = Register("w", KeySpec, "What that key derives, if anything.")
        self.clock = Register("rw", Clock, "Divides by 2^`divide`; skips one in 2^`skip`, or none.")
        self.own_clock = Register("r", 1, "The engine has its own clock, with a second source.")
        super().__init__()
