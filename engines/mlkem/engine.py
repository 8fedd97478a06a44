"""The ML-KEM engine: its units around a ``KeccakPort``, and with a Keccak of its own."""

from collections.abc import Iterable
from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring

from ...models import sha3
from ...models.mlkem import PARAMETERS, SECRET_SIZE, SEED_SIZE
from ..job import JobControl
from ..logic import gate, named, sweep
from ..sha3.port import KeccakPort, PortedKeccak
from ..shape import CHOSEN, Engine, Operation, Status
from .arithmetic import WIDTH
from .hasher import Hasher
from .instructions import WORK_ROWS, Unit
from .line import Line
from .mover import Mover
from .ntt import Ntt
from .operations import EXPANDED_OPERATIONS, OPERATIONS, action_of, set_of
from .programs import link
from .sequencer import Sequencer


class MlKemClient(Engine):
    """ML-KEM on a ``KeccakPort``, ``keccak``, which the caller serves.

    After each job it clears its registers and wipes all but the expanded key, and a new job waits
    for that. With ``expanded_keys`` it also decapsulates under a key that comes as data.
    """

    name = "sha3"

    def __init__(
        self, sets: Iterable[str] = PARAMETERS, butterflies: int = 8, *, expanded_keys: bool = False
    ) -> None:
        self._sets, self._butterflies = list(sets), butterflies
        if not self._sets or not set(self._sets) <= set(PARAMETERS):
            raise ValueError(f"choose one or more of {list(PARAMETERS)}, not {self._sets}")
        Ntt.latency_with(butterflies)
        table = OPERATIONS | (EXPANDED_OPERATIONS if expanded_keys else {})
        super().__init__(op for op in table.values() if set_of(op) in self._sets)
        self.keccak: Any = KeccakPort.create(path=("keccak",))

    def elaborate(self, platform: Any) -> Any:
        return ResetInserter(self.zeroise)(self._build())

    def _build(self) -> Module:
        top, m = Module(), Module()
        ended = Signal()
        top.submodules.work = ResetInserter(ended)(m)
        wiping_all, any_row = sweep(top, 2 * WORK_ROWS, "wipe_all")
        wiping_work, work_row = sweep(m, WORK_ROWS, "wipe_work")
        wiping = named(top, "wiping", wiping_all | wiping_work)
        wipe = wiping, named(top, "wipe_row", Mux(wiping_all, any_row, work_row))
        top.submodules.job = job = JobControl(self)
        top.d.comb += self.zeroised.eq(~wiping_all)

        chosen = [PARAMETERS[name] for name in self._sets]
        packed = {1, WIDTH, *(bits for p in chosen for bits in (p.du, p.dv))}
        unpacked = packed | {2 * eta for p in chosen for eta in (p.eta1, p.eta2)}
        m.submodules.hasher = hasher = Hasher()
        m.submodules.line = line = Line(self._butterflies, unpacked, packed, wipe)
        m.submodules.mover = mover = Mover(self, job, hasher, line, wipe)
        wiring.connect(m, hasher.keccak, wiring.flipped(self.keccak))
        wiring.connect(m, hasher.to_line, line.unpacker.hashed)
        m.d.comb += [
            hasher.release.eq(mover.release | line.unpacker.release),
            hasher.hungry.eq(line.unpacker.hungry),
        ]

        draws = stream.Signature(0).create()
        m.d.comb += [draws.ready.eq(~self.draw.valid), self.draw.p.last.eq(1)]
        m.d.sync += self.draw.valid.eq(Mux(self.draw.valid, ~self.draw.ready, draws.valid))

        program, entries = link(self.operations, self._butterflies)
        key_entry, *others = (
            job.look_up(lambda op, n=n: entries[op][n], len(program).bit_length()) for n in range(3)
        )
        kept = Signal(2)  # The parameter set of the expanded key, from 1.
        keeps = job.look_up(lambda op: bool(op.keys) * (1 + self._sets.index(set_of(op))), 2)
        reuses = job.command.same_key & (keeps != 0) & (kept == keeps)
        units = {
            Unit.HASHER: hasher.instruction,
            Unit.MOVER: mover.instruction,
            Unit.LINE: line.instruction,
            Unit.DRAW: draws,
        }
        m.submodules.sequencer = sequencer = Sequencer(
            program, [gate(~reuses, key_entry), *others], units, {Unit.HASHER: mover.seeding}
        )

        made = job.look_up(_chosen_length, 7)
        with m.If(~mover.failed & job.running):
            misfits = (made != 0) & (job.command.length != made)
            fault = Mux(line.unpacker.out_of_range, Status.BAD_PUBLIC_KEY, mover.fault)
            fault = named(m, "fault", Mux(misfits, Status.BAD_TAG_LENGTH, fault))
            m.d.sync += [job.status.eq(fault), mover.failed.eq(fault != 0)]
        m.d.comb += sequencer.running.eq(job.running & ~wiping & ~ended)
        top.d.comb += job.finish.eq(sequencer.done & mover.idle)
        top.d.sync += ended.eq(job.finish)
        with top.If(job.finish & (key_entry != 0)):
            top.d.sync += kept.eq(gate(~mover.failed, keeps))
        return top


def _chosen_length(op: Operation) -> int:
    return (op.makes == CHOSEN) * (SEED_SIZE if action_of(op) == "generate" else SECRET_SIZE)


class MlKemEngine(MlKemClient):
    """ML-KEM (FIPS 203) by itself, for the parameter ``sets`` named, with a Keccak of its own."""

    def _build(self) -> Module:
        m = super()._build()
        rates = {*sha3.RATES.values(), sha3.HASHES["sha3_512"].block_size}
        m.submodules.keccak = keccak = PortedKeccak(rates)
        wiring.connect(m, self.keccak, keccak.port)
        return m
