"""Exported Verilog, in tools and under bus models that are not ours."""

import gc
import re
import shutil
import subprocess
from functools import partial

import pytest
from click.testing import CliRunner
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from cryptotile.boards import export, tools
from cryptotile.engines import AesEngine, Sha2Engine
from cryptotile.host.cli import cli
from cryptotile.host.export_commands import export_command
from cryptotile.tile import TileProfile

SMALL = TileProfile(
    (
        partial(AesEngine, ["gcm"], lanes=1, ghash_bits=8),
        partial(Sha2Engine, ["sha256"], rounds_per_cycle=1),
    ),
    key_slots=1,
    context_slots=1,
)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run(*arguments):
    result = CliRunner().invoke(cli, ["export", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def lint(*files):
    command = ["verilator", "--lint-only", "-Wno-MULTITOP", *files]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "arguments",
    [
        *([name] for name in export_command.commands if name != "tile"),
        ["tile", "--profile", "lite", "--bus", "wishbone"],
        pytest.param(["tile"], marks=pytest.mark.slow),
    ],
    ids=" ".join,
)
def test_an_export_stands_alone_and_passes_lint(arguments, tmp_path):
    run(*arguments, "--out", tmp_path)
    name = arguments[0]
    text = (tmp_path / f"{name}.v").read_text()
    modules = set(re.findall(r"(?m)^module \\?([^ (]+)", text))
    assert all(module.startswith(f"cryptotile_{name}") for module in modules)
    assert set(re.findall(r"(?m)^  \\?(\S+) +\S+ +\($", text)) == modules - {f"cryptotile_{name}"}
    assert not re.search(r"\.py|/\w+/", text)
    if name != "tile":
        assert all(
            f"s_axis_i_t{port}" in text for port in ("valid", "ready", "data", "keep", "last")
        )
    if not shutil.which("verilator"):
        pytest.skip("verilator is not installed")
    lint(tmp_path / f"{name}.v")


@needs("verilator")
def test_two_exports_coexist(tmp_path):
    for prefix, hashes in (("a_", "SHA224"), ("b_", "sha224, sha256")):
        options = "--hashes", hashes, "--rounds-per-cycle", 1, "--no-ecies"
        run("SHA2", "--out", tmp_path / prefix, "--prefix", prefix, *options)
    lint(*tmp_path.glob("*/sha2.v"))


@pytest.mark.parametrize("option", [("--prefix", "a; b"), ("--prefix", "9"), ("--modes", "rot13")])
@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_a_bad_option_writes_nothing(option, tmp_path):
    with pytest.raises(ValueError, match=option[1]):
        run("aes", "--out", tmp_path, *option)
    assert not list(tmp_path.iterdir())
    gc.collect()  # Or the warning would come in a later test.


@pytest.fixture(scope="module")
def tile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tile")
    for name, text in export.tile_files(SMALL).items():
        (folder / name).write_text(text)
    return folder


def test_the_exported_library_compiles(tile):
    flags = "-target", "aarch64-freestanding-none", "-ffreestanding", "-Wall", "-Werror", "-c"
    for source in tile.glob("*.c"):
        tools.run("cc", *flags, source.name, cwd=tile)
    assert len(list(tile.glob("*.o"))) == len(list(tile.glob("*.c"))) > 0


@needs("verilator")
def test_the_axi_tile_passes_lint(tile):
    lint(tile / "tile.v")


def simulate(folder, top, bench, **environment):
    runner, sources = get_runner("icarus"), list(folder.glob("*.v"))
    runner.build(sources=sources, hdl_toplevel=top, build_dir=folder, timescale=("1ns", "1ps"))
    environment |= {"COCOTB_LOG_LEVEL": "WARNING", "PYTHONWARNINGS": "ignore"}
    return get_results(runner.test(bench, top, test_dir=folder, extra_env=environment))


@needs("iverilog")
def test_the_tile_under_cocotbext_axi(tile):
    assert simulate(tile, "cryptotile_tile", "axi_bench", SVD=str(tile / "tile.svd")) == (4, 0)


@needs("iverilog")
def test_an_engine_under_cocotbext_axi(tmp_path):
    run("sha2", "--out", tmp_path, "--hashes", "sha256")
    assert simulate(tmp_path, "cryptotile_sha2", "axi_stream_bench") == (1, 0)
