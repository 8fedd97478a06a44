"""Adds a small tile with AES-GCM alone to a LiteX system. Run it with a folder to write into."""

import sys
from functools import partial
from pathlib import Path

from litex.build.generic_platform import Pins
from litex.build.io import CRG
from litex.build.lattice import LatticePlatform
from litex.soc.integration import export
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from migen import ClockSignal, Instance, Module, ResetSignal, Signal

from cryptotile.boards.export import tile_files
from cryptotile.engines import AesEngine
from cryptotile.tile import Privilege, TileProfile

GCM = TileProfile((partial(AesEngine, ["gcm"], lanes=1, ghash_bits=8),), 4, 2, dma_windows=1)


class Cryptotile(Module):
    def __init__(self):
        self.config = config = wishbone.Interface(data_width=32)
        self.dma = dma = wishbone.Interface(data_width=64, address_width=32)
        self.irq = Signal()
        # LiteX's Wishbone is classic: a request stalls until its answer, which the tile gets next.
        ack, err, word = Signal(), Signal(), Signal(64)
        self.sync += [ack.eq(dma.ack & ~dma.err), err.eq(dma.err), word.eq(dma.dat_r)]
        asking, answering = ("cyc", "stb", "we", "sel", "dat_w"), ("ack", "err", "dat_r")
        self.specials += Instance(
            "cryptotile_tile",
            i_clk=ClockSignal(),
            i_rst=ResetSignal(),
            i_config_adr=config.adr[:9],
            i_config_privilege=Privilege.SUPERVISOR.value,
            **{f"i_config_{name}": getattr(config, name) for name in asking},
            **{f"o_config_{name}": getattr(config, name) for name in answering},
            **{f"o_dma_{name}": getattr(dma, name) for name in (*asking, "adr")},
            i_dma_stall=~(dma.ack | dma.err),
            i_dma_ack=ack,
            i_dma_err=err,
            i_dma_dat_r=word,
            o_irq=self.irq,
            i_debug=0,
            i_panic=0,
        )


out = Path(sys.argv[1])
(out / "tile").mkdir(parents=True, exist_ok=True)
for name, text in tile_files(GCM, axi=False).items():
    (out / "tile" / name).write_text(text)

platform = LatticePlatform("LFE5U-85F-6BG381C", [("clk25", 0, Pins("G2"))], toolchain="trellis")
platform.add_source(str(out / "tile/tile.v"))
soc = SoCCore(platform, 25e6, cpu_type="vexriscv", integrated_rom_size=0x8000, uart_name="stub")
soc.crg = CRG(platform.request("clk25"))
soc.tile = Cryptotile()
soc.bus.add_slave("tile", soc.tile.config, SoCRegion(0xE000_0000, 0x800, cached=False))
soc.bus.add_master("tile", soc.tile.dma)
soc.finalize()
soc.build(build_dir=str(out.absolute() / "gateware"), build_name="system", run=False)
(out / "mem.h").write_text(export.get_mem_header(soc.mem_regions))
