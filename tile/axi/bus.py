"""AXI4 as five streams, and how privilege travels on it."""

from typing import Any

from amaranth import Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..buses import Privilege

FIXED, INCR, WRAP = range(3)
OKAY, SLVERR = 0, 2


class Axi4(wiring.Signature):
    """A manager's end. Fields have the standard's names, less the letters of their channel."""

    def __init__(self, addr_width: int, data_width: int, id_width: int) -> None:
        def channel(**fields: int) -> Any:
            return stream.Signature(data.StructLayout(fields))

        address = channel(id=id_width, addr=addr_width, len=8, size=3, burst=2, prot=3, user=1)
        super().__init__(
            {
                "aw": Out(address),
                "w": Out(channel(data=data_width, strb=data_width // 8, last=1)),
                "b": In(channel(id=id_width, resp=2)),
                "ar": Out(address),
                "r": In(channel(id=id_width, data=data_width, resp=2, last=1)),
            }
        )


def privilege_of(address: Any) -> Any:
    """AxPROT[0] marks the supervisor, and with AxUSER the secure element."""
    higher = Mux(address.user, Privilege.SECURE_ELEMENT, Privilege.SUPERVISOR)
    return Mux(address.prot[0], higher, Privilege.USER)


def mark_privilege(address: Any, privilege: Any) -> list[Any]:
    return [
        address.prot.eq(privilege != Privilege.USER),
        address.user.eq(privilege == Privilege.SECURE_ELEMENT),
    ]
