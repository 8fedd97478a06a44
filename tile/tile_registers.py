"""The registers of the tile as a whole, and those of its management unit."""

from amaranth import unsigned
from amaranth.lib import data

from .access import Who, WindowEnd, WindowStart
from .buses import Privilege
from .error_log import LogEntry
from .registers import Register, RegisterBlock, holder_register
from .slots import MAX_SLOTS, Handle, KeySpec

MAX_SOCKETS = 8
MAX_WINDOWS = 8
WRONG_GUESSES = 4
"""After so many wrong unseal values, the settings stay sealed until a reset."""


class Contents(data.Struct):
    sockets: unsigned(8)
    key_slots: unsigned(8)
    slots: unsigned(8)
    debug: unsigned(1)


class Interrupts(data.Struct):
    done: unsigned(MAX_SOCKETS)
    refused: unsigned(1)


class Policy(data.Struct):
    refuse_weak_keys: unsigned(1)


class NoiseStatus(data.Struct):
    started: unsigned(1)
    failed: unsigned(1)


class VaultStatus(data.Struct):
    code: unsigned(6)
    busy: unsigned(1)
    wiping: unsigned(1)


class TileRegisters(RegisterBlock):
    name = "tile"

    def __init__(self) -> None:
        held, setting, supervisor = Who.HOLDER, Who.SETTING, Who.SUPERVISOR
        self.contents = Register("r", Contents, "Sockets, key slots, all slots; debug is allowed.")
        self.pending = Register(
            "rw1c", Interrupts, "A socket's job ended; the error log got an entry.", supervisor
        )
        self.enabled = Register(
            "rw",
            Interrupts,
            "Which of `pending` raise the interrupt.",
            supervisor,
            init=1 << MAX_SOCKETS,
        )
        self.policy = Register("rw", Policy, "Refuse XTS keys with equal halves.", setting, init=1)
        self.live = Register("r", MAX_SLOTS, "Bit n is set if slot n holds a key or context.")
        self.key_child = Register("w", KeySpec, "What the next key derives, if anything.", held)
        self.key_begin = Register("w", KeySpec, "Reserves a slot for a key.", held)
        self.key_data = Register("w", 32, "The key's next four bytes, the first lowest.", held)
        self.key_end = Register("w", 1, "1 makes the key live if it is whole; 0 drops it.", held)
        self.erase = Register("w", Handle, "Erases a key with its contexts, or one context.", held)
        self.erase_slot = Register("w", 5, "Erases whatever is in this slot.", held)
        self.vault = Register(
            "r", VaultStatus, "How the holder's last command ended. Others read `NOT_OWNER`."
        )
        self.imported = Register("r", Handle, "The last key that `key_end` made.", held)
        self.disabled = Register(
            "rw",
            MAX_SOCKETS,
            "Bit n turns off socket n's engine.",
            setting,
            init=2**MAX_SOCKETS - 1,
        )
        self.noise = Register("r", NoiseStatus, "The start-up test passed; a health test failed.")
        self.insecure_random = Register("r", 32, "The light generator, or 0 if it has no seed.")
        self.seal_key = Register("w", Handle, "Seals a key. A user may not.", held)
        self.sealed = Register("r", MAX_SLOTS, "Bit n is set if no command can erase slot n.")
        self.holder = holder_register()
        super().__init__()


class Panic(data.Struct):
    partial: unsigned(1)
    full: unsigned(1)


class ManagementStatus(data.Struct):
    partial_panic: unsigned(1)
    full_panic: unsigned(1)
    unsealed: unsigned(1)
    locked_out: unsigned(1)
    supervises: unsigned(1)


class PanicErases(data.Struct):
    partial_unsealed: unsigned(1)
    partial_sealed: unsigned(1)
    full_unsealed: unsigned(1)
    full_sealed: unsigned(1)


class ManagementRegisters(RegisterBlock):
    name = "management"

    def __init__(self, windows: int) -> None:
        if not 1 <= windows <= MAX_WINDOWS:
            raise ValueError(f"a tile has 1 to {MAX_WINDOWS} DMA windows, not {windows}")
        setting, supervisor = Who.SETTING, Who.SUPERVISOR
        erases = PanicErases.const({"partial_unsealed": 1, "full_unsealed": 1, "full_sealed": 1})
        anywhere = WindowStart.const(
            {"read": 1, "write": 1, "privilege": Privilege.SUPERVISOR.value}
        )
        self.status = Register("r", ManagementStatus, "`supervises`: the reader is not a user.")
        self.seal = Register("w", 32, "Seals the settings under this unseal value.", setting)
        self.unseal = Register("w", 32, "Unseals them, if the value is right.", supervisor)
        self.debug = Register("rw", 1, "0 forbids debug, whatever the pin said.", Who.ONCE, init=1)
        self.panic_erases = Register(
            "rw", PanicErases, "Which keys each panic erases.", Who.ONCE, init=erases.as_bits()
        )
        self.panic = Register("w", Panic, "Starts a panic.", supervisor)
        self.recover = Register("w", 1, "Ends a partial panic.", setting)
        self.error = Register("r", LogEntry, "Takes the log's oldest entry, or 0.", supervisor)
        self.window_start = Register(
            "rw",
            WindowStart,
            "What DMA may do from this page on, and the least privilege for it.",
            setting,
            words=windows,
            init=anywhere.as_bits(),
        )
        self.window_end = Register(
            "rw",
            WindowEnd,
            "The window's last page.",
            setting,
            words=windows,
            init=WindowEnd.const({"page": 2**24 - 1}).as_bits(),
        )
        super().__init__()
