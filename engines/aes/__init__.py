"""AES: the block cipher, and the engine that runs its modes."""

from .cipher import AesCipher
from .engine import AesEngine
from .operations import MODES, OPERATIONS

__all__ = ["MODES", "OPERATIONS", "AesCipher", "AesEngine"]
