"""The `full` system with a root of trust, powered on with whatever fuses and flash a test wants."""

from functools import cache
from pathlib import Path

from cryptotile.boards import simulated
from cryptotile.boards.firmware import compile_firmware
from cryptotile.host import Device, images
from cryptotile.host.identity import Identity
from cryptotile.soc import FULL, described, firmware

SAMPLES = Path(__file__).with_name("samples")
ALICE = Identity.read(*((SAMPLES / name).read_bytes() for name in ("fuses.bin", "owner.pem")))
"""The identity of the stored samples. It is public, and for nothing but tests."""
_NO_BASELINE = """#include "baseline.h"
int baseline(const struct cryptotile *t, struct reply *r, const struct frame_software *b,
             struct rest s) { return (void)t, (void)r, (void)b, (void)s, CRYPTOTILE_BAD_REQUEST; }
"""


@cache
def lean_firmware():
    """Ours without the benchmarks' plain C, so that it loads sooner."""
    return compile_firmware(
        firmware.sources(described(FULL)) | {"baseline.c": _NO_BASELINE}, small=True
    )


def image_of(binary=None, version=1, identity=ALICE, profile="full"):
    binary = binary or lean_firmware()
    return images.make_image(identity, identity.owner_key(), binary, profile, version)


def window_with(image, window=images.ERASED):
    return images.with_slot(window, images.filled_slot(image))


def power_on(window, fuses=ALICE.burnt, *, quad=True, board=simulated.SimulatedBoard, **options):
    built = simulated.products(FULL)
    root = simulated.Root(built.boot_rom, fuses, window, quad)
    return board(built.library, b"", root=root, **options)


def device(window=None, *arguments, **options):
    board = power_on(window or window_with(image_of()), *arguments, **options)
    return Device(board, "board", recovery=True)


def board_of(dev):
    return dev.session._link.port
