"""cocotb's side of test_export.py: cocotbext-axi drives an exported SHA-2 engine."""

import hmac
import itertools

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from cryptotile.engines import Command
from cryptotile.engines.sha2 import OPERATIONS


@cocotb.test(timeout_time=100, timeout_unit="us")
async def hmac_of_each_length_of_last_beat(dut):
    def attach(name):
        kind = AxiStreamSource if name.startswith("s_") else AxiStreamSink
        port = kind(AxiStreamBus.from_prefix(dut, name), dut.clk, dut.rst)
        port.set_pause_generator(itertools.cycle([0, 1, 1, 0, 0]))
        return port

    dut.rst.value, dut.zeroise.value = 1, 0
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    command, keys, i = (attach(f"s_axis_{name}") for name in ("command", "key", "i"))
    o, result = (attach(f"m_axis_{name}") for name in ("o", "result"))
    dut.rst.value = 0
    for size in range(9, 17):
        key, text = bytes(range(16)), bytes(range(size))
        start = Command.const({"operation": OPERATIONS["hmac_sha256_sign"].code, "length": size})
        await command.send(start.as_bits().to_bytes(6, "little"))
        await keys.send(AxiStreamFrame(key, tuser=len(key)))
        await i.send(text)
        assert (await o.recv()).tdata == hmac.digest(key, text, "sha256")[:size]
        assert (await result.recv()).tdata == b"\0"
