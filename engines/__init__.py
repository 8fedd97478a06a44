"""Cryptographic primitives, and the engines built from them. They speak only in streams."""

from .aes import AesCipher, AesEngine, AesPipeline
from .ecc import EccEngine
from .ghash import Ghash
from .job import JobControl, KeyReader
from .mlkem import MlKemEngine, Ntt, Sha3MlKemEngine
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
    "EccEngine",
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
    "MlKemEngine",
    "Ntt",
    "Operation",
    "RngEngine",
    "Segment",
    "Sha2Engine",
    "Sha2Hash",
    "Sha3Engine",
    "Sha3MlKemEngine",
    "Status",
    "Use",
    "beats",
    "key_beats",
]
