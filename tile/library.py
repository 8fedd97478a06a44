"""The one place that imports amaranth-soc and amaranth-stdio.

Neither has a real release on PyPI. luna-soc carries both, and puts them on the path unless they are
installed by themselves.
"""

from importlib import import_module
from typing import Any

import_module("luna_soc")

try:
    csr: Any = import_module("amaranth_soc.csr")
    wishbone: Any = import_module("amaranth_soc.wishbone")
    serial: Any = import_module("amaranth_stdio.serial")
except ModuleNotFoundError as error:
    package = str(error.name).split(".")[0].replace("_", "-")
    raise ImportError(
        f"{package} from PyPI is an empty placeholder, and hides the real one: "
        f"run 'pip uninstall {package}'"
    ) from error
