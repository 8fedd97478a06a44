"""What must hold for every engine, besides the right answer."""

import random
from dataclasses import replace

from reference import model

from cryptotile.host.jobs import Part
from cryptotile.host.testing import SMOOTH, Job


def job_for(operation, seed, *, key=32, length=16, **sizes):
    """Return a job of random bytes, whose segments have ``sizes``."""
    noise = random.Random(seed)
    given = {name: noise.randbytes(size) for name, size in sizes.items()}
    keys = (noise.randbytes(key) for _ in operation.keys)
    return Job.of(operation, *keys, length=length, **given)


def with_right_tag(job, signing):
    """``signing`` is the operation that undoes that of ``job``."""
    *text, tag = model(Job.of(signing, *job.keys, length=job.length, **job.named)).outputs
    given = job.named | {"tag": tag} | ({"text": text[0]} if text else {})
    return Job.of(job.operation, *job.keys, length=job.length, **given)


def cycles(bench, job):
    bench.zeroise()
    assert bench.run(job) == model(job)
    return bench.cycles


def assert_constant_time(bench, job, *others):
    """Also try the job with all zeros and with all ones, where they keep its lengths."""

    def filled(byte):
        kept = job.named.get("lengths")
        segments = tuple(s if s is kept else bytes([byte]) * len(s) for s in job.segments)
        keys = tuple(b"\1" + bytes([byte]) * (len(key) - 1) for key in job.keys)
        return replace(job, segments=segments, keys=keys)

    assert len({cycles(bench, each) for each in (job, filled(0), filled(255), *others)}) == 1


def state_after_zeroise(bench):
    for port in {"i", "key", "command", "random", "noise", "drawn"} & bench.streams.keys():
        bench.simulation[f"{port}__payload"] = 0
    bench.zeroise()
    return bench.simulation.state()


def assert_zeroise_leaves_nothing(bench, job):
    """Zeroise in each cycle of ``job``: every register and memory must be as it is with no job."""
    total = cycles(bench, job)
    clean = state_after_zeroise(bench)
    for cycle in range(1, total + 2):
        bench.start(job, Part(0, job.segments, pause=False), None, SMOOTH)
        bench.simulation.run(cycle)
        assert bench.simulation.state() != clean
        left = [name for name, held in state_after_zeroise(bench).items() if held != clean[name]]
        assert not left, f"after zeroise in cycle {cycle}"
