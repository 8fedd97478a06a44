"""HMAC, HKDF, cSHAKE and KMAC, written once for every hash engine."""

from .engine import HashEngine, built_on
from .hmac import SHORTEST_TAG
from .scratch import STRING_LIMIT

__all__ = ["SHORTEST_TAG", "STRING_LIMIT", "HashEngine", "built_on"]
