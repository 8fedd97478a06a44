import pytest
from aes_jobs import job, jobs, model

from cryptotile.engines import AesEngine
from cryptotile.engines.aes import MODES
from cryptotile.host.testing import Bench


@pytest.fixture(scope="module")
def bench():
    return Bench(AesEngine())


@pytest.mark.parametrize("mode", MODES)
def test_mode_matches_model(bench, mode, tmp_path):
    bench.check(model, jobs([mode]), waveform=tmp_path / "failure.vcd")
