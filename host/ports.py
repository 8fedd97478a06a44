"""Byte streams to a device: a serial port, or the simulator."""

import errno
import os
from pathlib import Path
from typing import Protocol

import serial
from filelock import FileLock, Timeout
from platformdirs import user_data_path

from ..boards import simulated
from ..soc import SystemProfile
from ..soc.uart import BAUD_RATE
from .errors import DeviceBusy, DeviceUnavailable

_PATIENCE = 8
"""Seconds to wait for a simulated device that is in use, which outlasts most commands."""


class Port(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self, timeout: float) -> bytes:
        """Return some bytes, or none after ``timeout`` seconds."""
        ...

    def close(self) -> None: ...


class SerialPort:
    def __init__(self, name: str) -> None:
        self._name = name
        try:
            self._line = serial.serial_for_url(name, BAUD_RATE, exclusive=True, write_timeout=10)
        except (OSError, ValueError) as error:
            number = getattr(error, "errno", None)
            if number in (errno.EAGAIN, errno.EBUSY):
                raise DeviceBusy(f"{name} is busy: another process is using it") from None
            cause = os.strerror(number) if number else error
            raise DeviceUnavailable(f"cannot open {name}: {cause}") from None

    def write(self, data: bytes) -> None:
        try:
            self._line.write(data)
        except OSError as error:
            raise DeviceUnavailable(f"lost {self._name}: {error}") from None

    def read(self, timeout: float) -> bytes:
        try:
            if self._line.timeout != timeout:
                self._line.timeout = timeout
            return self._line.read(max(1, self._line.in_waiting))
        except OSError as error:
            raise DeviceUnavailable(f"lost {self._name}: {error}") from None

    def close(self) -> None:
        self._line.close()


class SimulatedPort(simulated.SimulatedBoard):
    """A simulated board that belongs to a folder, and to one connection at a time."""

    def __init__(
        self, name: str, profile: SystemProfile, noise: simulated.Noise, debug: bool
    ) -> None:
        home = Path(os.environ.get("CRYPTOTILE_HOME") or user_data_path("cryptotile"))
        folder = Path(name.partition(":")[2] or home / "sim").expanduser()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = FileLock(folder / "lock", thread_local=False)
            super().__init__(*simulated.build(profile), noise, debug)
            self._lock.acquire(_PATIENCE)
        except Timeout:
            raise DeviceBusy(f"{name} is busy: another connection is using it") from None
        except OSError as error:
            raise DeviceUnavailable(f"cannot open {name}: {error}") from None

    def close(self) -> None:
        self._lock.release()
