"""Runs user_mode.c on the simulated system, and prints what it says."""

from pathlib import Path

from cryptotile.boards.firmware import compile_firmware
from cryptotile.boards.simulated import SimulatedBoard, compile_system
from cryptotile.host.link import unframe
from cryptotile.soc import FULL, firmware

simulator, system = compile_system(FULL)
program = {"main.c": Path(__file__).with_suffix(".c").read_text()}
board = SimulatedBoard(simulator, compile_firmware(firmware.runtime_sources(system) | program))
while frame := board.read(timeout=0.05):
    print(unframe(frame[:-1]).decode())
