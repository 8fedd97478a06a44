"""AES: the block cipher as a ring or a pipeline, and the engine that runs its modes."""

from .cipher import AesCipher
from .engine import AesEngine
from .operations import MODES, OPERATIONS
from .pipeline import AesPipeline

__all__ = ["MODES", "OPERATIONS", "AesCipher", "AesEngine", "AesPipeline"]
