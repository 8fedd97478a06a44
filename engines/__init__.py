"""Cryptographic primitives, and the engines built from them. They speak only in streams."""

from .aes import AesCipher, AesEngine, AesPipeline
from .ghash import Ghash
from .job import JobControl, KeyReader
from .rng import DrbgEngine, EntropySource, InsecureGenerator, RngEngine
from .sha2 import Sha2Engine, Sha2Hash
from .sha3 import Keccak, Sha3Engine
from .shape import (
    CHILD,
    CHOSEN,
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
    "CHILD",
    "CHOSEN",
    "AesCipher",
    "AesEngine",
    "AesPipeline",
    "Beat",
    "Command",
    "DrbgEngine",
    "Engine",
    "EntropySource",
    "Ghash",
    "InsecureGenerator",
    "JobControl",
    "Keccak",
    "Key",
    "KeyBeat",
    "KeyReader",
    "Kind",
    "Operation",
    "RngEngine",
    "Segment",
    "Sha2Engine",
    "Sha2Hash",
    "Sha3Engine",
    "Status",
    "Use",
    "beats",
    "key_beats",
]
