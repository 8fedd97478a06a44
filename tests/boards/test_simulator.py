import pytest
from amaranth import Module, Signal

from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert


@pytest.mark.parametrize("trace", [False, True])
def test_a_register_that_is_an_output_starts_from_its_initial_value(trace):
    m, count = Module(), Signal(8, init=0x5A, name="count")
    m.d.sync += count.eq(count + 1)
    simulation = Simulation(compile_design({"top.il": convert(m, ports=[count])}, trace=trace))
    simulation.run(3)
    assert simulation["count"] == 0x5C
