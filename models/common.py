"""What the models share."""


class InvalidTag(Exception):
    """The tag does not match the data."""


def xor(a: bytes, b: bytes) -> bytes:
    """Return ``a`` XOR ``b``, as long as the shorter one."""
    size = min(len(a), len(b))
    return (int.from_bytes(a[:size]) ^ int.from_bytes(b[:size])).to_bytes(size)


def blocks(data: bytes, size: int = 16) -> list[bytes]:
    """Cut ``data`` into blocks. The last may be short."""
    return [data[start : start + size] for start in range(0, len(data), size)]


def zero_pad(data: bytes, size: int = 16) -> bytes:
    """Extend ``data`` with zeros to whole blocks."""
    return data + bytes(-len(data) % size)
