"""The standards as plain Python: the golden models that the engines are checked against.

They are written to be read. None runs in constant time, so none should ever hold a real key.
"""

from .common import InvalidTag

__all__ = ["InvalidTag"]
