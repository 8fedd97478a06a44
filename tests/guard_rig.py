"""A guard, or the plain cache, on an SDRAM chip. The test is the master, and the attacker."""

from functools import cache

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from cryptotile.boards import sdram_chip
from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.soc import Guard, PlainCache, SdramController
from cryptotile.soc.external.lines import join_buses
from cryptotile.soc.external.protection import guard_status
from cryptotile.soc.external.sdram import DataSheet
from cryptotile.soc.profiles import CLOCK_HZ

SIZE, CACHE_SIZE, COUNTER_BITS = 2048, 256, 3
Request = data.StructLayout({"data": 64, "lanes": 8, "write": 1, "row": 31})
Answer = data.StructLayout({"data": 64, "error": 8, "cycle": 32})
Written = data.StructLayout({"data": 16, "address": 16})


class BusError(Exception):
    pass


def drive(m, bus, requests, answers):
    """Put each request on ``bus``, and stamp each answer with its cycle."""
    now, waiting = Signal(32), Signal(4)
    answered = bus.ack | getattr(bus, "err", 0)
    m.d.sync += [now.eq(now + 1), waiting.eq(waiting + (bus.stb & ~bus.stall) - answered)]
    m.d.comb += [
        bus.stb.eq(requests.valid),
        bus.cyc.eq(requests.valid | (waiting != 0)),
        Cat(bus.we, bus.adr).eq(Cat(requests.p.write, requests.p.row)),
        bus.sel.eq(requests.p.lanes),
        bus.dat_w.eq(requests.p.data),
        requests.ready.eq(~bus.stall),
        answers.valid.eq(answered),
        answers.p.data.eq(bus.dat_r),
        answers.p.error.eq(~bus.ack),
        answers.p.cycle.eq(now),
    ]


class _Design(wiring.Component):
    """With ``on_sram`` the memory answers in one cycle, after the stalls in ``pauses``."""

    def __init__(self, guarded):
        self._guarded = guarded
        super().__init__(
            {
                "requests": In(stream.Signature(Request)),
                "answers": Out(stream.Signature(Answer)),
                "secrets": In(stream.Signature(8)),
                "written": Out(stream.Signature(Written)),
                "pauses": In(stream.Signature(1)),
                "starved": In(1),
                "on_sram": In(1),
                "status": Out(guard_status()),
                "busy": Out(1),
                "breach": Out(sdram_chip.Breach),
            }
        )

    def elaborate(self, platform):
        m = Module()
        if self._guarded:
            m.submodules.guard = guard = Guard(SIZE, CACHE_SIZE, COUNTER_BITS)
            wiring.connect(m, guard.status, wiring.flipped(self.status))
            m.d.comb += [
                guard.secrets.valid.eq(self.secrets.valid),
                guard.secrets.byte.eq(self.secrets.payload),
                guard.secrets.starved.eq(self.starved),
                self.secrets.ready.eq(guard.secrets.wanted),
            ]
        else:
            m.submodules.guard = guard = PlainCache(SIZE, CACHE_SIZE)
        drive(m, guard.bus, self.requests, self.answers)

        sheet, memory = DataSheet(power_up=1000), guard.memory
        m.submodules.controller = controller = SdramController(CLOCK_HZ, sheet)
        m.submodules.sdram = chip = sdram_chip.SdramChip(CLOCK_HZ, 2 * SIZE, sheet)
        wiring.connect(m, controller.pins, chip.pins)
        m.submodules.sram = sram = Memory(shape=16, depth=SIZE, init=[])
        reader, writer = sram.read_port(), sram.write_port()
        taken, answering = memory.stb & ~memory.stall, Signal()
        m.d.sync += answering.eq(taken)
        with m.If(self.on_sram):
            m.d.comb += [reader.addr.eq(memory.adr), memory.dat_r.eq(reader.data)]
            m.d.comb += [writer.addr.eq(memory.adr), writer.data.eq(memory.dat_w)]
            m.d.comb += [writer.en.eq(taken & memory.we), memory.ack.eq(answering)]
            m.d.comb += [memory.stall.eq(~self.pauses.valid), self.pauses.ready.eq(1)]
        with m.Else():
            join_buses(m, memory, controller.bus)
        m.d.comb += [
            self.written.valid.eq(taken & memory.we),
            self.written.payload.eq(Cat(memory.dat_w, memory.adr)),
            self.busy.eq(memory.cyc | self.status.renewing),
            self.breach.eq(chip.breach),
        ]
        return m


@cache
def _library(guarded):
    return compile_design({"top.il": convert(_Design(guarded)), **sdram_chip.SOURCES})


def request(address, what):
    """A write of the bytes ``what``, or with a number a read of so many, within one row."""
    row, offset = divmod(address, 8)
    write = isinstance(what, bytes)
    text = what if write else bytes(what)
    fields = {"data": int.from_bytes(text, "little") << 8 * offset, "write": write, "row": row}
    return Request.const(fields | {"lanes": 2 ** len(text) - 1 << offset}).as_bits()


class Rig:
    def __init__(self, secrets=b"", *, guarded=True, sram_stalls=None):
        self.simulation = simulation = Simulation(_library(guarded))
        self.requests, self.secrets, self._pauses = (
            simulation.stream(name, is_source=True) for name in ("requests", "secrets", "pauses")
        )
        self.answers = simulation.stream("answers", is_source=False)
        self.written = simulation.stream("written", is_source=False)
        self.secrets.write(secrets)
        simulation["on_sram"] = sram_stalls is not None
        self._pauses.restart(sram_stalls or [0])

    def _run(self, cycles):
        self._pauses.write(bytes(max(0, cycles - self._pauses.queued)))
        self.simulation.run(cycles)
        sdram_chip.check(self.simulation["breach"])

    def serve(self, accesses, gaps=(0,)):
        """Return the ``Answer`` to each of the ``request``s."""
        self.requests.restart(gaps)
        self.requests.send(request(*access) for access in accesses)
        patience = 0
        while (answered := self.answers.queued) < len(accesses):
            self._run(100)
            patience = 0 if self.answers.queued > answered else patience + 1
            assert patience < 1000, "the bus hangs"
        return [Answer.from_bits(answer) for answer in self.answers.receive()]

    def settle(self):
        """Wait for the line that is on its way out, and for any change of key."""
        quiet = 0
        for _ in range(10_000):
            self._run(19)
            if (quiet := 0 if self.simulation["busy"] else quiet + 1) == 4:
                return
        raise AssertionError("the guard stays busy")

    def access(self, address, what):
        [answer] = self.serve([(address, what)])
        if answer.error:
            assert answer.data == 0
            raise BusError
        return answer.data.to_bytes(8, "little")

    @property
    def image(self):
        self.settle()
        return self.simulation.read(sdram_chip.CELLS)

    @image.setter
    def image(self, contents):
        self.simulation.write(sdram_chip.CELLS, bytes(contents))

    def status(self, name):
        return self.simulation[f"status__{name}"]

    def reset(self):
        for level in (1, 0):
            self.simulation["rst"] = level
            self.simulation.run(2)
