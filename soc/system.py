"""The system: a CPU, its memories, the link to the host and a tile."""

import enum
from collections.abc import Sequence
from functools import cache
from typing import Any

from amaranth import Cat, EnableInserter, Fragment, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..engines.logic import gate, named, or_all
from ..tile import Privilege, Tile
from ..tile.library import wishbone
from ..tile.register_port import RegisterPort
from ..tile.registers import Register, RegisterBlock
from .cpu import Cpu
from .external.memory import ExternalMemory
from .flash import Flash, flash_pins
from .formats import RECORD_SIZE
from .latch import FUSES_SIZE, Latch
from .link import Link
from .mailboxes import Peers, peer_ports
from .memories import CodeMemory, Ram, Rom
from .plic import Plic
from .profiles import CLOCK_HZ, SystemProfile
from .root import BOOT_ROM_SIZE, tile_of
from .timer import Timer

_BOARD_PORTS = ("noise", "debug", "panic", "second_source")
_LATCH_PORTS = ("fuses", "secret", "restart")


class Address(enum.IntEnum):
    """The memory map. Every other address gives a bus error."""

    BOOT_ROM = 0x0800_0000
    ROM = 0x1000_0000
    RAM = 0x3000_0000
    EXTERNAL_RAM = 0x3800_0000
    UNCACHED_RAM = 0xB000_0000
    UNCACHED_EXTERNAL_RAM = 0xB800_0000
    TILE_AS_USER = 0xE000_0000
    TILE_AS_SUPERVISOR = 0xE001_0000
    FUSES = 0xE002_0000
    SECRET = FUSES + FUSES_SIZE
    PLIC = 0xE040_0000
    LINK = 0xF000_0000
    TIMER = LINK + RegisterBlock.SIZE
    BUS = TIMER + RegisterBlock.SIZE
    EXTERNAL = BUS + RegisterBlock.SIZE
    BOOT = EXTERNAL + RegisterBlock.SIZE
    FLASH = BOOT + RegisterBlock.SIZE
    PEERS = FLASH + RegisterBlock.SIZE


class Irq(enum.IntEnum):
    """The CPU's external interrupts."""

    TILE = 0
    LINK = 1
    BAD_STORE = 2
    GUARD = 3
    PLIC = 4
    """With an MMU. Each of the others is its source of the next number."""


class BusRegisters(RegisterBlock):
    name = "bus"

    def __init__(self) -> None:
        self.bad_store = Register("rw1c", 1, "A store got a bus error, which raises an interrupt.")
        self.bad_address = Register("r", 32, "The word that the last such store was for.")
        super().__init__()


class System(wiring.Component):
    """Its ports are the bytes of the link, and those of the tile that a board serves. With
    external RAM it also has the pins ``sdram``.

    If it ``has_root``, then ``rom`` is the boot ROM, and it has the ports ``flash``, ``fuses``,
    ``secret`` and ``restart``. As one ``domain`` of several it has those that ``Domains`` joins.

    It needs ``cpu.verilog(profile.cpu)`` beside it.
    """

    rx: Any
    tx: Any
    noise: Any
    debug: Signal
    panic: Signal
    second_source: Signal
    sdram: Any
    flash: Any
    fuses: Any
    secret: Any
    restart: Any
    peers: Any
    enabled: Signal
    wants_flash: Signal
    has_flash: Signal

    def __init__(self, profile: SystemProfile, rom: Sequence[int] = (), *, domain: int = 0) -> None:
        self.profile, self._rom = profile, rom
        external = profile.external
        self.tile = Tile(tile_of(profile), gives_secrets=bool(external and external.guarded))
        self._link, self._timer, self._bus = Link(), Timer(), BusRegisters()
        self.peripherals: dict[Address, RegisterBlock] = {
            Address.LINK: self._link.registers,
            Address.TIMER: self._timer.registers,
            Address.BUS: self._bus,
        }
        ports = {name: self.tile.signature.members[name] for name in _BOARD_PORTS}
        self._external = external and ExternalMemory(
            external, CLOCK_HZ, cached=Address.EXTERNAL_RAM, uncached=Address.UNCACHED_EXTERNAL_RAM
        )
        if self._external:
            self.peripherals[Address.EXTERNAL] = self._external.registers
            ports["sdram"] = self._external.signature.members["pins"]
        self.has_root = self.tile.has_boot_keys
        if self.has_root:
            ports |= self._add_root(domain)
        super().__init__({"rx": In(stream.Signature(8)), "tx": Out(stream.Signature(8)), **ports})

    @property
    def attests(self) -> bool:
        return any(op.name == "p256_sign" for e in self.tile.engines for op in e.operations)

    @property
    def firmware_limit(self) -> int:
        return self.profile.rom_size - RECORD_SIZE * self.has_root

    def _add_root(self, domain: int) -> dict[str, Any]:
        """Return its ports."""
        self._latch, self._flash = Latch(domain), Flash(Address.UNCACHED_RAM, loads_only=domain > 0)
        self.peripherals[Address.BOOT] = self._latch.registers
        self.peripherals[Address.FLASH] = self._flash.registers
        ports = {name: self._latch.signature.members[name] for name in _LATCH_PORTS}
        if (domains := self.profile.domains) > 1:
            self._peers = Peers(domains)
            self.peripherals[Address.PEERS] = self._peers.registers
            ports |= {"peers": Out(peer_ports(domains)), "enabled": In(1)}
            ports |= {"wants_flash": Out(1), "has_flash": In(1)}
        return ports | {"flash": Out(flash_pins())}

    def _join_root(self, m: Module, ram: Ram) -> list[tuple[Any, list[Address]]]:
        """Return its targets on the bus."""
        m.submodules.latch = latch = self._latch
        m.submodules.flash = flash = self._flash
        m.submodules.code = code = CodeMemory(self.profile.rom_size)
        m.d.comb += [part.booting.eq(latch.booting) for part in (self.tile, flash, code)]
        wiring.connect(m, flash.writes, ram.masters[-1])
        wiring.connect(m, flash.pins, wiring.flipped(self.flash))
        for name in _LATCH_PORTS:
            wiring.connect(m, getattr(latch, name), wiring.flipped(getattr(self, name)))
        if self.profile.domains > 1:
            m.submodules.peers = self._peers
            inner, outer = self._peers.ports, self.peers
            for ours, theirs in zip((*inner.o, *inner.i), (*outer.o, *outer.i), strict=True):
                wiring.connect(m, ours, wiring.flipped(theirs))
            m.d.comb += outer.enabled.eq(inner.enabled)
            m.d.comb += [self.wants_flash.eq(flash.wants), flash.granted.eq(self.has_flash)]
        return [(code.bus, [Address.ROM]), (latch.bus, [Address.FUSES])]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, has_root = self.profile, self.has_root
        start, size = (
            (Address.BOOT_ROM, BOOT_ROM_SIZE) if has_root else (Address.ROM, profile.rom_size)
        )
        cpu = Cpu(start, self._timer.cycles if profile.mmu else None)
        # Its one register of ours is the one that ends its reset.
        m.submodules.cpu = EnableInserter(self.enabled)(cpu) if profile.domains > 1 else cpu
        m.submodules.rom = rom = Rom(size, self._rom[: size // 4])
        m.submodules.ram = ram = Ram(
            profile.ram_size,
            masters=3 + has_root,
            cached=Address.RAM,
            uncached=Address.UNCACHED_RAM,
        )
        m.submodules.tile = tile = self.tile
        m.submodules.link = link = self._link
        m.submodules.timer = self._timer
        blocks = {address - Address.LINK: block for address, block in self.peripherals.items()}
        m.submodules.peripherals = peripherals = RegisterPort(blocks, addr_width=7 + has_root)
        m.submodules.arbiter = arbiter = wishbone.Arbiter(
            addr_width=30, data_width=32, granularity=8, features={"err"}
        )
        arbiter.add(cpu.data)
        arbiter.add(cpu.instructions)
        bus = arbiter.bus

        targets = [
            (rom.bus, [start]),
            (ram.cpu, [Address.RAM, Address.UNCACHED_RAM]),
            (tile.config, [Address.TILE_AS_USER, Address.TILE_AS_SUPERVISOR]),
            (peripherals.bus, [Address.LINK]),
        ]
        irqs = {Irq.TILE: tile.irq, Irq.LINK: link.irq, Irq.BAD_STORE: self._bus.bad_store.value}
        dma = tile.dma
        if external := self._external:
            m.submodules.external = external
            targets.append((external.cpu, [Address.EXTERNAL_RAM, Address.UNCACHED_EXTERNAL_RAM]))
            wiring.connect(m, tile.dma, external.dma)
            wiring.connect(m, external.pins, wiring.flipped(self.sdram))
            if "secrets" in tile.signature.members:
                wiring.connect(m, tile.secrets, external.secrets)
            dma, irqs[Irq.GUARD] = external.onward, external.irq
        if has_root:
            targets += self._join_root(m, ram)
        if profile.mmu:
            m.submodules.plic = plic = Plic(Irq.PLIC)
            m.d.comb += plic.levels.eq(Cat(irqs[number] for number in sorted(irqs)))
            targets.append((plic.bus, [Address.PLIC]))
            irqs[Irq.PLIC] = plic.irq
        _decode(m, bus, targets)
        for master, port in zip((dma, link.writes, link.reads), ram.masters, strict=False):
            wiring.connect(m, master, port)
        wiring.connect(m, wiring.flipped(self.rx), link.rx)
        wiring.connect(m, link.tx, wiring.flipped(self.tx))
        wiring.connect(m, wiring.flipped(self.noise), tile.noise)
        m.d.comb += [tile.debug.eq(self.debug), tile.panic.eq(self.panic)]
        m.d.comb += self.second_source.eq(tile.second_source)

        bad_address = Signal(32)
        with m.If(bus.err & bus.we):
            m.d.comb += self._bus.bad_store.words[0].f.value.set.eq(1)
            m.d.sync += bad_address.eq(bus.adr << 2)
        supervisor = (bus.adr << 2 & (Address.TILE_AS_SUPERVISOR ^ Address.TILE_AS_USER)).any()
        m.d.comb += [
            self._bus.bad_address.value.eq(bad_address),
            tile.config_privilege.eq(Mux(supervisor, Privilege.SUPERVISOR, Privilege.USER)),
            cpu.irqs.eq(Cat(irqs.get(number, 0) for number in Irq)),
            cpu.timer_irq.eq(self._timer.irq),
        ]
        if has_root:
            with m.If(self._latch.booting):
                m.d.comb += tile.config_privilege.eq(Privilege.SECURE_ELEMENT)
        return m


@cache
def described(profile: SystemProfile) -> System:
    """Return a system to generate headers from, which is no part of any design."""
    Fragment.get(system := System(profile), None)  # Or Amaranth warns that it is unused.
    return system


def _decode(m: Module, bus: Any, targets: Sequence[tuple[Any, Sequence[int]]]) -> None:
    """Connect ``bus`` to each target at its addresses. Unlike amaranth-soc's decoder, this answers
    all other addresses, with an error."""
    hits, unmapped = [], Signal()
    for target, addresses in targets:
        bits = len(target.adr)
        hit = named(m, "hit", or_all(bus.adr[bits:] == at >> 2 + bits for at in addresses))
        m.d.comb += target.cyc.eq(bus.cyc & hit)
        for member in ("stb", "we", "adr", "sel", "dat_w"):
            m.d.comb += getattr(target, member).eq(getattr(bus, member))
        hits.append(hit)
    m.d.sync += unmapped.eq(bus.cyc & bus.stb & ~or_all(hits) & ~unmapped)
    m.d.comb += [
        bus.ack.eq(or_all(target.ack for target, _ in targets)),
        bus.err.eq(unmapped | or_all(target.err for target, _ in targets)),
        bus.dat_r.eq(or_all(gate(target.ack, target.dat_r) for target, _ in targets)),
    ]
