import hashlib
import json
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner
from vector_files import PACKAGE

from cryptotile.boards import simulated
from cryptotile.host.cli import cli
from cryptotile.soc import FULL

COMMAND = Path(sys.executable).with_name("cryptotile")


@pytest.fixture
def run(tmp_path):
    simulated.build(FULL)  # So that standard error holds no progress.

    def run(*arguments, stdin=""):
        options = {"capture_output": True, "text": True, "cwd": tmp_path, "check": False}
        return subprocess.run([COMMAND, *arguments], input=stdin, **options)

    return run


def test_demo(run):
    result = run("demo")
    assert result.returncode == 0
    for name in (
        "AES-128-GCM",
        "forgery",
        "SHA256",
        "SHA512",
        "SHA3-256",
        "HKDF",
        "DRBG",
        "P-256",
        "ML-KEM",
    ):
        assert any(name in line and " ok " in line for line in result.stdout.splitlines())


def test_boards(run):
    assert [
        "ulx3s-85f",
        "LFE5U-85F",
        "full,",
        "combined,",
        "classic,",
        "curves,",
        "keccak,",
        "linux,",
        "guarded,",
        "basic,",
        "lite",
        "83,640",
    ] in map(str.split, run("boards").stdout.splitlines())


def test_hash_prints_what_sha256sum_prints(run, tmp_path):
    contents = {"a [b].bin": random.Random(0).randbytes(70_001), "empty": b"", "x\\y\n": b"\r\n"}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    result = run("hash", "SHA256", "missing", *contents, "-", stdin="piped")
    a, b, c, d = (hashlib.sha256(data).hexdigest() for data in [*contents.values(), b"piped"])
    assert result.stdout == f"{a}  a [b].bin\n{b}  empty\n\\{c}  x\\\\y\\n\n{d}  -\n"
    assert (result.returncode, result.stderr) == (
        1,
        "cryptotile: missing: No such file or directory\n",
    )
    assert (
        run("hash", "shake_256", "--length", "5").stdout
        == f"{hashlib.shake_256().hexdigest(5)}  -\n"
    )


def test_hash_needs_no_more_memory_for_a_larger_file(run, tmp_path):
    peaks = []
    for size in (2**17, 2**19):
        (tmp_path / "file").write_bytes(bytes(size))
        tracemalloc.start()
        result = CliRunner().invoke(cli, ["hash", "sha256", str(tmp_path / "file")])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert result.stdout.split()[0] == hashlib.sha256(bytes(size)).hexdigest()
    assert peaks[1] < peaks[0] + 2**17


SHORT = ["aes128-ecb-160", "aes128-gcm-51", "aes128-ccm-24", "aes128-xts-32", "hmac-sha256-1024"]


@pytest.mark.parametrize(
    "names", [[*SHORT, "mlkem512-decaps"], pytest.param(["p256-sign"], marks=pytest.mark.slow)]
)
def test_bench_shows_the_gain_over_plain_c(run, names):
    records = json.loads(run("bench", "--json", *names).stdout)
    assert [record["name"] for record in records] == names
    assert all(record["software_cycles"] > 20 * record["cycles"] > 0 for record in records)
    assert run("bench", "xts-32").stdout.split()[-1].endswith("x")


def test_the_sweep_times_a_feature_through_each_interface_that_has_it(run):
    [row] = json.loads(run("bench", "sweep", "--json", "cmac/4kib").stdout)
    assert (row["bytes"], row["requests"], row["command_ms"]) == (4096, 1, None)
    assert 256 * 10 < row["core_cycles"] < row["cycles"] < row["cold_key_cycles"]
    assert row["unaligned_cycles"] < 1.05 * row["cycles"]


@pytest.mark.slow
def test_the_whole_sweep(run):
    rows = json.loads(run("bench", "sweep", "--json").stdout)
    assert any(row["command_ms"] for row in rows)
    timed = [row for row in rows if row["cycles"]]
    assert [row for row in timed if row["unaligned_cycles"] > 1.1 * row["cycles"]] == []


@pytest.mark.slow
def test_plain_c_agrees_in_every_benchmark(run):
    records = json.loads(run("bench", "--json").stdout)
    assert min(record["software_cycles"] / record["cycles"] for record in records) > 20


def test_random(run, tmp_path):
    assert len(bytes.fromhex(run("random", "20", "--hex").stdout)) == 20
    assert run("random", "30000", "--out", "bytes").returncode == 0
    assert (tmp_path / "bytes").stat().st_mode & 0o777 == 0o600
    assert "--debug" in run("random", "9", "--raw", "--out", "bytes").stderr
    assert len(set((tmp_path / "bytes").read_bytes())) == 256
    raw = run("random", "999", "--raw", "--debug").stdout
    assert (len(raw), set(raw)) == (999, {"\0", "\1"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bytes", "home"]


def test_acvp_counts_and_fails(run, tmp_path):
    good, other = PACKAGE / "HMAC/rfc-4231-sha256.txt", PACKAGE / "HMAC/rfc-2202-sha1.txt"
    result = run("acvp", good, other)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (
        0,
        "total: 6 passed, 0 failed, 7 not applicable",
    )
    assert "nothing was tested" in run("acvp", other).stderr
    (tmp_path / good.name).write_text(good.read_text().replace("b0344c", "b0344d"))
    result = run("acvp", good.name)
    assert result.returncode == 1
    assert "5 passed, 1 failed" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sing", "Did you mean 'sign'?"),
        ("bench guard rsa", "there are aes, basicmath"),
        ("hash md5 -", "no hash is named 'md5'"),
        ("hash sha256 .", "Is a directory"),
        ("hash shake_128 -", "needs the length"),
        ("demo --device nowhere", "cannot open nowhere"),
        ("demo --profile huge", "no profile is named 'huge'"),
        ("demo --profile no.py:X", "no.py does not exist"),
        ("build --board ulx3s-99f", "no board is named 'ulx3s-99f': use ulx3s-25f"),
        ("build --board ulx3s-25f --profile full", "too large for ulx3s-25f: use lite"),
        ("build", "Missing option '--board'"),
        ("random -5", "-5 is not in the range"),
        ("random 99999999999999", "is not in the range"),
        ("random 5 --out no/file", "No such file"),
        ("export aes --out ip --prefix 9", "unlike '9aes'"),
        ("export aes --out ip --lanes 9", "lanes"),
        ("bench rsa", "no benchmark's name contains 'rsa'"),
        ("acvp missing.rsp", "missing.rsp: No such file"),
    ],
)
def test_a_failure_is_one_line(run, tmp_path, arguments, cause):
    result = run(*arguments.split())
    [line] = result.stderr.splitlines()
    assert cause in line
    assert result.returncode and not result.stdout
    assert not (tmp_path / "build").exists()
