"""Each board's top level, around an empty system: its pins, its PLL and its UART."""

import re
from pathlib import Path

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring

from cryptotile.boards import bitstream, catalogue
from cryptotile.boards.catalogue import BOARDS
from cryptotile.boards.pll import pll
from cryptotile.boards.tools import BuildError
from cryptotile.boards.top import Top
from cryptotile.soc import BASIC, GUARDED, PROFILES, described

# From the makers' constraint files and LiteX's: clock; UART in and out; flash select and lines 0
# to 3; then the buttons, with the level of a pressed one.
PINS = {
    "ulx3s": ("G2", "M1 L4", "R2 W2 V2 Y2 W1", {"R1": 1}),
    "ecpix5": ("K23", "R26 R24", "AA2 AE2 AD2 AF2 AE1", {"AB1": 0}),
    "ecp5": ("A10", "P2 P3", "R2 W2 V2 Y2 W1", {"G2": 0, "P4": 0}),
    "icesugar": ("P6", "A9 B9", "N8 T8 T7 M7 N7", {}),
}


class EmptySystem(wiring.Component):
    has_root = True

    def __init__(self, profile):
        self.profile, self.tile = profile, described(GUARDED).tile
        super().__init__(described(GUARDED).signature)

    def elaborate(self, platform):
        return Module()


@pytest.fixture(params=BOARDS, scope="module")
def top(request):
    """Return the board's name, the board, its platform and its files."""
    board = BOARDS[request.param]
    system, platform = EmptySystem(GUARDED if board.has_sdram else BASIC), board.platform()
    return request.param, board, platform, platform.prepare(Top(board, system, False)).files


def test_pins(top):
    name, board, platform, files = top
    clock, uart, flash, buttons = PINS[name.split("-")[0]]
    sites = dict(re.findall(r'LOCATE COMP "(\S+?)__io\S*" SITE "(\w+)"', files["top.lpf"]))
    assert sites[f"{platform.default_clk}_0"] == clock
    assert [sites["uart_0__rx"], sites["uart_0__tx"]] == uart.split()
    lines = ("select", "line0", "line1", "line2", "line3")
    assert [sites[f"flash_0__{line}"] for line in lines] == flash.split()
    used = filter(None, (board.recovery_button, board.reset_button))
    assert {sites[f"{b}_0"]: not platform.lookup(b).ios[0].invert for b in used} == buttons
    assert ("sdram_0__dq" in sites) == name.startswith(("ulx3s", "icesugar"))


def test_the_pll_keeps_to_its_data_sheet(top):
    *_, platform, files = top
    cell = files["top.il"].partition(r"cell \EHXPLLL")[2].partition("\n  end")[0]
    divisors = {name: int(n) for name, n in re.findall(r"parameter \\(\w+)_DIV (\d+)", cell)}
    feedback = re.search(r'FEEDBK_PATH "(\w+)"', cell)[1]
    nets = dict(re.findall(r"connect \\(\w+) (\S+)", cell))
    compared = platform.default_clk_frequency / 1e6 / divisors["CLKI"]
    oscillator = compared * divisors["CLKFB"] * divisors[feedback]
    assert 10 <= compared <= 400 and 400 <= oscillator <= 800
    assert nets["CLKFB"] == nets[feedback] and max(divisors.values()) <= 80
    assert (oscillator / divisors["CLKOP"], oscillator / divisors["CLKOS"]) == (50, 40)


def test_the_manuals_new_board(monkeypatch):
    monkeypatch.setattr(catalogue, "BOARDS", {})
    manual = (Path(__file__).parents[2] / "docs/boards.md").read_text()
    exec(manual.partition("```python")[2].partition("```")[0], {})
    board = catalogue.find_board("mine")
    files = board.platform().prepare(Top(board, EmptySystem(BASIC), False)).files
    assert 'LOCATE COMP "flash_0__select__io" SITE "U17"' in files["top.lpf"]
    assert board.part.nextpnr_options == ["--45k", "--package", "CSFBGA285", "--speed", "8"]


def test_a_clock_that_the_pll_cannot_take():
    with pytest.raises(BuildError, match="27 MHz"):
        pll(Signal(), 27_000_000, Signal(), Signal())


@pytest.mark.parametrize("name", BOARDS)
def test_the_default_has_a_root_of_trust_wherever_one_fits(name):
    board = BOARDS[name]
    for profile in board.profiles:
        bitstream.check_fit(name, PROFILES[profile])
    assert (PROFILES[board.profiles[0]].root_of_trust is False) == ("25F" in board.part.device)


def test_a_board_without_sdram_has_no_guard():
    with pytest.raises(BuildError, match="needs SDR SDRAM, which ecpix5-85f lacks: use full"):
        bitstream.check_fit("ecpix5-85f", GUARDED)
