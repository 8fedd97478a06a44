"""A kernel with the driver and the programs around it, laid out for the external RAM."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...boards import kernel
from ...boards.firmware import compile_for_linux
from ...soc import LINUX, System, described, linux

DEVICE_TREE = 16 << 20
"""Its offset, which leaves the kernel's memory below it."""
_INITRAMFS = DEVICE_TREE + (1 << 16)
FILES_LIMIT = 8 << 20
"""The kernel copies the files before it frees their archive."""


@dataclass(frozen=True)
class Software:
    kernel: kernel.Kernel
    system: System
    files: dict[str, bytes]

    def memory(self, more_files: Mapping[str, bytes]) -> dict[int, bytes]:
        """Return what to load, by offset."""
        files = {**self.files, **more_files}
        for path in files:
            if not re.fullmatch(r"([\w+-][\w.+-]*/)?[\w+-][\w.+-]*", path, re.ASCII):
                raise ValueError(f"{path!r} is no name for a file in Linux: use letters and digits")
        if sum(map(len, files.values())) > FILES_LIMIT:
            raise ValueError(f"the files for Linux take more than {FILES_LIMIT >> 20} MiB")
        archive = self.kernel.initramfs(files)
        tree = linux.device_tree(self.system, range(_INITRAMFS, _INITRAMFS + len(archive)))
        return {
            0: self.kernel.image,
            DEVICE_TREE: self.kernel.device_tree(tree),
            _INITRAMFS: archive,
        }


def build(source: str | os.PathLike[str], programs: Iterable[Path] = ()) -> Software:
    """``source`` is a kernel's tree. Each of ``programs`` is a C file, which goes into /bin."""
    own = {f"bin/{path.stem}": {"main.c": path.read_text(errors="replace")} for path in programs}
    built, system = kernel.build(Path(source), linux.config()), described(LINUX)
    files = built.modules(linux.driver_sources(system))
    for path, sources in (linux.programs(system) | own).items():
        files[path] = compile_for_linux(f"/{path}", sources)
    return Software(built, system, files)
