"""The device API."""

import os
from collections.abc import Iterable
from typing import Any, Self

from ..soc.profiles import SystemProfile, find_profile
from . import keys
from .algorithms import OPERATIONS
from .hasher import Hasher
from .ports import Port, SerialPort, SimulatedPort
from .session import Session


class Device:
    """A connection to a cryptotile. Closing it erases its keys."""

    def __init__(self, port: Port, name: str) -> None:
        try:
            self.session = Session(port, name)
        except BaseException:
            port.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.session.close()

    @property
    def name(self) -> str:
        return self.session.name

    @property
    def cycles(self) -> int:
        """What the last operation took: its C library calls, from entry to return, summed."""
        return self.session.cycles

    @property
    def clock_hz(self) -> int:
        return self.session.device.clock_hz

    @property
    def key_slots(self) -> int:
        return self.session.device.key_slots

    @property
    def operations(self) -> list[str]:
        """The names of the standard operations that the tile says it has."""
        return [name for name, op in OPERATIONS.items() if self.session.supports(op)]

    def hasher(self, algorithm: str, *, function: Any = b"", custom: Any = b"") -> Hasher:
        """Start a hash, under hashlib's name. ``function`` and ``custom`` are cSHAKE's."""
        return Hasher(self.session, algorithm, function, custom)

    def hash(
        self,
        algorithm: str,
        data: Any,
        length: int | None = None,
        *,
        function: Any = b"",
        custom: Any = b"",
    ) -> bytes:
        hasher = self.hasher(algorithm, function=function, custom=custom)
        hasher.output_length(length)
        with self.session.call():
            hasher.update(data)
            return hasher.digest(length)

    def import_key(
        self,
        kind: str,
        secret: Any,
        *,
        uses: str | Iterable[str] | None = None,
        derives: str | None = None,
        derived_bits: int | None = None,
        derived_uses: str | Iterable[str] | None = None,
    ) -> keys.Key:
        """Put a key into the vault. ``uses`` narrows it; the rest fix an HKDF key's children."""
        return keys.import_key(
            self.session, kind, secret, uses, derives, derived_bits, derived_uses
        )


def connect(
    device: str | os.PathLike[str] | None = None, *, profile: str | SystemProfile = "full"
) -> Device:
    """Open ``sim``, ``sim:FOLDER``, a serial port or a pyserial URL.

    The default is ``$CRYPTOTILE_DEVICE``, then ``sim``. ``profile`` is what the simulator builds.
    """
    name = os.fspath(device or os.environ.get("CRYPTOTILE_DEVICE") or "sim")
    if name.partition(":")[0].lower() == "sim":
        return Device(SimulatedPort(name, find_profile(profile)), name)
    return Device(SerialPort(name), name)
