"""A board's own top level, from power-on, through the pins of its UART, flash and buttons."""

import hashlib
from functools import cache

import pytest
from boot_rig import ALICE, image_of
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cryptotile.boards import bitstream, flash_chip
from cryptotile.boards.catalogue import BOARDS
from cryptotile.boards.firmware import compile_firmware
from cryptotile.boards.simulated import RESTING
from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.host import Device, NoiseFailure, images
from cryptotile.soc import BASIC, LITE, boot, firmware, formats, protocol
from cryptotile.soc.flash import WINDOW
from cryptotile.soc.profiles import CLOCK_HZ

# test_catalogue.py checks the PLL's ratios. Here it only takes its time to lock.
PRIMITIVES = """
module IB(input I, output O); assign O = I; endmodule
module OBZ(input I, T, output O); assign O = T ? 1'b1 : I; endmodule
module BB(input I, T, output O, inout B); wire outside; assign B = T ? outside : I, O = B; endmodule
module USRMCLK(input USRMCLKI, USRMCLKTS); wire pin = USRMCLKI && !USRMCLKTS; endmodule
// Rings cannot be simulated, so here they are stuck.
module LUT4(input A, B, C, D, output Z); parameter INIT = 0; assign Z = 0; endmodule
module EHXPLLL(input CLKI, CLKFB, RST, STDBY, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP,
               PHASELOADREG, PLLWAKESYNC, ENCLKOP, output CLKOP, CLKOS, CLKOS2, LOCK);
  parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "";
  parameter CLKOP_ENABLE = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0;
  parameter CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0;
  parameter CLKOS2_ENABLE = "", CLKOS2_DIV = 1, CLKOS2_CPHASE = 0;
  reg [6:0] age = 0;
  always @(posedge CLKI) if (!LOCK) age <= age + 1;
  assign CLKOP = CLKI, LOCK = age[6] && !RST && !STDBY;
endmodule
"""
EVALUATION_BOARD = """
module top(input clk, uart_0__rx__io, reset_n, button_n, output uart_0__tx__io, misused);
  wire select_n, clock;
  wire [3:0] lines, floating, from_chip;
  fpga fpga(.clk12_0__io(clk), .rst_0__io(reset_n), .button_0__io(button_n),
            .uart_0__rx__io(uart_0__rx__io), .uart_0__tx__io(uart_0__tx__io),
            .flash_0__select__io(select_n), .flash_0__line0__io(lines[0]),
            .flash_0__line1__io(lines[1]), .flash_0__line2__io(lines[2]),
            .flash_0__line3__io(lines[3]));
  wire held = !floating[3] && !lines[3];
  chip chip(.clk(clk), .rst(1'b0), .quad(1'b1), .misused(misused), .pins__select(!select_n),
            .pins__clock(clock && !held), .pins__o(lines[0]), .pins__drive(!(&floating)),
            .pins__i(from_chip));
endmodule
"""
# The simulator has no wire that both ends drive, and the flash's clock is no port at all.
PADS = "connect -set clock fpga.flash.clock.pin" + "".join(
    f"; connect -set floating[{n}] fpga.flash.line{n}.buf.buf0.T"
    f"; connect -set fpga.flash.line{n}.buf.buf0.outside from_chip[{n}]"
    for n in range(4)
)
RX, TX, FLASH = "uart_0__rx__io", "uart_0__tx__io", "chip cells words"


class Pins:
    """A host's UART, at the exact baud rate."""

    CYCLES_PER_SECOND = 300_000

    def __init__(self, simulation, board):
        self._simulation, self._bit = simulation, CLOCK_HZ / BOARDS[board].baud_rate
        simulation[RX] = 1
        simulation.run(20_000)

    def _run_to(self, cycle):
        self._simulation.run(round(cycle) - self._simulation.cycle)

    def write(self, data):
        start = self._simulation.cycle
        bits = (bit for byte in data for bit in (0, *(byte >> n & 1 for n in range(8)), 1))
        for number, bit in enumerate(bits, 1):
            self._simulation[RX] = bit
            self._run_to(start + number * self._bit)

    def _byte(self):
        start, bits = self._simulation.cycle, []
        for number in range(9):
            self._run_to(start + (number + 1.5) * self._bit)
            bits.append(self._simulation[TX])
        assert bits.pop(), "no stop bit"
        return bytes([sum(bit << n for n, bit in enumerate(bits))])

    def read(self, timeout):
        received = b""
        for _ in range(0, int(timeout * self.CYCLES_PER_SECOND), glance := int(self._bit / 4)):
            self._simulation.run(glance)
            if not self._simulation[TX] and (received := received + self._byte())[-1] == 0:
                break
        return received

    def close(self):
        pass


def test_requests_through_the_pins():
    design = bitstream.elaborate(BOARDS["icesugar-pro"], LITE)
    sources = design.sources | {"primitives.v": PRIMITIVES}
    ports = "rename clk system_clk; rename clk25_0__io clk"
    simulation = Simulation(compile_design(sources, ports=ports, resting=RESTING))
    simulation.write("system rom words", compile_firmware(firmware.sources(design.system)))
    data = bytes(range(256)) + bytes(20) + b"\xff" * 300
    with Device(Pins(simulation, "icesugar-pro"), "pins") as dev:
        assert dev.hash("sha256", data) == hashlib.sha256(data).digest()
        with pytest.raises(NoiseFailure):
            dev.random(1)
        sealed = dev.import_key("aes", data[:16]).encrypt("gcm", data, iv=data[:12])
        assert sealed == AESGCM(data[:16]).encrypt(data[:12], data, b"")


@cache
def evaluation_board():
    """Return its simulator, boot ROM and firmware."""
    design = bitstream.elaborate(BOARDS["ecp5-5g-evn"], BASIC)
    fpga = design.sources["top.il"].replace("attribute \\top 1\nmodule \\top\n", "module \\fpga\n")
    chip = {"chip.il": convert(flash_chip.FlashChip(), "chip"), "cells.v": flash_chip.VERILOG}
    sources = design.sources | chip | {"top.il": fpga, "board.v": PRIMITIVES + EVALUATION_BOARD}
    return (
        compile_design(sources, ports=PADS, resting=rf"(fpga\.)?{RESTING}"),
        compile_firmware(boot.sources(design.system), small=True),
        compile_firmware(firmware.sources(design.system)),
    )


def power_on(vouched_by):
    library, rom, binary = evaluation_board()
    slot = images.filled_slot(image_of(binary, version=5, profile="basic"), vouched_by)
    simulation = Simulation(library)
    simulation.write("fpga system rom words", rom)
    simulation.write("fpga fuses words", ALICE.burnt)
    simulation.write(FLASH, bytes(WINDOW) + images.with_slot(images.ERASED, slot))
    simulation["reset_n"] = simulation["button_n"] = 1
    return simulation, Pins(simulation, "ecp5-5g-evn")


def test_boots_and_restarts_through_the_pins():
    simulation, pins = power_on(vouched_by=ALICE)

    def after_reset(button_held):
        simulation["reset_n"], simulation["button_n"] = 0, not button_held
        simulation.run(100)
        simulation["reset_n"] = 1
        return Device(pins, "pins", recovery=True).session

    dev = Device(pins, "pins", recovery=True)
    assert (dev.boot.version, dev.boot.quad, dev.session.in_recovery) == (5, True, False)
    assert images.floor_of(simulation.read(FLASH)[WINDOW:]) == 5
    dev.session.restart(to_recovery=True)
    assert dev.session.in_recovery

    simulation.write(FLASH, simulation.read(FLASH)[: WINDOW + formats.SLOT_SIZE] + bytes(8192))
    dev.session.request("writing", protocol.Request.UPDATE, protocol.Update(0), b"half an image")
    simulation.run(2000)
    spare = simulation.read(FLASH)[WINDOW + formats.SLOT_SIZE :]
    assert spare[:4097].strip(b"\xff").split(b"\xff")[0] == b"half an image" and not spare[4096]

    assert not after_reset(button_held=False).in_recovery
    session = after_reset(button_held=True)
    assert session.in_recovery and session.root.why_no_firmware() == "its recovery button is held"
    simulation["button_n"] = 1
    session.restart()
    assert not session.in_recovery and not simulation["misused"]


@pytest.mark.slow
def test_a_first_boot_verifies_in_plain_c_and_leaves_a_receipt():
    simulation, pins = power_on(vouched_by=None)
    while not images.floor_of(window := simulation.read(FLASH)[WINDOW:]):
        assert simulation.cycle < CLOCK_HZ, "a host that connects at once would give up"
        simulation.run(500_000)
    image = window[formats.SlotHeader.size() :]
    assert window == images.filled_slot(image, vouched_by=ALICE)
    dev = Device(pins, "pins")
    first = dev.boot.cycles
    dev.session.restart()
    print(f"the first boot takes {first} cycles, and later ones {dev.boot.cycles}")
    assert dev.boot.version == 5 and dev.boot.cycles < first / 10
