import random

import probe
from amaranth import Module, Signal
from amaranth.lib.memory import Memory

from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.tile.clock_manager import Paced
from cryptotile.tile.crossing import Crossed


def test_resting_changes_nothing():
    """Two builds get the same bursts of random input, with long rests between them."""
    design = {"top.il": convert(Crossed(Paced(probe.Probe()), "sync"))}
    parts = r"engine\.engine\.(job|work)|outputs|command|i\.|key|demands"
    plain, resting = (Simulation(compile_design(design, resting=each)) for each in ("", parts))
    noise, results = random.Random(0), 0
    inputs = {f"{port}__valid": 1 for port in ("command", "i", "key", "random")}
    inputs |= {f"{port}__ready": 1 for port in ("o", "secret", "save", "draw", "result")}
    inputs |= {"i__payload": 69, "random__payload": 69, "key__payload": 68, "command__payload": 2}
    for _ in range(3000):
        changes = {name: noise.getrandbits(inputs[name]) for name in noise.sample(list(inputs), 4)}
        changes["zeroise"] = noise.random() < 0.005
        cycles = noise.choice([1, 1, 2, 30])
        for simulation in (plain, resting):
            for name, value in changes.items():
                simulation[name] = value
            simulation.run(cycles)
        assert resting.state() == plain.state()
        results += plain["result__valid"]
    assert results > 100


def test_a_part_that_rests_sees_a_memory_that_python_wrote():
    m, address, word = Module(), Signal(2, name="address"), Signal(8, name="word")
    m.submodules.table = table = Memory(shape=8, depth=4, init=[])
    reader, writer = table.read_port(), table.write_port()
    m.d.comb += [reader.addr.eq(address), writer.en.eq(address == 3), writer.data.eq(1)]
    m.d.sync += word.eq(reader.data)
    design = {"top.il": convert(m, ports=[address, word])}
    simulation = Simulation(compile_design(design, resting="table"))
    simulation.run(10)
    simulation.write("table", b"\x2a")
    simulation.run(10)
    assert simulation["word"] == 0x2A
