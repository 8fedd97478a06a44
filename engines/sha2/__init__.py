"""SHA-2: the compression functions, and the engine that pads for them."""

from .compressor import Compressor
from .hash import OPERATIONS
from .hash import Sha2Hash as Sha2Engine

__all__ = ["OPERATIONS", "Compressor", "Sha2Engine"]
