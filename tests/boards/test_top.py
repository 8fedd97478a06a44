"""The board's own top level, from power-on, through the pins of its UART."""

import hashlib

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cryptotile.boards import bitstream
from cryptotile.boards.catalogue import BOARDS
from cryptotile.boards.firmware import compile_firmware
from cryptotile.boards.simulator import Simulation, compile_design
from cryptotile.host import Device, NoiseFailure
from cryptotile.soc import LITE, firmware
from cryptotile.soc.profiles import CLOCK_HZ
from cryptotile.soc.uart import BAUD_RATE

PRIMITIVES = """
module IB(input I, output O); assign O = I; endmodule
module OBZ(input I, T, output O); assign O = T ? 1'b1 : I; endmodule
// Rings cannot be simulated, so here they are stuck.
module LUT4(input A, B, C, D, output Z); parameter INIT = 0; assign Z = 0; endmodule
module EHXPLLL(input CLKI, CLKFB, RST, STDBY, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP,
               PHASELOADREG, PLLWAKESYNC, ENCLKOP, output CLKOP, CLKOS, LOCK);
  parameter CLKI_DIV = 1, CLKFB_DIV = 1, CLKOP_DIV = 1, CLKOP_CPHASE = 0;
  parameter CLKOP_ENABLE = "", FEEDBK_PATH = "";
  parameter CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0;
  reg [6:0] age = 0;
  always @(posedge CLKI) if (!LOCK) age <= age + 1;
  assign CLKOP = CLKI;
  // It locks only if it makes 50 MHz from 25, with its oscillator between 400 and 800.
  assign LOCK = age[6] && !RST && !STDBY && 25 * CLKFB_DIV == 50 * CLKI_DIV
                && CLKOP_DIV >= 8 && CLKOP_DIV <= 16;
endmodule
"""
BIT = CLOCK_HZ / BAUD_RATE
RX, TX = "uart_0__rx__io", "uart_0__tx__io"


class Pins:
    """A host's UART, at the exact baud rate."""

    def __init__(self, simulation):
        self._simulation = simulation
        simulation[RX] = 1
        simulation.run(20_000)

    def _run_to(self, cycle):
        self._simulation.run(round(cycle) - self._simulation.cycle)

    def write(self, data):
        start = self._simulation.cycle
        bits = (bit for byte in data for bit in (0, *(byte >> n & 1 for n in range(8)), 1))
        for number, bit in enumerate(bits, 1):
            self._simulation[RX] = bit
            self._run_to(start + number * BIT)

    def read(self, timeout):
        for _ in range(20_000):
            self._simulation.run()
            if not self._simulation[TX]:
                start, bits = self._simulation.cycle, []
                for number in range(9):
                    self._run_to(start + (number + 1.5) * BIT)
                    bits.append(self._simulation[TX])
                assert bits.pop(), "no stop bit"
                return bytes([sum(bit << n for n, bit in enumerate(bits))])
        return b""

    def close(self):
        pass


def test_requests_through_the_pins():
    design = bitstream.elaborate(BOARDS["ulx3s-85f"], LITE)
    assert 'LOCATE COMP "uart_0__rx__io" SITE "M1"' in design.constraints
    sources = design.sources | {"primitives.v": PRIMITIVES}
    simulation = Simulation(
        compile_design(sources, ports="rename clk system_clk; rename clk25_0__io clk")
    )
    simulation.write("system rom words", compile_firmware(firmware.sources(design.system)))
    data = bytes(range(256)) + bytes(20) + b"\xff" * 300
    with Device(Pins(simulation), "pins") as dev, dev.import_key("aes", data[:16]) as key:
        assert dev.hash("sha256", data) == hashlib.sha256(data).digest()
        with pytest.raises(NoiseFailure):
            dev.random(1)
        assert key.encrypt("gcm", data, iv=data[:12]) == AESGCM(data[:16]).encrypt(
            data[:12], data, b""
        )
