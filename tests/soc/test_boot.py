"""The boot ROM: what runs, what never does, and what firmware finds once it runs."""

import hashlib
import random
from collections import defaultdict
from dataclasses import fields, replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from boot_rig import ALICE, board_of, device, image_of, lean_firmware, power_on, window_with
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from cryptotile.boards import simulated
from cryptotile.boards.firmware import compile_firmware
from cryptotile.boards.simulated_root import FLASH
from cryptotile.host import (
    Device,
    DeviceFault,
    ImageRefused,
    NoFirmware,
    NotSupported,
    connect,
    images,
)
from cryptotile.host.identity import Identity
from cryptotile.host.link import unframe
from cryptotile.models import wrapping
from cryptotile.soc import FULL, LITE, described, firmware, formats
from cryptotile.soc.flash import WINDOW
from cryptotile.soc.formats import BootKey, BootRecord, ImageHeader, LifeCycle, Verdict
from cryptotile.soc.profiles import CLOCK_HZ

PROGRAMS = Path(__file__).with_name("programs")
TEXT = bytes((n * n + (n >> 5)) % 256 for n in range(4096))
LOOP = bytes.fromhex("6f000000") + TEXT[:297]
"""It never answers, so a device that does is in its boot ROM."""
OWNER = ALICE.owner_key()
SCRAMBLED = {"magic": "NOT_AN_IMAGE", "format": "NOT_AN_IMAGE", "owner": "OTHER_OWNER"}


def flipped(data, bit):
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


def verdict_on(image, window=images.ERASED, fuses=ALICE.burnt):
    dev = device(window_with(image, window), fuses)
    assert dev.session.in_recovery
    assert LOOP[:16] not in board_of(dev).simulation.read("system code words")
    return Verdict(dev.boot.verdicts[0]).name


def test_a_changed_bit_in_any_field_never_runs():
    image, start, noise = image_of(LOOP), 0, random.Random(0)
    for field in fields(ImageHeader):
        bits = 8 * field.metadata.get("size", 4)
        changed = flipped(image, start + noise.randrange(bits))
        assert verdict_on(changed) == SCRAMBLED.get(field.name, "BAD_SIGNATURE"), field.name
        start += bits
    for bit in (start + 200, 8 * len(image) - 1):
        assert verdict_on(flipped(image, bit)) == "DAMAGED"


def test_other_images_that_never_run():
    sibling = Identity.create("sibling", ALICE.owner_file)
    assert verdict_on(image_of(LOOP)[:400]) == "DAMAGED"
    assert verdict_on(image_of(LOOP)[:200]) == "BAD_SIGNATURE"
    assert verdict_on(image_of(LOOP, identity=Identity.create("mallory"))) == "OTHER_OWNER"
    assert verdict_on(image_of(LOOP, identity=sibling)) == "OTHER_DEVICE"
    assert verdict_on(image_of(LOOP, profile="lite")) == "OTHER_PROFILE"
    assert verdict_on(image_of(LOOP.ljust(described(FULL).firmware_limit + 1))) == "TOO_LARGE"
    # The right name is not enough without the device's key.
    assert verdict_on(image_of(LOOP, identity=replace(ALICE, secret=sibling.secret))) == "DAMAGED"


def test_firmware_that_differs_from_its_signed_measurement_never_runs(monkeypatch):
    """Whoever knows the device secret can forge GCM's tag, but not the owner's signature."""
    with monkeypatch.context() as patch:
        patch.setattr(images.hashlib, "sha256", lambda _, real=hashlib.sha256: real(b"other"))
        image = images.make_image(ALICE, OWNER, LOOP, "full", 1)
    assert verdict_on(image) == "DAMAGED"


def test_the_life_cycle():
    def burnt(state):
        return replace(ALICE, fuses=replace(ALICE.fuses, life_cycle=state)).burnt

    assert verdict_on(image_of(LOOP), fuses=random.Random(0).randbytes(2048)) == "BLANK"
    assert verdict_on(image_of(LOOP), fuses=burnt(LifeCycle.RETIRED)) == "RETIRED"
    with pytest.raises(ImageRefused, match="retired"):
        device(None, burnt(LifeCycle.RETIRED)).install(image_of())
    assert device(None, burnt(LifeCycle.DEPLOYED), debug=True).boot.debug
    assert not device(None, burnt(LifeCycle.LOCKED), debug=True).boot.debug


def test_recovery_updates_and_the_floor():
    with pytest.raises(NoFirmware, match=r"slot 0, it is empty.*image --load"):
        Device(power_on(images.ERASED), "board")
    dev, old = device(images.ERASED), image_of(version=2)
    dev.install(old)
    blob = dev.generate_key("aes").wrap()
    assert (dev.boot.version, dev.boot.floor, dev.boot.slot) == (2, 2, 0)
    dev.install(image_of(lean_firmware() + b"new", version=7))
    assert (dev.boot.version, dev.boot.floor, dev.boot.slot) == (7, 7, 1)
    assert dev.boot.measurement == hashlib.sha256(lean_firmware() + b"new").digest()

    window = board_of(dev).window
    with pytest.raises(ImageRefused, match=r"version 6, where the floor is 7: .* below"):
        dev.install(image_of(LOOP, version=6))
    assert dev.boot.version == 7 and dev.unwrap(blob)
    # Nor does the old slot run if the new one is spoilt, or if a programmer puts it first.
    spoilt = device(flipped(window, 8 * (formats.SLOT_SIZE + 3000)))
    assert spoilt.boot.verdicts[:2] == bytes([Verdict.TOO_OLD, Verdict.DAMAGED])
    assert verdict_on(old, window) == "TOO_OLD"


def test_a_host_that_dies_in_an_update_leaves_the_old_firmware():
    dev = device()
    with pytest.raises(KeyboardInterrupt):
        dev.install(image_of(version=2), progress=Mock(side_effect=KeyboardInterrupt))
    assert Device(board_of(dev), "again").boot.version == 1


class Recording(simulated.SimulatedBoard):
    """Keeps the flash as it is after so many bytes programmed and words erased."""

    def __init__(self, *arguments, **options):
        self.wanted, self.states, self._earlier, self._counter = [], [], 0, None
        super().__init__(*arguments, **options)

    def _run_slice(self, domain):
        if self._counter is not self.simulation:  # A restart makes a new one.
            self._earlier += self._counter["flash_changes"] if self._counter else 0
            self._counter = self.simulation
        if not self.wanted:
            return super()._run_slice(domain)
        self._samples[0].write(bytes(byte & 1 for byte in self.noise(4)))
        ended = self.simulation.run(16, until=self._tx[0], zero=True)
        if self._earlier + self.simulation["flash_changes"] >= self.wanted[0]:
            self.states.append(self.window)
            del self.wanted[0]
        return ended


def test_power_lost_at_any_step_of_an_update(monkeypatch):
    """The spare slot holds an image of the same version, so that a torn erasure matters."""
    monkeypatch.setattr(Recording, "CYCLES_PER_SECOND", 256 * Recording.CYCLES_PER_SECOND)
    first = device()
    first.install(image_of(lean_firmware() + b"old"))
    with first.generate_key("hmac") as key:
        blob, tag = key.wrap(), key.mac("hmac-sha256", b"")

    dev, image = device(board_of(first).window, board=Recording), image_of(version=2)
    written = 1024 * -(-(256 + len(image)) // 4096) + len(image)
    steps = [1, 40, 1024, 1200, written // 2, *range(written, written + 17)]
    board_of(dev).wanted = list(steps)
    dev.install(image)
    found = []
    for window in board_of(dev).states:
        again = device(window)
        assert again.unwrap(blob).mac("hmac-sha256", b"") == tag
        assert again.boot.floor == again.boot.version
        found.append(again.boot.measurement)
    old, new = (hashlib.sha256(lean_firmware() + end).digest() for end in (b"old", b""))
    whole = found.index(new)
    assert found == [old] * whole + [new] * (len(steps) - whole)
    assert written < steps[whole] <= written + 8


@pytest.mark.parametrize(("quad", "milliseconds"), [(True, 12), (False, 30)])
def test_the_cycles_of_a_boot_with_64_kib(quad, milliseconds):
    binary = (lean_firmware() + random.Random(0).randbytes(65536))[:65536]
    boot = device(window_with(image_of(binary)), quad=quad).boot
    assert boot.quad == quad and boot.measurement == hashlib.sha256(binary).digest()
    assert boot.cycles < CLOCK_HZ * milliseconds / 1000


def test_nothing_keeps_the_secret_or_the_keys_of_the_boot():
    dev = device()
    state = board_of(dev).simulation.state()
    del state["fuses0 words"], state[FLASH]
    everything = b"".join(state.values())
    assert ALICE.key(BootKey.WRAPPING)[:8] in everything
    for secret in (ALICE.secret, ALICE.key(BootKey.FIRMWARE), ALICE.key(BootKey.IDENTITY)):
        words = [secret[n : n + 4] for n in range(0, 32, 4)]
        assert not any(word in everything or word[::-1] in everything for word in words)


def test_without_noise_it_boots_and_opens_keys_but_does_not_attest():
    blob = device().import_key("aes", bytes(16)).wrap()
    dev = device(noise=bytes)
    assert dev.unwrap(blob).encrypt("ecb", bytes(16)).hex().startswith("66e94bd4")
    with pytest.raises(DeviceFault, match="sound noise"):
        dev.attest(b"")


def test_hostile_firmware():
    program = {name: (PROGRAMS / name).read_text() for name in ("testing.h", "hostile.c")}
    binary = compile_firmware(firmware.runtime_sources(described(FULL)) | program)
    board = power_on(window_with(image_of(binary, version=3)))
    bitstream = random.Random(0).randbytes(WINDOW)
    board.simulation.write(FLASH, bitstream)
    reports = defaultdict(bytes)
    while "end" not in reports:
        name, _, payload = unframe(board.read(timeout=0.1)[:-1]).partition(b"\0")
        reports[name.decode()] += payload
    del reports["end"]

    label, iv = 1 | 0xF << 5, reports["wrapped"][:12]
    numbers = {"boot keys": 2, "unsealed": 0, "loads of the secret that trap": 8, "version": 3}
    assert reports == {
        **{name: number.to_bytes(4, "little") for name, number in numbers.items()},
        "wrapped": wrapping.wrap(ALICE.key(BootKey.WRAPPING, BootRecord()), iv, label, TEXT[:32]),
        "unwrapped": Cipher(algorithms.AES(TEXT[:32]), modes.ECB()).encryptor().update(TEXT[:16]),
        "read": b"\xff" * 32,
        "data": TEXT[:300],
    }
    assert board.simulation.read(FLASH)[:WINDOW] == bitstream
    assert images.floor_of(board.window) == 3


@pytest.mark.slow
def test_a_profile_without_curves_verifies_in_plain_c(tmp_path):
    profile = replace(LITE, name="rooted", rom_size=32 * 1024, root_of_trust=True)
    with connect(f"sim:{tmp_path}", profile=profile) as dev:
        who = Identity.read(*((tmp_path / n).read_bytes() for n in ("fuses.bin", "owner.pem")))
        blob = dev.generate_key("aes").wrap()
        with pytest.raises(NotSupported, match="no ECC engine"):
            dev.attest(b"")
        binary = board_of(dev)._rom
        dev.install(image_of(binary, 2, who, "rooted"))
        assert dev.boot.version == 2 and dev.boot.cycles < 10**6  # By the ROM's own receipt.
        assert dev.unwrap(blob)
        with pytest.raises(ImageRefused, match="signature"):
            dev.install(flipped(image_of(LOOP, 3, who, "rooted"), 8 * 255))
