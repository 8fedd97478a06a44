"""The host's side: the device API, the command line, vectors, benchmarks and the test harness."""

from cryptography.exceptions import InvalidSignature, InvalidTag

from .curves import CurveKey, Points
from .device import Device, connect
from .errors import (
    DeviceBusy,
    DeviceError,
    DeviceFault,
    DeviceRestarted,
    DeviceUnavailable,
    KeyRefused,
    NoiseFailure,
    NotAllowed,
    NotSupported,
    VaultFull,
)
from .hasher import Hasher
from .kem import KemKey
from .keys import Key
from .randomness import Drbg

__all__ = [
    "CurveKey",
    "Device",
    "DeviceBusy",
    "DeviceError",
    "DeviceFault",
    "DeviceRestarted",
    "DeviceUnavailable",
    "Drbg",
    "Hasher",
    "InvalidSignature",
    "InvalidTag",
    "KemKey",
    "Key",
    "KeyRefused",
    "NoiseFailure",
    "NotAllowed",
    "NotSupported",
    "Points",
    "VaultFull",
    "connect",
]
