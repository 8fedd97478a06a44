"""What Linux needs, as far as it shows without its source: hardware, header and device tree."""

import re
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from cryptotile.boards import tools
from cryptotile.boards.firmware import compile_firmware
from cryptotile.engines import DrbgEngine
from cryptotile.host import DeviceError, connect
from cryptotile.host.link import frame
from cryptotile.host.linux import boot, checks
from cryptotile.host.linux.software import DEVICE_TREE
from cryptotile.soc import LINUX, ExternalRam, SystemProfile, described, firmware, linux
from cryptotile.soc.protocol import CONSOLE, Request, Update
from cryptotile.soc.system import Address, Irq
from cryptotile.tile import TileProfile

BARE = SystemProfile(
    "bare",
    TileProfile((DrbgEngine,), direct_data=False),
    ram_size=32 * 1024,
    external=ExternalRam(2**25, guarded=False),
    mmu=True,
)
LINKING = f"""SECTIONS {{
    .text {Address.EXTERNAL_RAM:#x} : {{ KEEP(*(.text.start)) *(.text* .rodata* .srodata*) }}
    /DISCARD/ : {{ *(.eh_frame .eh_frame_hdr) }}
}}"""


@pytest.fixture(scope="module")
def system():
    return described(LINUX)


@pytest.fixture(scope="module")
def driver(system, tmp_path_factory):
    """The driver's files after the preprocessor, with the generated header but not the kernel's."""
    folder, sources = tmp_path_factory.mktemp("driver"), linux.driver_sources(system)
    for name, text in sources.items():
        (folder / name).write_text(re.sub("#include <.*", "", text))
    (folder / "all.c").write_text("".join(f'#include "{n}"\n' for n in sources if n.endswith(".c")))
    tools.run("cc", "-E", "-P", "all.c", "-o", "all.i", cwd=folder)
    return (folder / "all.i").read_text()


def test_the_header_has_all_that_the_driver_names(system, driver):
    names = set(re.findall(r"\bCRYPTOTILE_\w+", driver))
    offsets = set(re.findall(r"offsetof\(struct cryptotile_\w+, \w+\)", driver))
    assert len(offsets) > 20
    uses = ", ".join([*(f"sizeof {name}" for name in sorted(names)), *sorted(offsets)])
    program = f'#include <stddef.h>\n#include "cryptotile_hardware.h"\nsize_t start[] = {{{uses}}};'
    header = linux.driver_sources(system)["cryptotile_hardware.h"]
    compile_firmware({"main.c": program, "cryptotile_hardware.h": header, "link.ld": LINKING})


def test_the_profile_has_every_algorithm_that_the_driver_registers(system, driver):
    present = {op.name.upper() for engine in system.tile.engines for op in engine.operations}
    used = set(re.findall(r"\bCRYPTOTILE_(\w+)\b(?!\[1\])", driver))
    assert len(used) > len(checks.ALGORITHMS) and used <= present
    registered = re.findall(r"\.cra_name = (.*?),", re.sub(r'" *"', "", driver))
    assert {name.strip('"') for name in registered if "paes" not in name} == {*checks.ALGORITHMS}


def test_the_device_tree_describes_what_the_driver_asks_for(system, driver):
    [node] = re.findall(r"(?s)crypto@.*?}", linux.device_tree(system, range(1)))
    [compatible] = re.findall(r'\.compatible = (".*?")', driver)
    assert f"compatible = {compatible};" in node
    [flag] = re.findall(r'device_property_read_bool\(dev, "(.*?)"', driver)
    assert f"\t{flag};" in node
    start, size = (int(word, 0) for word in re.search(r"reg = <(.*)>", node)[1].split())
    assert start == Address.TILE_AS_SUPERVISOR
    assert size > max(base + p.offset for base, b in system.tile.blocks.items() for p in b)
    assert f"<&plic {Irq.TILE + 1}>" in node


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with connect(f"sim:{tmp_path_factory.mktemp('bare')}", profile=BARE) as device:
        yield device


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("cryptotile.host.linux.console._PATIENCE", 0.3)


@contextmanager
def small_kernel(device):
    sources = {
        n: t for n, t in firmware.runtime_sources(described(BARE)).items() if n.endswith(".h")
    }
    sources |= {"main.c": (Path(__file__).parent / "programs/kernel.c").read_text()}
    image = compile_firmware(sources | {"link.ld": LINKING})
    software = SimpleNamespace(memory=lambda _: {0: image, DEVICE_TREE: b"\xed\xfe\x0d\xd0!"})
    with boot(device, software) as console:
        yield console


@pytest.mark.parametrize(
    ("letters", "answers"),
    [
        pytest.param("d", [0xD00DFEED], id="device tree"),
        pytest.param("tt", [0x80000005] * 2, id="timer"),
        pytest.param("b", [3], id="breakpoint"),
        pytest.param("m", [2], id="illegal instruction"),
        pytest.param("ff", [1, 2], id="flush"),
        pytest.param("u", [2**32 - 2], id="unknown call"),
        pytest.param("iiq", [Irq.TILE + 1, Irq.TILE + 1, 0], id="interrupt"),
        pytest.param("x" * 1000, [ord("x")] * 1000, id="long line"),
    ],
)
def test_a_kernel_is_served(bare, letters, answers):
    with small_kernel(bare) as console:
        assert [int(line, 16) for line in console.run(letters).split()] == answers


def test_the_device_comes_back_from_a_hung_kernel_without_its_keys(bare):
    key = bare.generate_key("aes")
    with small_kernel(bare):
        bare._port.write(frame(CONSOLE + b"h"))
        assert not bare._port.read(0.01)
    assert bare.random(16) != bare.random(16)
    assert "has run Linux" in key.slot.lost


def test_bad_input_is_refused(bare):
    for offset, words in ((2, bytes(4)), (0, bytes(3)), (2**25 - 4, bytes(8))):
        with pytest.raises(DeviceError), bare.session.call():
            bare.session.request("loading", Request.LOAD, Update(offset), words)
    with small_kernel(bare) as console:
        for line in ("x" * 1023, "two\nlines"):
            with pytest.raises(ValueError, match="one line of fewer"):
                console.run(line)
    with pytest.raises(ValueError, match="MMU needs"):
        SystemProfile("cramped", BARE.tile, mmu=True)


def test_another_profile_cannot_run_linux():
    with connect("sim", profile="lite") as lite, pytest.raises(DeviceError, match="profile linux"):
        with small_kernel(lite):
            pass
