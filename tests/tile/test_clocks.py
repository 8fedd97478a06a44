"""Every engine under the clock manager, and on a second clock."""

from functools import cache

import probe
import pytest
from amaranth import ClockDomain, DomainRenamer, EnableInserter, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In
from amaranth.sim import Simulator
from engine_checks import job_for
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import model
from rng_bench import DrbgBench
from strategies import aes_jobs, drbg_jobs, hash_jobs, probe_jobs

from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.engines import (
    AesEngine,
    DrbgEngine,
    Engine,
    Sha2Engine,
    Sha3Engine,
    beats,
    sha2,
    sha3,
)
from cryptotile.host.algorithms import OPERATIONS
from cryptotile.host.jobs import Part
from cryptotile.host.testing import SMOOTH, Bench
from cryptotile.tile.clock_manager import DIVISORS, SKIPS, Clock, Paced, paced_domain
from cryptotile.tile.crossing import Crossed

ENGINES = {
    "aes": (AesEngine, model, aes_jobs()),
    "sha2": (Sha2Engine, model, hash_jobs(sha2.OPERATIONS.values())),
    "sha3": (Sha3Engine, model, hash_jobs(sha3.OPERATIONS.values())),
    "rng": (DrbgEngine, model, drbg_jobs()),
    "prob": (probe.Probe, probe.model, probe_jobs()),
}


class TwoClocks(Engine):
    """A crossed engine, on two clocks that each have ``rate`` + 1 edges in 256 cycles.

    The harness has one clock, so it talks to the ports only at the edges of theirs.
    """

    def __init__(self, engine):
        self.name, self._crossed = engine.name, Crossed(Paced(engine), "far")
        rates = {"near_rate": In(8, init=255), "far_rate": In(8, init=255)}
        super().__init__(engine.operations, **self._crossed.more_ports, **rates)

    def elaborate(self, platform):
        m, edges, inner = Module(), [], self._crossed
        for rate in (self.near_rate, self.far_rate):
            phase = Signal(9)
            m.d.sync += phase.eq(phase[:8] + rate + 1)
            edges.append(phase[8])
        near, far = edges
        enables = {"sync": near, "far": far, paced_domain(self.name): far}
        m.submodules.crossed = DomainRenamer({"far": "sync"})(EnableInserter(enables)(inner))
        for name, member in inner.signature.members.items():
            ours, theirs = getattr(self, name), getattr(inner, name)
            if member.is_signature and member.flow == wiring.In:
                m.d.comb += [theirs.valid.eq(ours.valid), theirs.payload.eq(ours.payload)]
                m.d.comb += ours.ready.eq(theirs.ready & near)
            elif member.is_signature:
                taken = Signal()
                m.d.sync += taken.eq(~near & (taken | ours.valid & ours.ready))
                m.d.comb += [ours.valid.eq(theirs.valid & ~taken), ours.payload.eq(theirs.payload)]
                m.d.comb += theirs.ready.eq(ours.ready | taken)
            elif member.flow == wiring.In:
                m.d.comb += theirs.eq(ours)
        owed = Signal()
        m.d.sync += owed.eq(self.zeroise | owed & ~near)
        m.d.comb += [inner.zeroise.eq(owed), self.zeroised.eq(inner.zeroised & ~owed)]
        return m


@cache
def bench_of(name, wrapper):
    return (DrbgBench if name == "rng" else Bench)(wrapper(ENGINES[name][0]()), patience=4_000_000)


clocks = st.fixed_dictionaries({"divide": st.integers(0, 3), "skip": st.integers(0, 7)})
rates = st.just(255) | st.integers(20, 255)


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("wrapper", [Paced, TwoClocks])
@settings(max_examples=40)
@given(clocks, rates, rates, st.data())
def test_results_are_the_same_at_any_setting_and_ratio(name, wrapper, clock, near, far, data):
    bench, (_, expected, jobs) = bench_of(name, wrapper), ENGINES[name]
    bench.simulation["clock"] = Clock.const(clock).as_bits()
    if wrapper is TwoClocks:
        bench.simulation["near_rate"], bench.simulation["far_rate"] = near, far
    bench.zeroise()
    for job in data.draw(st.lists(jobs, min_size=1, max_size=2)):
        assert bench.run(job, data.draw(bench.schedules(job))) == expected(job)


@pytest.mark.parametrize("wrapper", [Paced, TwoClocks])
def test_zeroise_leaves_no_key_even_with_the_clock_stopped(wrapper):
    bench = bench_of("aes", wrapper)
    job = job_for(OPERATIONS["aes_ctr_encrypt"], 0, iv=16, text=64)
    words = [
        secret[n : n + 8] for secret in (*job.keys, *job.segments) for n in range(0, len(secret), 8)
    ]

    def holders():
        """A FIFO keeps its bits at any offset."""
        state = bench.simulation.state().items()
        shifted = (
            (n, (int.from_bytes(v, "little") >> k).to_bytes(len(v), "little"))
            for n, v in state
            for k in range(8)
        )
        return {name for name, held in shifted if any(word in held for word in words)}

    bench.simulation["clock"] = 0
    for cycles in (60, 200, 600, 2000):
        bench.zeroise()
        bench.start(job, Part(0, job.segments, pause=False), None, SMOOTH)
        bench.simulation.run(cycles)
        bench.simulation["stopped"] = 1
        bench.simulation.run(50)
        assert holders()
        bench.simulation["i__payload"] = bench.simulation["key__payload"] = 0
        bench.zeroise()
        assert not holders()
        bench.simulation["stopped"] = 0


@pytest.mark.parametrize("divide", range(len(DIVISORS)))
@pytest.mark.parametrize("skip", range(len(SKIPS)))
def test_measured_rates_match_the_setting(divide, skip):
    """The probe copies a beat in each of its cycles."""
    bench, count = bench_of("prob", Paced), 40_000
    bench.simulation["clock"] = Clock.const({"divide": divide, "skip": skip}).as_bits()
    bench.zeroise()
    bench.run(job_for(probe.COPY, 0, text=8 * count))
    skipped = 1 - count * DIVISORS[divide] / bench.cycles
    assert skipped == pytest.approx(SKIPS[skip] and 1 / SKIPS[skip], rel=0.08, abs=0.0003)


def test_noise_changes_which_cycles_are_skipped():
    library, patterns = compile_design({"top.il": convert(Paced(probe.Probe()))}), set()
    for stirred_in in (None, 3, 4):
        simulation, pattern = Simulation(library), []
        simulation["clock"] = Clock.const({"skip": 1}).as_bits()
        for cycle in range(80):
            simulation["stir"] = cycle == stirred_in
            simulation.run()
            pattern.append(simulation["command__ready"])
        patterns.add(tuple(pattern))
    assert len(patterns) == 3


@settings(max_examples=8)
@given(st.floats(0.13, 7.7), st.binary(max_size=100))
def test_two_real_clocks(ratio, text):
    """In Amaranth's own simulator, whose clocks need have nothing in common."""
    m, received = Module(), []
    m.domains.far = ClockDomain()
    m.submodules.engine = engine = Crossed(Paced(probe.Probe()), "far")

    async def send(ctx):
        for port, payloads in ((engine.command, [{"operation": 0}]), (engine.i, beats(text))):
            for payload in payloads:
                ctx.set(port.payload, payload)
                ctx.set(port.valid, 1)
                await ctx.tick().until(port.ready)
            ctx.set(port.valid, 0)

    async def receive(ctx):
        ctx.set(engine.o.ready, 1)
        for _ in beats(text):
            received.extend(await ctx.tick().sample(engine.o.p.data).until(engine.o.valid))

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_clock(ratio * 1e-6, domain="far")
    simulator.add_testbench(send)
    simulator.add_testbench(receive)
    simulator.run_until(100e-6 * max(1, ratio))
    assert received == [beat["data"] for beat in beats(text)]
