"""The AES engine in a design of your own: it opens a packet, and rejects a forged one."""

from amaranth import Module
from amaranth.sim import Simulator
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cryptotile.engines import AesEngine, Status, aes
from cryptotile.engines.stimulus import run_job

m = Module()
m.submodules.aes = engine = AesEngine(["gcm"])  # Wire its streams to your own logic.

_, DECRYPT = aes.OPERATIONS["gcm"]
key, iv, header = AESGCM.generate_key(128), bytes(12), b"to: node 7"
packet = AESGCM(key).encrypt(iv, b"open the valve", header)


async def testbench(ctx):
    for text in (packet[:-16], b"X" * 14):
        segments = [iv, header, text, packet[-16:]]
        status, output = await run_job(ctx, engine, DECRYPT, segments, [key], length=16)
        print(output if status == Status.OK else f"rejected: {status.name}")


simulator = Simulator(m)
simulator.add_clock(20e-9)
simulator.add_testbench(testbench)
simulator.run()
