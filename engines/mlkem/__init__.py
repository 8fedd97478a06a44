"""ML-KEM (FIPS 203): the NTT, the engine alone, and the engine joined with SHA-3."""

from .engine import MlKemEngine
from .joint import Sha3MlKemEngine
from .ntt import Ntt
from .operations import EXPANDED_OPERATIONS, JOINED_LIMIT, OPERATIONS

__all__ = [
    "EXPANDED_OPERATIONS",
    "JOINED_LIMIT",
    "OPERATIONS",
    "MlKemEngine",
    "Ntt",
    "Sha3MlKemEngine",
]
