"""The tile's registers as a CMSIS System View Description, for debuggers and binding generators."""

from xml.etree import ElementTree

from ..access import Who
from ..registers import Placed
from ..tile import Tile

_ACCESS = {"r": "read-only", "w": "write-only", "rw": "read-write", "rw1c": "read-write"}


def _add(parent: ElementTree.Element, tag: str, **leaves: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    for name, text in leaves.items():
        if text is not None:
            ElementTree.SubElement(element, name).text = str(text)
    return element


def _add_words(registers: ElementTree.Element, placed: Placed) -> None:
    register = placed.register
    for number in range(len(register.words)):
        element = _add(
            registers,
            "register",
            name=f"{placed.name}{number if register.is_array else ''}",
            description=register.summary,
            addressOffset=hex(placed.offset + 4 * number),
            access="read-writeOnce" if register.who == Who.ONCE else _ACCESS[register.access],
            resetValue=hex(register.init >> 32 * number & 0xFFFF_FFFF),
            resetMask="0x0" if register.access == "r" else None,
            modifiedWriteValues="oneToClear" if register.access == "rw1c" else None,
            readAction="modify" if placed.name == "error" else None,
        )
        fields = _add(element, "fields")
        for name, bits in (register.fields or {"value": range(register.shape)}).items():
            _add(fields, "field", name=name, bitOffset=bits.start, bitWidth=len(bits))


def svd(tile: Tile, name: str) -> str:
    """Addresses count from the start of the tile's registers."""
    device = _add(
        ElementTree.Element("root"),
        "device",
        name=name,
        version=1,
        description="A cryptotile",
        addressUnitBits=8,
        width=32,
        size=32,
        resetMask="0xffffffff",
    )
    device.set("schemaVersion", "1.3")
    peripherals = _add(device, "peripherals")
    engines = {id(socket.registers): f"_{socket.engine.name}" for socket in tile.sockets}
    for base, block in tile.blocks.items():
        label = block.name + engines.get(id(block), "")
        peripheral = _add(peripherals, "peripheral", name=label, baseAddress=hex(base))
        _add(peripheral, "addressBlock", offset=0, size=hex(block.SIZE), usage="registers")
        registers = _add(peripheral, "registers")
        for placed in block:
            _add_words(registers, placed)
    ElementTree.indent(device)
    return ElementTree.tostring(device, "unicode", xml_declaration=True) + "\n"
