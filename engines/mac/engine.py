"""A hash engine together with everything that is built on its hashes."""

from typing import Any

from amaranth import Module, ResetInserter

from ...models.hmac import HASHES
from ..job import JobControl
from ..logic import look_up
from ..shape import Engine, Operation
from . import ecies, hmac, kmac
from .composer import Composer
from .scratch import Scratch


def built_on(plain: Operation) -> tuple[Operation, ...]:
    """Return the operations that one of a hash engine's own gives rise to."""
    if plain.name.startswith("cshake"):
        return kmac.operations(plain)
    keyed = hmac.operations(plain) if plain.name in HASHES else ()
    return plain, *keyed, *(ecies.operations(plain) if plain.name == "sha256" else ())


class HashEngine(Engine):
    """Runs the hashes of ``inner`` as they are, and under HMAC, HKDF, ECIES's KDF, cSHAKE and KMAC.

    The context of a keyed job is that of ``inner``. The key is read again for each part.
    """

    def __init__(self, inner: Engine, *, ecies: bool = True) -> None:
        self._inner = inner
        self._plain = {
            op: plain
            for plain in inner.operations
            for op in built_on(plain)
            if ecies or _entry(op) != "ecies"
        }
        super().__init__(self._plain)

    def elaborate(self, platform: Any) -> Any:
        top, m = Module(), Module()
        top.submodules.job = job = JobControl(self)
        top.submodules.inner = inner = self._inner
        top.submodules.scratch = scratch = Scratch()
        top.submodules.composer = ResetInserter(~job.running)(m)
        top.d.comb += self.zeroised.eq(scratch.zeroised & inner.zeroised)
        code = job.look_up(lambda op: self._plain[op].code, 6)
        block = job.look_up(lambda op: self._plain[op].segments[0].granule // 8, 5)
        verifies = job.runs(lambda op: op.segments[-1].name == "tag")

        c = Composer(m, self, job, inner, scratch, code, block)
        with c.step(), m.If(job.running), m.Switch(job.command.operation):
            for op in self.operations:
                with m.Case(op.code):
                    c.go(_entry(op))
        self._plain_program(c, verifies)
        sizes = {name: model.digest_size for name, model in HASHES.items()}
        digest_size = job.look_up(lambda op: sizes.get(self._plain[op].name, 0), 7)
        whole_block = hmac.program(c, digest_size)
        if "ecies" in map(_entry, self.operations):
            ecies.program(c, whole_block)
        own = {op.name: op.code for op in inner.operations}
        if shakes := {own[f"c{name}"]: own[name] for name in own if f"c{name}" in own}:
            kmac.program(c, shake_code=look_up(m, "shake", code, shakes, 6))
        c.finish()
        c.close()
        return ResetInserter(self.zeroise)(top)

    def _plain_program(self, c: Composer, verifies: Any) -> None:
        command = c.job.command
        c.label("plain")
        c.begin(length=command.length, resume=command.resume, segment=command.segment)
        c.label("squeeze")
        c.relay()
        c.label("deliver")
        c.deliver(verifies)


def _entry(op: Operation) -> str:
    programs = ("hmac", "hkdf", "ecies", "cshake", "kmac")
    return next((name for name in programs if op.name.startswith(name)), "plain")
