"""The harness, with a source that gives the DRBG engine the same noise whenever it asks."""

import random

from cryptotile.host.jobs import Part
from cryptotile.host.testing import Bench

NOISE = random.Random(0).randbytes(256)


class DrbgBench(Bench):
    def offer_noise(self):
        """There is enough for a first seed and one more, and none is left half taken."""
        self.streams["noise"].restart()
        self.streams["noise"].send(2 * [byte | (n == 255) << 8 for n, byte in enumerate(NOISE)])

    def start(self, *arguments):
        super().start(*arguments)
        self.offer_noise()

    def begin(self, job, schedule):
        self.start(job, Part(0, job.segments, pause=False), None, schedule)
