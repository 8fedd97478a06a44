"""What a build does when a placement misses the clock. The tools are stood in for."""

import threading
from pathlib import Path
from unittest.mock import MagicMock, Mock

import pytest

from cryptotile.boards import bitstream, ecp5
from cryptotile.boards.tools import BuildError
from cryptotile.soc import LITE

NOTHING = ecp5.Resources(0, 0, 0, 0)


def router(monkeypatch, cores, rates, meeting=None):
    """Return the list that gets the number of each placement that is tried. At 0 MHz it fails."""
    tried = []

    def route(name, netlist, options, constraints, placement):
        tried.append(number := ecp5.PLACEMENTS.index(placement))
        if meeting and 1 <= number <= meeting.parties:
            meeting.wait(10)
        if not rates[number]:
            raise ecp5.Unroutable(f"{name} lacks wires in {number}")
        return ecp5.Routed(Path(str(number)), NOTHING, rates[number], f"a{number} to b{number}")

    monkeypatch.setattr(ecp5, "route", route)
    monkeypatch.setattr(ecp5.os, "cpu_count", lambda: cores)
    return tried


@pytest.mark.parametrize(
    ("cores", "rates", "chosen", "attempts"),
    [
        (8, [50, 60, 60, 60], 0, 1),
        (1, [49, 51, 60, 60], 1, 2),
        (8, [49, 51, 60, 60], 1, 4),
        (2, [49, 49, 49, 51, 60], 3, 5),
        (2, [0, 0, 51, 60], 2, 3),
    ],
)
def test_the_first_that_meets_the_clock_is_taken(monkeypatch, cores, rates, chosen, attempts):
    tried = router(monkeypatch, cores, rates)
    assert ecp5.close_timing("x", Path(), [], "", 50).folder.name == str(chosen)
    assert sorted(tried) == list(range(attempts))


def test_a_miss_names_the_path_and_leaves_nothing(monkeypatch, tmp_path):
    router(monkeypatch, 3, [45, 0, 49.9, *[46] * 5], threading.Barrier(3))  # Retries run at once.
    monkeypatch.setattr(bitstream, "elaborate", Mock())
    bitstream.elaborate().system = MagicMock(has_root=False, firmware_limit=1)
    monkeypatch.setattr(ecp5, "synthesise", Mock(return_value=(Path(), NOTHING)))
    with pytest.raises(BuildError, match=r"8 placements reaches 49.9 MHz of 50, .* from a2 to b2"):
        bitstream.build("ulx3s-25f", LITE, tmp_path, own_firmware=b"x")
    assert not list(tmp_path.iterdir())


def test_a_design_that_never_routes_says_why(monkeypatch):
    router(monkeypatch, 2, [0] * 8)
    with pytest.raises(BuildError, match="in each of 8 placements, x lacks wires in 0"):
        ecp5.close_timing("x", Path(), [], "", 50)
