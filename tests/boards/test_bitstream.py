import json
from dataclasses import replace
from functools import partial

import pytest

from cryptotile.boards import bitstream, cores, patching, rings
from cryptotile.boards.catalogue import BOARDS
from cryptotile.boards.tools import BuildError
from cryptotile.engines import Sha2Engine
from cryptotile.host.identity import Identity
from cryptotile.soc import LITE, PROFILES
from cryptotile.tile import TileProfile

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("board", "profile"), [(name, profile) for name in BOARDS for profile in BOARDS[name].profiles]
)
def test_each_profile_meets_timing_on_its_boards(board, profile, tmp_path):
    bitstream.build(board, PROFILES[profile], tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["fmax_mhz"] >= report["clock_mhz"] >= 50
    assert report["ring_gates"] == rings.GATES
    assert BOARDS[board].part.device.encode() in (tmp_path / "cryptotile.bit").read_bytes()[:64]


def test_an_identity_goes_into_a_routed_design(tmp_path):
    bitstream.build("ulx3s-45f", PROFILES["basic"], tmp_path)
    blank, identity = (tmp_path / "cryptotile.bit").read_bytes(), Identity.create("test")
    patched = patching.with_fuses(blank, identity.burnt)
    with pytest.raises(BuildError, match="did not find blank fuses"):
        patching.with_fuses(patched, identity.burnt)
    assert patching.with_fuses(
        blank, identity.burnt[:-1] + bytes([identity.burnt[-1] ^ 1])
    ) not in (blank, patched)


def test_an_engine_on_its_own_clock_meets_timing(tmp_path):
    tile = TileProfile((partial(Sha2Engine, ["sha256"], rounds_per_cycle=1),), own_clocks=("sha2",))
    report = bitstream.build("ulx3s-25f", replace(LITE, name="crossed", tile=tile), tmp_path)
    assert report["fmax_mhz"] >= 50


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


def test_the_drbgs_area():
    """It also has constant outputs, whose ports nextpnr writes wrongly."""
    [core] = (core for core in cores.CORES if core.name == "hash_drbg")
    assert cores.measure(core)["luts"] < 3200
