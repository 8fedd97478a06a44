"""Drives an engine from a testbench in Amaranth's own simulator."""

from collections.abc import Sequence
from typing import Any

from .shape import Engine, Operation, Status, beats, key_beats


async def run_job(
    ctx: Any,
    engine: Engine,
    operation: Operation,
    segments: Sequence[bytes],
    keys: Sequence[bytes] = (),
    length: int = 0,
) -> tuple[Status, bytes]:
    """Run one whole job. Return its status and, only if that is ``OK``, all that came on ``o``."""
    if (len(segments), len(keys)) != (len(operation.segments), len(operation.keys)):
        names = ", ".join(segment.name for segment in operation.segments)
        raise ValueError(
            f"{operation.name} takes {len(operation.keys)} keys and the segments {names}"
        )
    queues = {
        "command": [{"operation": operation.code, "length": length}],
        "i": [beat for segment in segments for beat in beats(segment)],
        "key": [beat for key in keys for beat in key_beats(key)],
    }
    sources = [(getattr(engine, name), queue[::-1]) for name, queue in queues.items() if queue]
    ctx.set(engine.result.ready, 1)
    if operation.outputs:
        ctx.set(engine.o.ready, 1)
    output, status = bytearray(), None
    while status is None:
        for port, queue in sources:
            ctx.set(port.valid, bool(queue))
            if queue:
                ctx.set(port.payload, queue[-1])
        for port, queue in sources:
            if queue and ctx.get(port.ready):
                queue.pop()
        if operation.outputs and ctx.get(engine.o.valid):
            beat = ctx.get(engine.o.payload)
            output += beat.data.to_bytes(8, "little")[: beat.count if beat.last else 8]
        if ctx.get(engine.result.valid):
            status = ctx.get(engine.result.payload)
        await ctx.tick()
    for port, _ in sources:
        ctx.set(port.valid, 0)
    return status, bytes(output) if status == Status.OK else b""
