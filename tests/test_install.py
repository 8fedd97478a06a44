"""As a new user does it: a fresh environment, and a command outside the checkout."""

import subprocess
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_after_install(source, tmp_path):
    def run(command, *arguments):
        command = [tmp_path / "bin" / command, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    venv.create(tmp_path, with_pip=True)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("pip", "wheel", "--no-deps", package)
        [package] = tmp_path.glob("cryptotile-*.whl")
    run("pip", "install", package)
    assert "AES-128-GCM encrypt" in run("cryptotile", "demo")
