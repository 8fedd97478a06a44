"""Reads NIST's test vectors, and runs them on a device."""

import lzma
from pathlib import Path

from . import acvp, cavp
from .cases import Case, DrbgRun, KnownAnswer, MonteCarlo, NotApplicable, VectorError
from .runner import Tally, run

__all__ = [
    "Case",
    "DrbgRun",
    "KnownAnswer",
    "MonteCarlo",
    "NotApplicable",
    "Tally",
    "VectorError",
    "read",
    "run",
]

SIZE_LIMIT = 256 * 2**20


def _text(path: Path) -> str:
    opener = lzma.open if path.suffix.lower() == ".xz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(SIZE_LIMIT + 1)
    except (lzma.LZMAError, EOFError) as error:
        raise VectorError(f"it is not whole xz data ({error})") from None
    except UnicodeDecodeError:
        raise VectorError("it is not UTF-8 or ASCII text") from None
    if len(text) > SIZE_LIMIT:
        raise VectorError(f"it is over {SIZE_LIMIT >> 20} MiB")
    return text


def read(path: Path) -> list[Case]:
    """Read an ACVP JSON or CAVP response file, which may be xz-compressed.

    NIST's ``prompt.json`` takes its answers from the ``expectedResults.json`` beside it.
    """
    try:
        text = _text(path)
        if text.lstrip()[:64].lstrip("[ \t\n").startswith("{"):
            beside = path.with_name(path.name.replace("prompt", "expectedResults"))
            answers = acvp.parse(_text(beside)) if beside != path and beside.exists() else []
            found = list(acvp.read(acvp.parse(text), answers))
        else:
            found = list(cavp.read(text, path.name))
        if not found:
            raise VectorError("it holds no test cases")
    except VectorError as error:
        raise VectorError(f"{path}: {error}") from None
    return found
