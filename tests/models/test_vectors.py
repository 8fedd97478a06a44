"""The models against published vectors."""

import random

import pytest
from reference import answer, hash_checkpoints
from vector_files import FILES

from cryptotile.host import vectors
from cryptotile.models.hash_drbg import HashDrbg

CHAINS = [file for file in FILES if "Monte" in str(file.id)]


def passes(test):
    if isinstance(test, vectors.DrbgRun):
        return test.passes(HashDrbg)
    return test.accepts(answer(test.job))


def check_chain(path, checkpoints):
    [case] = vectors.read(path)
    expected = case.test.expected[:checkpoints]
    assert len(expected) == checkpoints
    assert (
        tuple(got for _, got in zip(expected, hash_checkpoints(case.test), strict=False))
        == expected
    )


@pytest.mark.parametrize("most", [500, pytest.param(None, id="all", marks=pytest.mark.slow)])
@pytest.mark.parametrize("path", [file for file in FILES if file not in CHAINS])
def test_byte_aligned_cases(path, most):
    cases = vectors.read(path)
    skipped = [case for case in cases if isinstance(case.test, vectors.NotApplicable)]
    assert {case.test.reason for case in skipped} <= {"not whole bytes"}
    known = [case for case in cases if not isinstance(case.test, vectors.NotApplicable)]
    assert known
    chosen = random.Random(0).sample(known, min(most or len(known), len(known)))
    assert [case.place for case in chosen if not passes(case.test)] == []


@pytest.mark.parametrize("path", CHAINS)
def test_start_of_monte_carlo(path):
    check_chain(path, 2)


@pytest.mark.slow
@pytest.mark.parametrize("path", CHAINS)
def test_whole_monte_carlo(path):
    check_chain(path, 100)
