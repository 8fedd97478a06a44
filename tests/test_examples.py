import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_aes_engine_in_a_design_of_ones_own():
    example = ROOT / "examples/decrypt_packets.py"
    assert len(example.read_text().splitlines()) <= 30
    result = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("b'open the valve'\nrejected: INVALID_TAG\n", "")


@pytest.mark.parametrize("page", ["README.md", "docs/device.md"])
def test_the_python_in_the_manual_runs(page):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())
    assert any("assert" in block for block in blocks)
    for block in blocks:
        exec(block, {})
