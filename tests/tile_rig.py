"""A tile with RAM and no CPU. The test is the software, and can act in any cycle."""

import random
import struct
from dataclasses import replace
from functools import cache, partial

from amaranth import Module
from amaranth.lib import wiring
from probe import Probe

from cryptotile.boards.simulated import RESTING
from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.engines import AesEngine, DrbgEngine, Sha2Engine
from cryptotile.soc.memories import Ram
from cryptotile.tile import Privilege, Refusal, Tile, TileProfile
from cryptotile.tile.error_log import LogEntry
from cryptotile.tile.tile import MANAGEMENT_OFFSET, socket_offset

RAM, RAM_SIZE = 0x8000_0000, 8192
MORE, PAUSE = 1 << 30, 1 << 31
_ENGINES = (Probe, partial(AesEngine, ["gcm", "xts"]), partial(Sha2Engine, ["sha256"]), DrbgEngine)
SMALL = TileProfile(_ENGINES, key_slots=4, context_slots=2, dma_windows=2)
SHARING = replace(SMALL, shared_dma=True)


def sound_noise(count, seed=0):
    return bytes(byte & 1 for byte in random.Random(seed).randbytes(count))


class BusError(Exception):
    pass


class _Design(wiring.Component):
    def __init__(self, profile):
        self.tile = Tile(profile)
        ports = ("config", "config_privilege", "irq", "debug", "panic", "noise")
        super().__init__({name: self.tile.signature.members[name] for name in ports})

    def elaborate(self, platform):
        m = Module()
        m.submodules.tile = tile = self.tile
        m.submodules.ram = ram = Ram(RAM_SIZE, masters=1, cached=0x2000, uncached=RAM)
        wiring.connect(m, tile.dma, ram.masters[0])
        for port in ("config", "noise"):
            wiring.connect(m, wiring.flipped(getattr(self, port)), getattr(tile, port))
        m.d.comb += [tile.config_privilege.eq(self.config_privilege), self.irq.eq(tile.irq)]
        m.d.comb += [tile.debug.eq(self.debug), tile.panic.eq(self.panic)]
        return m


@cache
def _built(profile):
    design = _Design(profile)
    return design.tile, compile_design({"top.il": convert(design)}, resting=RESTING)


class Block:
    """Registers by name. A value is a number, or a dictionary of fields.

    A name may come with a field to read, or with the number of a word.
    """

    def __init__(self, rig, base, registers):
        self._rig, self._base, self._placed = rig, base, registers.placed

    def offset(self, name, word=0):
        return self._base + self._placed[name].offset + 4 * word

    def __getitem__(self, name):
        name, part = name if isinstance(name, tuple) else (name, 0)
        if isinstance(part, int):
            return self._rig.access(self.offset(name, part))
        bits = self._placed[name].register.fields[part]
        return self[name] % 2**bits.stop >> bits.start

    def __setitem__(self, name, value):
        name, word = name if isinstance(name, tuple) else (name, 0)
        if isinstance(value, dict):
            value = sum(n << self._placed[name].register.fields[f].start for f, n in value.items())
        self._rig.access(self.offset(name, word), value)


class Rig:
    def __init__(self, profile=SMALL, *, debug=False, engines_on=True):
        tile, library = _built(profile)
        self.design = tile
        self.simulation = Simulation(library)
        self.simulation["debug"] = debug
        self.noise = self.simulation.stream("noise", is_source=True)
        self.privilege = Privilege.SUPERVISOR
        self.tile = Block(self, 0, tile.registers)
        self.management = Block(self, MANAGEMENT_OFFSET, tile.manager.registers)
        self.sockets = {
            s.engine.name: Block(self, socket_offset(s.number), s.registers) for s in tile.sockets
        }
        self._free = 0
        self.settle()
        if engines_on:
            self.tile["disabled"] = 0

    def reset(self):
        for level in (1, 0):
            self.simulation["rst"] = level
            self.simulation.run(2)

    def become(self, privilege):
        """Hand the vault and every socket to ``privilege``, and act as that."""
        self.privilege = Privilege.SECURE_ELEMENT
        for block in (self.tile, *self.sockets.values()):
            block["holder"] = privilege.value
        self.privilege = privilege

    def errors(self):
        """Empty the log. Return the code, privilege and offset of each entry."""
        self.simulation.run(8)
        acting, self.privilege = self.privilege, Privilege.SUPERVISOR
        entries = map(LogEntry.from_bits, iter(lambda: self.management["error"], 0))
        found = [(Refusal(e.code), Privilege(e.privilege), e.offset) for e in entries]
        self.privilege = acting
        return found

    def supply_noise(self, samples=None):
        """Put ``samples``, or sound ones, in place of any that wait. Each takes four cycles."""
        self.noise.restart([3])
        self.noise.write(sound_noise(50_000) if samples is None else bytes(samples))

    def access(self, offset, value=None, select=15):
        simulation = self.simulation
        request = {"adr": offset // 4, "we": value is not None, "dat_w": value or 0, "sel": select}
        simulation["config_privilege"] = self.privilege.value
        for name, level in (request | {"cyc": 1, "stb": 1}).items():
            simulation[f"config__{name}"] = level
        for _ in range(4000):
            simulation.run()
            if simulation["config__ack"] or simulation["config__err"]:
                break
        else:
            raise AssertionError("the bus hangs")
        simulation["config__cyc"] = simulation["config__stb"] = simulation["config__dat_w"] = 0
        if simulation["config__err"]:
            assert not simulation["config__dat_r"]
            raise BusError
        return simulation["config__dat_r"]

    def await_idle(self, block, register, *flags):
        for polls in range(1000):
            if not any(block[register, flag] for flag in flags):
                return block[register, "code"]
            self.simulation.run(polls // 4)  # Each poll costs as much as dozens of cycles.
        raise AssertionError(f"{register} stays busy")

    def settle(self):
        """Wait for the vault, and return the code of its last command."""
        return self.await_idle(self.tile, "vault", "busy", "wiping")

    def begin_key(self, kind, uses, length, child=None):
        self.tile["key_child"] = child or 0
        self.tile["key_begin"] = {"kind": kind, "uses": uses, "length": length}
        return self.settle()

    def add_to_key(self, secret):
        for start in range(0, len(secret), 4):
            self.tile["key_data"] = int.from_bytes(secret[start : start + 4], "little")

    def import_key(self, kind, uses, secret, child=None):
        assert self.begin_key(kind, uses, len(secret), child) == 0
        self.add_to_key(secret)
        self.tile["key_end"] = 1
        assert self.settle() == 0
        return self.tile["imported"]

    def erase(self, handle):
        self.tile["erase"] = handle
        return self.settle()

    @property
    def memory(self):
        return self.simulation.read("ram words")

    def place(self, data, skew=0):
        """Put ``data`` in RAM, ``skew`` bytes past a word's start, and return its address."""
        start = -(-self._free // 8) * 8 + skew
        self.simulation.write("ram words", self.memory[:start] + data)
        self._free = start + len(data)
        return RAM + start

    def clear(self):
        self._free = 0
        self.simulation.write("ram words", bytes(RAM_SIZE))

    def list_of(self, buffers):
        return self.place(b"".join(struct.pack("<II", *buffer) for buffer in buffers))

    def launch(self, op, sources, destinations, **given):
        """Start a job on the lists at two addresses. ``given`` is registers and start's fields."""
        socket = self.sockets[op.engine]
        for name in ("key", "key2", "context", "length"):
            socket[name] = given.pop(name, 0)
        for name in ("new_key", "new_child"):
            if name in given:
                socket[name] = given.pop(name)
        socket["sources"], socket["destinations"] = sources, destinations
        socket["start"] = {"operation": op.code, **given}

    def start(self, op, *segments, pause=False, room=128, **given):
        buffers = [[self.place(segment), len(segment)] for segment in segments]
        buffers[-1][1] |= PAUSE * pause
        out = self.place(bytes(room))
        self.launch(op, self.list_of(buffers), self.list_of([(out, room)]), **given)
        return op, out

    def wait(self, op):
        return self.await_idle(self.sockets[op.engine], "status", "busy")

    def finish(self, started):
        """Return the job's code, its output, and the handle that it made."""
        op, out = started
        code, socket = self.wait(op), self.sockets[op.engine]
        return code, self.memory[out - RAM :][: socket["produced"]], socket["made"]

    def run(self, op, *segments, **given):
        self.clear()
        return self.finish(self.start(op, *segments, **given))
