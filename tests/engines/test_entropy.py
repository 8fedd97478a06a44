import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.engines import EntropySource
from cryptotile.models.health import Claim, first_alarm

CLAIM = Claim()


@pytest.fixture(scope="module")
def library():
    return compile_design({"top.il": convert(EntropySource(CLAIM))})


def biased(count, p, seed=0):
    noise = random.Random(seed)
    return [int(noise.random() < p) for _ in range(count)]


def alarm(library, samples, gap=0):
    """Return how many samples the hardware takes to fail. No byte may follow."""
    simulation = Simulation(library)
    noise, request = (simulation.stream(name, is_source=True) for name in ("noise", "request"))
    out = simulation.stream("o", is_source=False)
    request.send([16] * 100)
    for seen, sample in enumerate(samples, 1):
        noise.send([sample])
        simulation.run(3 + gap)
        if simulation["failed"]:
            out.receive()
            noise.send(biased(3000, 0.5))
            simulation.run(3000)
            assert simulation["failed"] and not out.receive()
            return seen
    return None


@pytest.mark.parametrize(
    ("entropy", "cutoff"), [(0.2, 941), (0.4, 840), (0.6, 748), (0.8, 664), (1, 589)]
)
def test_cutoffs_are_those_of_the_standards_table(entropy, cutoff):
    assert Claim(entropy, alpha=20).proportion_cutoff == cutoff


def test_the_default_cutoffs():
    assert (CLAIM.repetition_cutoff, CLAIM.proportion_cutoff) == (161, 938)


faults = st.one_of(
    st.tuples(st.sampled_from([[0] * 2100, [1] * 2100]), st.just(161)),
    st.tuples(
        st.builds(biased, st.just(2100), st.sampled_from([0.04, 0.96]), st.integers()),
        st.just(2047),
    ),
    st.tuples(
        st.lists(st.integers(0, 1), min_size=1, max_size=64).map(lambda p: (p * 600)[:600]),
        st.just(575),
    ),
)


@settings(max_examples=60)
@given(st.integers(0, 2200), faults, st.integers(0, 2))
def test_a_fault_is_caught_in_time_whenever_it_starts(library, start, fault, gap):
    faulty, limit = fault
    samples = biased(start, 0.5, seed=start) + faulty
    caught = alarm(library, samples, gap)
    assert caught == first_alarm(samples, CLAIM)
    assert start < caught <= start + limit


@pytest.mark.parametrize("p", [0.5, 0.2, 2**-CLAIM.entropy])
def test_a_source_as_good_as_the_claim_raises_no_alarm(library, p):
    assert alarm(library, biased(50_000, p)) is None


@pytest.mark.parametrize("ones", [86, 87, 937, 938])
def test_the_proportion_test_at_its_cutoff(library, ones):
    window = [1] * ones + [0] * (1024 - ones)
    random.Random(0).shuffle(window)
    assert alarm(library, window) == (1024 if ones in (86, 938) else None)


def test_the_last_byte_waits_for_its_window(library):
    for start in (1024, 1100, *range(1910, 1930)):
        simulation = Simulation(library)
        noise, request = (simulation.stream(name, is_source=True) for name in ("noise", "request"))
        out = simulation.stream("o", is_source=False)
        noise.send(biased(4000, 0.5))
        simulation.run(start)
        request.send([14])
        assert simulation.run(200, until=out)
        first_byte_ended = simulation.cycle
        while out.queued < 14 and simulation.run(1100, until=out):
            pass
        last_sample = first_byte_ended + 13 * 9 - 1
        assert 0 < simulation.cycle - -(-last_sample // 1024) * 1024 <= 5
