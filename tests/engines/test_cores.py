"""The primitives by themselves, as a user's design would drive them."""

import random

import pytest
from amaranth.sim import Simulator

from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.engines import AesCipher, AesPipeline, Ghash, Keccak
from cryptotile.models import aes, ghash, sha3


def simulate(core, testbench):
    simulator, ended = Simulator(core), []

    async def whole(ctx):
        await testbench(ctx)
        ended.append(True)

    simulator.add_clock(1e-6)
    simulator.add_testbench(whole)
    simulator.run_until(600e-6)
    assert ended


async def send(ctx, port, payload):
    ctx.set(port.payload, payload)
    ctx.set(port.valid, 1)
    await ctx.tick().until(port.ready)
    ctx.set(port.valid, 0)


def test_keccak_permutes():
    core, state = Keccak(), random.Random(0).randbytes(200)

    async def testbench(ctx):
        await send(ctx, core.i, int.from_bytes(state, "little"))
        await send(ctx, core.i, 0)
        await ctx.tick()
        assert ctx.get(core.settled)
        assert ctx.get(core.state).to_bytes(200, "little") == sha3.keccak_f1600(state)

    simulate(core, testbench)


@pytest.mark.parametrize("bits", [2, 4, 8, 16, 32, 64])
def test_ghash(bits):
    core, noise = Ghash(bits), random.Random(bits)
    h, blocks = noise.randbytes(16), [noise.randbytes(16) for _ in range(3)]

    async def testbench(ctx):
        ctx.set(core.h, int.from_bytes(h))
        for number, block in enumerate([*blocks, bytes(16)]):
            await send(ctx, core.i, {"data": int.from_bytes(block), "first": number == 0})
        assert ctx.get(core.state).to_bytes(16) == ghash.ghash(h, b"".join(blocks))

    simulate(core, testbench)


@pytest.mark.parametrize(("lanes", "key_length"), [(1, 24), (2, 16), (5, 32)])
def test_cipher_goes_both_ways(lanes, key_length):
    core, noise = AesCipher(lanes), random.Random(lanes)
    key, block = noise.randbytes(key_length), noise.randbytes(16)

    async def testbench(ctx):
        for start in range(0, key_length, 8):
            word = int.from_bytes(key[start : start + 8], "little")
            await send(ctx, core.key, {"data": word, "size": key_length // 8 - 2})
        ctx.set(core.o.ready, 1)
        for decrypt, function in enumerate((aes.cipher, aes.inv_cipher)):
            await send(ctx, core.i, {"data": int.from_bytes(block), "decrypt": decrypt})
            [result] = await ctx.tick().sample(core.o.payload).until(core.o.valid)
            assert result.to_bytes(16) == function(aes.key_expansion(key), block)

    simulate(core, testbench)


class Pipeline:
    def __init__(self, core):
        self.core, self.simulation = core, Simulation(compile_design({"top.il": convert(core)}))
        self.key, self.i = (self.simulation.stream(n, is_source=True) for n in ("key", "i"))

    def run(self, key, blocks, cycles=400):
        """Return each cycle in which a block came out, with that block."""
        self.key.write(key)
        self.i.send(map(int.from_bytes, blocks))
        results = {}
        for cycle in range(cycles):
            self.simulation.run()
            if self.simulation["o__valid"]:
                results[cycle] = self.simulation["o__payload"].to_bytes(16)
            else:
                assert self.simulation["o__payload"] == 0
        return results

    def zeroise(self):
        self.i.restart()
        self.key.restart()
        self.simulation["i__payload"] = self.simulation["key__payload"] = 0
        self.simulation["zeroise"] = 1
        self.simulation.run()
        self.simulation["zeroise"] = 0
        self.simulation.run()
        while not self.simulation["zeroised"]:
            self.simulation.run()
        return self.simulation.state()


@pytest.mark.parametrize(("key_length", "decrypt"), [(16, False), (32, True)])
def test_pipeline_takes_a_block_in_every_cycle(key_length, decrypt):
    pipeline, noise = Pipeline(AesPipeline(key_length, decrypt=decrypt)), random.Random(0)
    clean = pipeline.zeroise()
    for _ in range(3):
        key, blocks = noise.randbytes(key_length), [noise.randbytes(16) for _ in range(50)]
        results, w = pipeline.run(key, blocks), aes.key_expansion(key)
        function = aes.inv_cipher if decrypt else aes.cipher
        assert list(results.values()) == [function(w, block) for block in blocks]
        assert max(results) - min(results) == len(blocks) - 1
    assert list(pipeline.run(b"", blocks[:1])) == [pipeline.core.latency]
    for cycles in range(1, 260, 7):
        pipeline.run(key, blocks, cycles)
        assert pipeline.zeroise() == clean
    assert not pipeline.run(b"", blocks)
