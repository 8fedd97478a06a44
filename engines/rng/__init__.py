"""Random numbers: the tests on the noise, the DRBG that it seeds, and a light generator."""

from .engine import DrbgEngine
from .entropy import EntropySource, HealthTests
from .insecure import InsecureGenerator
from .operations import OPERATIONS
from .seeded import RngEngine

__all__ = [
    "OPERATIONS",
    "DrbgEngine",
    "EntropySource",
    "HealthTests",
    "InsecureGenerator",
    "RngEngine",
]
