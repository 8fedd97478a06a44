"""Elliptic curves: a microcoded field processor, its compiler and its programs."""

from .engine import EccEngine
from .operations import OPERATIONS

__all__ = ["OPERATIONS", "EccEngine"]
