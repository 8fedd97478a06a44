"""Cryptographic primitives, and the engines built from them. They speak only in streams."""

from .aes import AesCipher, AesEngine
from .ghash import Ghash
from .job import JobControl, KeyReader
from .sha2 import Sha2Engine
from .shape import (
    Beat,
    Command,
    Engine,
    Key,
    KeyBeat,
    Kind,
    Operation,
    Segment,
    Status,
    Use,
    beats,
    key_beats,
)

__all__ = [
    "AesCipher",
    "AesEngine",
    "Beat",
    "Command",
    "Engine",
    "Ghash",
    "JobControl",
    "Key",
    "KeyBeat",
    "KeyReader",
    "Kind",
    "Operation",
    "Segment",
    "Sha2Engine",
    "Status",
    "Use",
    "beats",
    "key_beats",
]
