"""Build products, stored under a hash of everything that went into them."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def folder() -> Path:
    return Path(os.environ.get("CRYPTOTILE_CACHE") or user_cache_path("cryptotile")).absolute()


def cached(kind: str, inputs: Iterable[str | bytes], build: Callable[[Path], object]) -> Path:
    """Return the folder that ``build`` filled for these ``inputs``, calling it only if need be.

    An entry appears whole or not at all. Of several processes, one builds and the others wait.
    """
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(hashlib.sha256(item.encode() if isinstance(item, str) else item).digest())
    entry = folder() / kind / digest.hexdigest()[:32]
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not entry.exists():
                scratch = entry.with_suffix(".partial")  # After a failure, its logs stay.
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                build(scratch)
                scratch.rename(entry)
    return entry
