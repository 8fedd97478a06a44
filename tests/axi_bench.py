"""cocotb's side of test_export.py: cocotbext-axi drives an exported tile, with random stalls."""

import itertools
import os
import random
import struct
from functools import cache
from pathlib import Path

import cocotb
from cmsis_svd.parser import SVDParser
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import (
    AddressSpace,
    AxiBurstType,
    AxiBus,
    AxiMaster,
    AxiProt,
    AxiResp,
    AxiSlave,
    MemoryRegion,
)
from vector_files import PACKAGE

from cryptotile.engines import Kind, Status, Use
from cryptotile.host import vectors
from cryptotile.tile import Privilege, Refusal
from cryptotile.tile.axi.data import END_SEGMENT, PAUSE_SEGMENT

RAM, RAM_SIZE, SUPERVISOR = 0x8000_0000, 0x2000, 0x1000
PRIVILEGED = {"prot": AxiProt.PRIVILEGED}
noise = random.Random(0)
test = cocotb.test(timeout_time=200, timeout_unit="us")


def stalled(interface):
    for side, channels in (
        (interface.write_if, ("aw", "w", "b")),
        (interface.read_if, ("ar", "r")),
    ):
        for channel in channels:
            stalls = [noise.random() < 0.3 for _ in range(97)]
            getattr(side, f"{channel}_channel").set_pause_generator(itertools.cycle(stalls))
    return interface


def sample(name, count):
    cases = [case.test for case in vectors.read(PACKAGE / name)]
    return random.Random(name).sample(cases, count)


class Tile:
    """All that it knows of the registers comes from the exported SVD."""

    def __init__(self, dut):
        def attach(kind, name, **options):
            return stalled(kind(AxiBus.from_prefix(dut, name), dut.clk, dut.rst, **options))

        self.dut, self.memory = dut, MemoryRegion(RAM_SIZE)
        space = AddressSpace(2**32)
        space.register_region(self.memory, RAM)
        attach(AxiSlave, "m_axi_dma", target=space)
        self.config = attach(AxiMaster, "s_axi_config")
        self.data = {name: attach(AxiMaster, f"s_axi_{name}_data") for name in ("aes", "sha2")}
        device = SVDParser.for_xml_file(Path(os.environ["SVD"])).get_device()
        self.registers = {
            f"{block.name}.{register.name}": (
                block.base_address + register.address_offset,
                register,
            )
            for block in device.get_peripherals()
            for register in block.get_registers()
        }

    @classmethod
    async def start(cls, dut):
        for pin, level in (
            (dut.rst, 1),
            (dut.debug, 0),
            (dut.panic, 0),
            (dut.s_axis_noise_tvalid, 0),
        ):
            pin.value = level
        Clock(dut.clk, 10, "ns").start(start_high=False)
        await ClockCycles(dut.clk, 2)
        tile = cls(dut)
        await ClockCycles(dut.clk, 2)
        dut.rst.value = 0
        await tile.write("tile.disabled", 0)
        return tile

    def address(self, name):
        return SUPERVISOR + self.registers[name][0]

    async def write(self, name, value=0, **fields):
        offsets = {field.name: field.bit_offset for field in self.registers[name][1].get_fields()}
        value |= sum(number << offsets[field] for field, number in fields.items())
        answer = await self.config.write(self.address(name), struct.pack("<I", value), **PRIVILEGED)
        assert answer.resp == AxiResp.OKAY, name

    async def read(self, name):
        return await self.config.read_dword(self.address(name), **PRIVILEGED)

    async def wait(self, name):
        while (status := await self.read(name)) & 0xC0:
            pass
        return status

    async def errors(self):
        codes = []
        while entry := await self.read("management.error"):
            codes.append((Refusal(entry % 64), Privilege(entry >> 6 & 3)))
        return codes

    async def import_key(self, key):
        """Its words go in one burst to a fixed address."""
        await self.write(
            "tile.key_begin", kind=Kind.AES, uses=Use.ENCRYPT | Use.DECRYPT, length=len(key)
        )
        assert await self.wait("tile.vault") == 0
        await self.config.write(
            self.address("tile.key_data"), key, burst=AxiBurstType.FIXED, **PRIVILEGED
        )
        await self.write("tile.key_end", 1)
        assert await self.wait("tile.vault") == 0
        return await self.read("tile.imported")

    async def launch(self, job, sources=0, destinations=0, **start):
        """Its registers are written in one burst."""
        socket = f"socket_{job.operation.engine}"
        await self.write("tile.erase_slot", 0)
        await self.wait("tile.vault")
        key = await self.import_key(*job.keys) if job.keys else 0
        words = struct.pack("<6I", key, 0, 0, job.length, sources, destinations)
        await self.config.write(self.address(f"{socket}.key"), words, **PRIVILEGED)
        await self.write(f"{socket}.start", operation=job.operation.code, **start)
        return socket

    async def by_dma(self, job, out=RAM + 0xFEB):
        """By default the output crosses a 4 KiB boundary."""
        entries, at = [], 0x103
        for segment in job.segments:
            self.memory[at : at + len(segment)] = segment
            entries += [RAM + at, len(segment)]
            at += len(segment)
        self.memory[: 4 * len(entries) + 8] = struct.pack(
            f"<{len(entries) + 2}I", out, 256, *entries
        )
        socket = await self.launch(job, RAM + 8, RAM)
        code, produced = await self.wait(f"{socket}.status"), await self.read(f"{socket}.produced")
        return code, bytes(self.memory[out - RAM :][:produced])

    async def through_its_port(self, job, sizes):
        port = self.data[job.operation.engine]
        socket = await self.launch(job, direct=1)
        reads = [cocotb.start_soon(port.read(0, size, **PRIVILEGED)) for size in sizes if size]
        for segment in job.segments:
            if segment:
                await port.write(0, segment, **PRIVILEGED)
            await port.write(END_SEGMENT, b"\0", **PRIVILEGED)
        output = b"".join([(await read).data for read in reads])
        return await self.wait(f"{socket}.status"), output


@cache
def cases():
    return [
        *sample("ciphers/AES/GCM/gcmEncryptExtIV128.rsp", 5),
        *sample("ciphers/AES/GCM/gcmDecrypt256.rsp", 5),
        *sample("hashes/SHA2/SHA256ShortMsg.rsp", 4),
    ]


@test
async def vectors_pass_by_dma_and_through_the_data_ports(dut):
    tile, verdicts = await Tile.start(dut), set()
    for case in cases():
        job = case.job
        sizes = {"text": len(job.named["text"]), "tag": job.length, "digest": 32}
        outputs = [sizes[name] for name in job.operation.outputs]
        for code, output in (await tile.by_dma(job), await tile.through_its_port(job, outputs)):
            assert (None if code else output) == case.expected, case
            verdicts.add(Status(code))
    assert verdicts == {Status.OK, Status.INVALID_TAG}


@test
async def our_dma_makes_bursts_and_hears_errors(dut):
    tile, lengths = await Tile.start(dut), set()

    async def watch():
        while True:
            await ClockCycles(dut.clk, 1)
            lengths.add((int(dut.m_axi_dma_arlen.value), int(dut.m_axi_dma_awlen.value)))

    cocotb.start_soon(watch())
    case = max(cases()[-4:], key=lambda case: len(case.job.named["text"]))
    assert (await tile.by_dma(case.job, out=RAM + RAM_SIZE - 8))[0] == Refusal.BUS_ERROR.value
    await tile.launch(case.job, sources=RAM - 8)
    assert await tile.wait("socket_sha2.status") == Refusal.BUS_ERROR.value
    assert await tile.by_dma(case.job) == (0, case.expected)
    assert all(map(max, zip(*lengths, strict=True)))


@test
async def the_configuration_port_knows_privilege_and_gives_errors(dut):
    tile = await Tile.start(dut)
    config, holder, word = tile.config, tile.address("socket_aes.holder"), struct.Struct("<I").pack
    for address, data, options in (
        (holder, word(0), {}),
        (holder - SUPERVISOR, word(0), PRIVILEGED),
        (holder, word(2), PRIVILEGED),
        (holder, b"\0", PRIVILEGED),
        (holder + 0x800, word(0), PRIVILEGED),
    ):
        assert (await config.write(address, data, **options)).resp == AxiResp.SLVERR
    assert (
        await config.read(tile.address("tile.key_data"), 4, **PRIVILEGED)
    ).resp == AxiResp.SLVERR
    assert await tile.errors() == [
        *2 * [(Refusal.FORBIDDEN, Privilege.USER)],
        (Refusal.FORBIDDEN, Privilege.SUPERVISOR),
        *3 * [(Refusal.BUS_ERROR, Privilege.SUPERVISOR)],
    ]
    assert dut.irq.value
    assert (await config.write(holder, word(2), user=1, **PRIVILEGED)).resp == AxiResp.OKAY
    straight = (await config.read(SUPERVISOR, 16, **PRIVILEGED)).data
    wrapped = await config.read(SUPERVISOR + 8, 16, burst=AxiBurstType.WRAP, **PRIVILEGED)
    assert wrapped.data == straight[8:] + straight[:8]


@test
async def a_data_port_serves_its_job_alone(dut):
    tile, job = await Tile.start(dut), cases()[-1].job
    port = tile.data["sha2"]
    assert (await port.write(0, bytes(16), **PRIVILEGED)).resp == AxiResp.SLVERR  # No job.
    assert await tile.errors() == [(Refusal.FORBIDDEN, Privilege.SUPERVISOR)]
    await tile.launch(job, direct=1)
    await tile.errors()
    for refused in (port.write(0, bytes(16)), port.read(0, 16), port.write(1, b"x", **PRIVILEGED)):
        assert (await refused).resp == AxiResp.SLVERR
    assert len(await tile.errors()) == 3
    await port.write(0, bytes(64), **PRIVILEGED)
    await port.write(PAUSE_SEGMENT, b"\0", **PRIVILEGED)
    assert (await port.read(0, 16, **PRIVILEGED)).data.strip(b"\0")
    dut.panic.value = 1
    assert await tile.wait("socket_sha2.status") == Refusal.PANIC.value
    assert (await port.read(0, 16, **PRIVILEGED)).resp == AxiResp.SLVERR
