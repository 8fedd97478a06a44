"""Runs a compiled simulator, with its streams driven from C++."""

import ctypes
import weakref
from collections.abc import Iterable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any


class _Object(ctypes.Structure):
    """The head of CXXRTL's ``cxxrtl_object``."""

    _fields_ = (
        ("type", c_uint32),
        ("flags", c_uint32),
        ("width", c_size_t),
        ("lsb_at", c_size_t),
        ("depth", c_size_t),
        ("zero_at", c_size_t),
        ("curr", c_void_p),
        ("next", c_void_p),
    )

    @property
    def size(self) -> int:
        return (self.width + 31) // 32 * 4 * self.depth


_MEMORY = 2
_INPUT, _DRIVEN_SYNC = 1, 4
_Found = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, POINTER(_Object), c_size_t)
_FUNCTIONS = {
    "destroy": (None,),
    "objects": (None, _Found),
    "add_stream": (c_int, POINTER(_Object), POINTER(_Object), POINTER(_Object), c_bool),
    "restart_stream": (None, c_int, POINTER(c_uint32), c_size_t),
    "send": (None, c_int, c_char_p, c_size_t),
    "queued": (c_size_t, c_int),
    "receive": (None, c_int, c_char_p),
    "violations": (c_uint64, c_int),
    "wake": (None,),
    "cycle": (c_uint64,),
    "run": (c_bool, c_uint64, c_int, c_bool),
    "waveform": (c_char_p,),
}


@cache
def _load(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    library.sim_create.restype = c_void_p
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(library, f"sim_{name}")
        function.restype, function.argtypes = result, [c_void_p, *arguments]
    return library


class Simulation:
    """One run of a compiled design. Ports have Amaranth's names, such as ``i__valid``."""

    def __init__(self, library: Path) -> None:
        self._library = _load(library)
        self._handle = self._library.sim_create()
        weakref.finalize(self, self._library.sim_destroy, self._handle)
        self._objects: dict[str, _Object] = {}

        def found(_: int, name: bytes, item: Any, parts: int) -> None:
            self._objects[name.decode()] = item[0]

        self.call("objects", _Found(found))

    def call(self, function: str, *arguments: Any) -> Any:
        return getattr(self._library, f"sim_{function}")(self._handle, *arguments)

    @property
    def cycle(self) -> int:
        return self.call("cycle")

    def __getitem__(self, port: str) -> int:
        """Return what ``port`` carried at the last clock edge."""
        return int.from_bytes(self.read(port), "little")

    def __setitem__(self, port: str, value: int) -> None:
        self.write(port, value.to_bytes(self._objects[port].size, "little"))

    def read(self, name: str) -> bytes:
        item = self._objects[name]
        return ctypes.string_at(item.curr, item.size)

    def write(self, name: str, contents: bytes) -> None:
        """Set a port, or the start of a memory."""
        item = self._objects[name]
        if len(contents) > item.size:
            raise ValueError(f"{name} holds {item.size} bytes, not {len(contents)}")
        ctypes.memmove(item.next or item.curr, contents, len(contents))
        if not item.flags & _INPUT:
            self.call("wake")  # Parts that rest watch the inputs, but would miss this.

    def state(self) -> dict[str, bytes]:
        """Return the contents of every register and memory."""
        return {
            name: self.read(name)
            for name, item in self._objects.items()
            if item.type == _MEMORY or item.flags & _DRIVEN_SYNC
        }

    def stream(self, name: str, *, is_source: bool) -> Stream:
        """Take over a stream port. A source feeds the design."""
        ports = [self._objects[f"{name}__{member}"] for member in ("valid", "ready", "payload")]
        return Stream(self, self.call("add_stream", *ports, is_source), ports[2].width)

    def run(self, cycles: int = 1, *, until: Stream | None = None, zero: bool = False) -> bool:
        """Run for ``cycles``, or until a transfer (of ``zero``) on a stream. Say which it was."""
        watched = until.index if until else -1
        for start in range(0, cycles, 50_000):  # In slices, so that Ctrl-C gets through.
            if self.call("run", min(50_000, cycles - start), watched, zero):
                return True
        return False

    def waveform(self) -> str:
        """Start recording, or return what was recorded, as VCD."""
        return self.call("waveform").decode()


class Stream:
    """A queue of payloads, on its way into or out of the design."""

    def __init__(self, simulation: Simulation, index: int, width: int) -> None:
        self._call, self.index, self._size = simulation.call, index, (width + 7) // 8

    def restart(self, stalls: Sequence[int] = (0,)) -> None:
        """Empty the queue. From now on wait ``stalls``, in rotation, before each transfer."""
        self._call("restart_stream", self.index, (c_uint32 * len(stalls))(*stalls), len(stalls))

    def write(self, payloads: bytes) -> None:
        self._call("send", self.index, payloads, len(payloads))

    def read(self) -> bytes:
        buffer = ctypes.create_string_buffer(self._call("queued", self.index))
        self._call("receive", self.index, buffer)
        return buffer.raw

    def send(self, payloads: Iterable[int]) -> None:
        self.write(b"".join(payload.to_bytes(self._size, "little") for payload in payloads))

    def receive(self) -> list[int]:
        raw, size = self.read(), self._size
        return [int.from_bytes(raw[n : n + size], "little") for n in range(0, len(raw), size)]

    @property
    def queued(self) -> int:
        return self._call("queued", self.index) // self._size

    @property
    def violations(self) -> int:
        """How often the design withdrew or changed a payload before it was taken."""
        return self._call("violations", self.index)
