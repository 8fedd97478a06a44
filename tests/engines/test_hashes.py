import pytest
from hash_jobs import jobs, model

from cryptotile.engines import Sha2Engine, Sha3Engine
from cryptotile.host.testing import Bench


@pytest.fixture(scope="module", params=[Sha2Engine, Sha3Engine])
def bench(request):
    return Bench(request.param(), patience=100_000)


@pytest.mark.parametrize("family", ["sha", "hmac", "hkdf", "cshake", "kmac", "keccak"])
def test_matches_model(bench, family, tmp_path):
    operations = [op for op in bench.engine.operations if op.name.startswith(family)]
    if operations:
        bench.check(model, jobs(operations), waveform=tmp_path / "failure.vcd")
