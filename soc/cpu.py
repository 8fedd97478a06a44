"""The VexRiscv, with bus errors that trap and a PMP that guards every address."""

from functools import cache
from importlib.resources import files
from typing import Any

from amaranth import ClockSignal, Const, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..tile.buses import config_bus

_UNCACHED_ERROR = (
    "((((! stageB_request_wr) && 1'b1) && io_mem_rsp_valid) && io_mem_rsp_payload_error)"
)
_PMP_PATCHES = {
    # It would let every uncached access through, the tile's among them.
    _UNCACHED_ERROR: f"({_UNCACHED_ERROR} || stageB_loadStoreFault)",
    # Its regions would be a quarter of the size that the standard gives them.
    "assign io_mask = (~ ones[30 : 6]);": "assign io_mask = ~{ones[28 : 5], 1'b1};",
}


@cache
def verilog(small: bool) -> str:
    """Return the ``Lite`` or ``Secure`` variant, with the bus errors wired up that it ties off."""
    patches = {
        f"assign {bus}_rsp_payload_error = 1'b0;": (
            f"reg {bus}_error; always @(posedge clk) {bus}_error <= {bus}Wishbone_ERR;\n"
            f"  assign {bus}_rsp_payload_error = {bus}_error;"
        )
        for bus in (["iBus"] if small else ["iBus", "dBus"])
    }
    if small:
        patches["assign dBus_rsp_error = 1'b0;"] = "assign dBus_rsp_error = dBusWishbone_ERR;"
    else:
        patches |= _PMP_PATCHES
    # An error in the last word of a line of instructions would also spoil the next line fetched.
    patches["lineLoader_hadError <= 1'b1;"] = "lineLoader_hadError <= !lineLoader_fire;"
    name = f"verilog/VexRiscv_{'Lite' if small else 'Secure'}.v"
    text = (files("pythondata_cpu_vexriscv") / name).read_text()
    for old, new in patches.items():
        if text.count(old) != 1:
            raise RuntimeError(f"the VexRiscv's Verilog has changed: it lacks '{old}'")
        text = text.replace(old, new)
    return text


class Cpu(wiring.Component):
    """RV32IM, in either variant of ``verilog``. Addresses with bit 31 set are not cached.

    A fetch or load that gets an error traps. A store never does.
    """

    instructions: Any
    data: Any
    timer_irq: Signal
    irqs: Signal

    def __init__(self, reset_address: int) -> None:
        self._reset_address = reset_address
        bus = Out(config_bus(30))
        super().__init__({"instructions": bus, "data": bus, "timer_irq": In(1), "irqs": In(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        in_reset = Signal(init=1)  # Its registers have no initial values.
        m.d.sync += in_reset.eq(0)
        ports: dict[str, Any] = {}
        for name, bus in (("iBusWishbone", self.instructions), ("dBusWishbone", self.data)):
            for member in ("cyc", "stb", "we", "adr", "sel"):
                ports[f"o_{name}_{member.upper()}"] = getattr(bus, member)
            ports[f"o_{name}_DAT_MOSI"], ports[f"i_{name}_DAT_MISO"] = bus.dat_w, bus.dat_r
            # It would wait for ever on an error without an acknowledgement.
            ports[f"i_{name}_ACK"], ports[f"i_{name}_ERR"] = bus.ack | bus.err, bus.err
        m.submodules.vexriscv = Instance(
            "VexRiscv",
            i_clk=ClockSignal(),
            i_reset=in_reset,
            i_externalResetVector=Const(self._reset_address, 32),
            i_timerInterrupt=self.timer_irq,
            i_softwareInterrupt=Const(0, 1),
            i_externalInterruptArray=self.irqs,
            **ports,
        )
        return m
