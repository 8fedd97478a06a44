# amaranth: UnusedElaboratable=no
import random

import pytest
from amaranth import Cat, Module, Signal
from amaranth.sim import Simulator

from cryptotile.engines.mlkem import Ntt, arithmetic
from cryptotile.engines.mlkem.packer import Packer
from cryptotile.engines.mlkem.scheduler import Task, schedule
from cryptotile.models import mlkem
from cryptotile.models.mlkem import N, Q


def simulate(design, *benches, cycles):
    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    for bench in benches:
        simulator.add_testbench(bench)
    simulator.run_until(cycles * 1e-6)


def fours(values):
    return [values[n : n + 4] for n in range(0, len(values), 4)]


def sender(ntt, jobs, stall):
    async def send(ctx):
        for f, transform in jobs:
            for beat in fours(f):
                for _ in range(stall()):
                    await ctx.tick()
                ctx.set(ntt.i.payload, {"coefficients": beat, "transform": transform})
                ctx.set(ntt.i.valid, 1)
                await ctx.tick().until(ntt.i.ready)
                ctx.set(ntt.i.valid, 0)

    return send


@pytest.mark.parametrize("butterflies", [2, 4, 8])
def test_ntt_matches_model_under_stalls(butterflies):
    ntt, noise, got = Ntt(butterflies), random.Random(butterflies), []
    polynomials = [noise.choices(range(Q), k=N), noise.choices(range(Q), k=N), [Q - 1] * N]
    jobs = list(zip(polynomials, (0, 1, 0), strict=True))

    def stall():
        return noise.choice([0, 0, 0, 1, 3])

    async def receive(ctx):
        for _ in range(len(jobs) * N // 4):
            for _ in range(stall()):
                await ctx.tick()
            ctx.set(ntt.o.ready, 1)
            [beat] = await ctx.tick().sample(ntt.o.payload).until(ntt.o.valid)
            ctx.set(ntt.o.ready, 0)
            got.extend(beat.coefficients)

    simulate(ntt, sender(ntt, jobs, stall), receive, cycles=3 * ntt.latency + 900)
    assert got == [a for f, back in jobs for a in (mlkem.inverse_ntt if back else mlkem.ntt)(f)]


def test_ntt_latency():
    ntt, came, left = Ntt(), [], []

    async def watch(ctx):
        for cycle in range(300):
            *_, taken, valid = await ctx.tick().sample(ntt.i.valid & ntt.i.ready, ntt.o.valid)
            came.extend([cycle] * taken)
            left.extend([cycle] * valid)

    simulate(ntt, sender(ntt, [([1] * N, 0)], lambda: 0), watch, cycles=300)
    assert left[0] - came[-1] == ntt.latency == 127


def test_ntt_refuses_other_sizes():
    with pytest.raises(ValueError, match="2, 4 or 8 butterflies, not 3"):
        Ntt(3)


def test_reduction_at_its_limits():
    m, product, got = Module(), Signal(25), []
    reduced, noise = arithmetic.reduce(m, product), random.Random(0)
    limit = 2 * (Q - 1) ** 2
    products = [0, 1, Q, 2**13 - 1, 2**13, Q * Q, limit, *noise.choices(range(limit), k=500)]

    async def bench(ctx):
        for value in products + [0] * arithmetic.REDUCE_CYCLES:
            ctx.set(product, value)
            got.append((await ctx.tick().sample(Cat(reduced)))[-1])

    simulate(m, bench, cycles=600)
    assert got[arithmetic.REDUCE_CYCLES :] == [x * pow(arithmetic.R, -1, Q) % Q for x in products]


@pytest.mark.parametrize("bits", [1, 4, 5, 10, 11, 12])
def test_packer_compresses_every_value_exactly(bits):
    packer, values, got = Packer({bits}), [n % Q for n in range(14 * N)], bytearray()

    async def bench(ctx):
        for beat in fours(values) + [None] * 8:
            ctx.set(packer.coefficients, beat or [0] * 4)
            ctx.set(packer.bits, bits if beat else 0)
            *_, valid, word = await ctx.tick().sample(packer.valid, packer.word)
            got.extend(word.to_bytes(8, "little") * valid)

    simulate(packer, bench, cycles=1000)
    fields = values if bits == 12 else mlkem.compress(bits, values)
    assert got == b"".join(mlkem.byte_encode(bits, fields[n : n + N]) for n in range(0, 14 * N, N))


def test_scheduler_fills_a_wait_and_keeps_dependencies():
    load = Task([1], {"line": 10})
    computing = Task(after={load: 10})
    unload = Task([2], {"line": 10}, {computing: 200})
    other = Task([3], {"line": 50})
    assert schedule([other, load, computing, unload]) == [1, 3, 2]
