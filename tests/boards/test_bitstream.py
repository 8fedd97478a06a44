import json
from dataclasses import replace

import pytest

from cryptotile.boards import bitstream, cores
from cryptotile.boards.catalogue import BOARDS
from cryptotile.boards.tools import BuildError
from cryptotile.soc import LITE, PROFILES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("board", "profile"), [(name, profile) for name in BOARDS for profile in BOARDS[name].profiles]
)
def test_each_profile_meets_timing_on_its_boards(board, profile, tmp_path):
    bitstream.build(board, PROFILES[profile], tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["fmax_mhz"] >= report["clock_mhz"] >= 50
    assert BOARDS[board].platform.device.encode() in (tmp_path / "cryptotile.bit").read_bytes()[:64]


def test_a_users_profile_that_is_too_large(tmp_path):
    with pytest.raises(BuildError, match=r"too large for ulx3s-25f: it needs \d+ brams"):
        bitstream.build("ulx3s-25f", replace(LITE, name="roomy", ram_size=2**17), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "mbps"), [("aes128", 1400), ("aes128-pipelined", 128 * 120), ("sha256", 860)]
)
def test_core_speed(name, mbps):
    [core] = (core for core in cores.CORES if core.name == name)
    assert cores.measure(core)["mbps"] >= mbps
