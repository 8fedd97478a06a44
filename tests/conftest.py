import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from cryptotile.host import connect

settings.register_profile("ci", derandomize=True, deadline=None, database=None)
settings.load_profile("ci")
gc.set_threshold(200_000)  # Designs are millions of objects, which the default searches too often.


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path, monkeypatch):
    """Keep tests away from the user's own devices."""
    monkeypatch.setenv("CRYPTOTILE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CRYPTOTILE_DEVICE", raising=False)


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    with connect(f"sim:{tmp_path_factory.mktemp('device')}") as device:
        yield device


@pytest.fixture
def linux_source():
    if not (folder := os.environ.get("CRYPTOTILE_LINUX_SOURCE")):
        pytest.skip("CRYPTOTILE_LINUX_SOURCE does not name a kernel's source tree")
    return Path(folder).resolve()
