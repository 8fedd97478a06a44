import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography import x509

from cryptotile.boards import tools

ROOT = Path(__file__).parents[1]


def run(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result


def test_an_engine_of_ones_own_in_a_socket():
    assert run("own_engine.py").stdout.splitlines() == [
        "check_token: the tag does not match",
        "right",
        "check_token: the key's uses do not allow it",
    ]


def test_the_pmp_and_the_tile_confine_user_mode():
    assert [line[:4] for line in run("user_mode.py").stdout.splitlines()] == 5 * ["yes:"]


def test_hybrid_agreement():
    assert run("hybrid_agreement.py").stdout == "safe from both\n"


def test_openssl_accepts_a_certificate_from_the_tile(tmp_path):
    (pem := tmp_path / "certificate.pem").write_text(run("certificate.py").stdout)
    certificate = x509.load_pem_x509_certificate(pem.read_bytes())
    certificate.verify_directly_issued_by(certificate)
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    subprocess.run(["openssl", "verify", "-check_ss_sig", "-CAfile", pem, pem], check=True)


@pytest.mark.slow
def test_a_tile_in_a_litex_system(tmp_path):
    run("litex_system.py", tmp_path)
    sources = [tmp_path / "gateware/system.v", tmp_path / "tile/tile.v"]
    script = "hierarchy -top system; select -assert-count 1 t:cryptotile_tile"
    script += "; delete system/t:VexRiscv; hierarchy -check"
    tools.yosys(
        {source.name: source.read_text() for source in sources}, script, tmp_path / "gateware"
    )
    assert "TILE_BASE 0xe0000000" in (tmp_path / "mem.h").read_text()


def test_the_aes_engine_in_a_design_of_ones_own():
    example = ROOT / "examples/decrypt_packets.py"
    assert len(example.read_text().splitlines()) <= 30
    result = run(example.name)
    assert (result.stdout, result.stderr) == ("b'open the valve'\nrejected: INVALID_TAG\n", "")


@pytest.mark.parametrize("page", ["README.md", "docs/device.md", "docs/public-keys.md"])
def test_the_python_in_the_manual_runs(page):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())
    assert any("assert" in block for block in blocks)
    for block in blocks:
        exec(block, {})
