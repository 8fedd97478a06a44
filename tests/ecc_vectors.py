"""The published vectors for P-256, P-384 and P-521, on the ECC engine or its model."""

from dataclasses import replace

import pytest
from ecc_reference import ecc_job
from vector_files import PUBLIC_KEY_FILES

from cryptotile.engines import Status
from cryptotile.engines.ecc.operations import answers_for
from cryptotile.host import vectors
from cryptotile.models.curves import CURVES, P256

FILES = [file for file in PUBLIC_KEY_FILES if "KEM" not in str(file.id)]
EXTENTS = [pytest.param(False, id="sample"), pytest.param(True, id="all", marks=pytest.mark.slow)]


def _passes(run, curve, known):
    nonce = answers_for(curve, int.from_bytes(known.drawn)) if known.drawn else ()
    action = known.job.operation.name.partition("_")[2]
    outcome = run(replace(known.job, random=ecc_job(curve, action, answers=nonce).random))
    return known.accepts(b"".join(outcome.outputs) if outcome.status == Status.OK else None)


def assert_passes(run, path, every):
    """Run every case of a file, or a few for each curve, spread over it."""
    cases = [case for case in vectors.read(path) if isinstance(case.test, vectors.KnownAnswer)]
    for name, curve in CURVES.items():
        own = [case for case in cases if case.test.job.operation.name.startswith(name)]
        assert own, f"no case for {name}"
        few = 7 if curve is P256 else 3  # The others take five times as long.
        chosen = own[:: 1 if every else -(-len(own) // few) | 1]
        assert [case.place for case in chosen if not _passes(run, curve, case.test)] == []
