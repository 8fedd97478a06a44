import pytest

from cryptotile.boards.rings import RINGS, fibonacci, galois


def rests(ring):
    """At rest each gate equals its output: linear equations over GF(2), solved by elimination."""
    rows = [sum(2 << n for n in gate.inputs) ^ 2 << k | gate.inverts for k, gate in enumerate(ring)]
    while rows := [row for row in rows if row]:
        pivot = max(rows)
        if pivot == 1:  # It says 0 = 1.
            return False
        rows = [min(row, row ^ pivot) for row in rows]
    return True


@pytest.mark.parametrize("ring", RINGS[:2], ids=["fibonacci", "galois"])
def test_no_ring_can_come_to_rest(ring):
    assert not rests(ring)


def test_ill_chosen_rings_can():
    assert rests(fibonacci(4, ())) and rests(galois(5, (2,)))
