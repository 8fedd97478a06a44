"""The ML-KEM vectors of NIST's ACVP."""

import json
import lzma
from functools import cache

import pytest
from vector_files import SHARED

FUNCTIONS = (
    *("keyGen", "encapsulation", "decapsulation"),
    *("encapsulationKeyCheck", "decapsulationKeyCheck"),
)
_BYTES = ("d", "z", "ek", "dk", "m", "c", "k")


@cache
def _groups(mode):
    with lzma.open(SHARED / f"acvp/ML-KEM-{mode}-FIPS203.json.xz") as file:
        return json.load(file)["testGroups"]


def cases(name, function):
    """Return the tests of ``function`` for the parameter set ``name``."""
    if not SHARED.is_dir():
        pytest.skip(f"{SHARED} is absent")
    [group] = (
        group
        for group in _groups("keyGen" if function == "keyGen" else "encapDecap")
        if group["parameterSet"].replace("-", "").lower() == name
        and group.get("function", "keyGen") == function
    )
    assert group["tests"]
    return [
        test | {key: bytes.fromhex(test[key]) for key in _BYTES if key in test}
        for test in group["tests"]
    ]
