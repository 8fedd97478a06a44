"""The registers of a socket, which are the same for every engine."""

from functools import partial

from amaranth import unsigned
from amaranth.lib import data

from .access import Who
from .clock_manager import Clock
from .registers import Register, RegisterBlock, holder_register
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

    def __init__(self, present: int = 2**64 - 1) -> None:
        held = partial(Register, who=Who.HOLDER)
        self.operations = Register("r", 32, "Bit n is set if the engine has operation n.", words=2)
        self.engine = Register("r", 32, "The engine's name in ASCII, first letter lowest.")
        self.key = held("w", Handle, "The first key.")
        self.key2 = held("w", Handle, "The second key.")
        self.context = held("w", Handle, "The context to resume, unless it is plain.")
        self.length = held("w", 32, "The length of the tag or output, in bytes.")
        self.sources = held("w", 32, "The address of the list of input buffers.")
        self.destinations = held("w", 32, "The address of the list of output buffers, or 0.")
        self.start = held("w", Start, "Starts a job. Until it ends, the above refuse writes.")
        self.status = Register(
            "r", SocketStatus, "How the last job ended. To all but the holder it is only `busy`."
        )
        self.produced = held("r", 32, "The bytes that DMA wrote for the last job.")
        self.made = held("r", Handle, "The key or context that the last job made, or 0.")
        self.abort = held("w", 1, "Ends the job, if any, and zeroises the engine.")
        self.data_in = held("w", 32, "In a `direct` job, the bytes of the next beat.", words=2)
        self.data_out = held("r", 32, "In a `direct` job, the bytes of the waiting beat.", words=2)
        self.push = held("w", Marks, "Sends `data_in` as a beat. Needs `can_push`.")
        self.peek = held("r", Marks, "Describes `data_out`, if `valid`.")
        self.pop = held("w", 1, "Drops `data_out`.")
        self.new_key = held("w", KeySpec, "The key to make, where software may choose.")
        self.new_child = held("w", KeySpec, "What that key derives, if anything.")
        self.clock = Register(
            "rw", Clock, "Divides by 2^`divide`; skips one in 2^`skip`, or none.", Who.SETTING
        )
        self.own_clock = Register("r", 1, "The engine has its own clock, with a second source.")
        self.forbidden = Register(
            "rw", 32, "Bit n refuses operation n.", Who.SETTING, words=2, mask=present
        )
        self.holder = holder_register()
        super().__init__()
