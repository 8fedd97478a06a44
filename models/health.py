"""Health tests for a source of single bits (SP 800-90B, 4.4), and one more for periodic output."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import ceil, comb

WINDOW = 1024
"""The samples in a window of the adaptive proportion test, and in the start-up test."""
PERIOD_WINDOW = 256
LAGS = range(33, 65)
"""Every period up to the longest lag divides one of them."""


@dataclass(frozen=True)
class Claim:
    """The min-entropy of a sample, in bits. A source that good fails a test once in 2^``alpha``."""

    entropy: float = 0.25
    alpha: int = 40

    def __post_init__(self) -> None:
        if not 0.2 <= self.entropy <= 1 or not 20 <= self.alpha <= 40:
            raise ValueError(f"entropy is from 0.2 to 1 and alpha from 20 to 40, unlike {self}")

    @property
    def repetition_cutoff(self) -> int:
        """4.4.1."""
        return 1 + ceil(self.alpha / self.entropy)

    @cached_property
    def proportion_cutoff(self) -> int:
        """4.4.2: the least count that so good a source reaches too rarely to matter."""
        p, tail = Fraction(2**-self.entropy).limit_denominator(2**32), Fraction(0)
        for count in range(WINDOW, 0, -1):
            tail += comb(WINDOW, count) * p**count * (1 - p) ** (WINDOW - count)
            if tail * 2**self.alpha > 1:
                return count + 1
        raise AssertionError("the tail reaches 1")


def first_alarm(samples: Sequence[int], claim: Claim) -> int | None:
    """Return how many samples it takes for a test to fail, if one does."""
    most_repeats, most_alike, run = claim.repetition_cutoff, claim.proportion_cutoff, 0
    history = [0] * LAGS[-1] + list(samples)
    for seen, sample in enumerate(samples, 1):
        run = run + 1 if seen > 1 and sample == samples[seen - 2] else 1
        if run >= most_repeats:
            return seen
        if seen % WINDOW == 0:
            ones = sum(samples[seen - WINDOW : seen])
            if max(ones, WINDOW - ones) >= most_alike:
                return seen
        if seen % PERIOD_WINDOW == 0:
            end = LAGS[-1] + seen
            earlier = (history[end - PERIOD_WINDOW - lag : end - lag] for lag in LAGS)
            if history[end - PERIOD_WINDOW : end] in earlier:
                return seen
    return None
