"""Checks of callers' arguments. The hardware makes them too, but late and without the figures."""

from collections.abc import Sequence
from typing import Any


def as_bytes(name: str, value: Any) -> memoryview:
    try:
        view = memoryview(value)
    except TypeError:
        raise ValueError(f"{name} must be bytes, not {type(value).__name__}") from None
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


def optional_bytes(name: str, value: Any) -> memoryview:
    return as_bytes(name, b"" if value is None else value)


def check_size(what: str, size: Any, allowed: Sequence[int], unit: str = "bytes") -> None:
    if isinstance(size, int) and size in allowed:
        return
    if len(allowed) == 1:
        choices = f"{allowed[0]}"
    elif isinstance(allowed, range):
        steps = f" in steps of {allowed.step}" * (allowed.step > 1)
        choices = f"{allowed[0]} to {allowed[-1]}{steps}"
    else:
        choices = f"{', '.join(map(str, allowed[:-1]))} or {allowed[-1]}"
    raise ValueError(f"the length of {what} must be {choices} {unit}, not {size!r}")
