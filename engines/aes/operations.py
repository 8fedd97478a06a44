"""The table of the AES engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...models import aes_modes
from ..shape import Key, Kind, Operation, Segment, Use
from . import modes
from .sequencer import Sequencer

_IV, _TAG = Segment("iv"), Segment("tag")
_AAD, _TEXT = Segment("aad", 16), Segment("text", 16)


@dataclass(frozen=True)
class Mode:
    """A pair of operations: encrypt and decrypt, or sign and verify."""

    states: Callable[[Sequencer, str, bool], None]
    segments: tuple[Segment, ...]
    tag_lengths: Sequence[int] = ()
    kind: Kind = Kind.AES
    inverts: bool = False
    """It needs the inverse cipher."""
    encrypts: bool = True


MODES = {
    "ecb": Mode(modes.ecb, (_TEXT,), inverts=True),
    "cbc": Mode(modes.cbc, (_IV, _TEXT), inverts=True),
    "cfb": Mode(modes.cfb, (_IV, _TEXT)),
    "ofb": Mode(modes.ofb, (_IV, _TEXT)),
    "ctr": Mode(modes.ctr, (_IV, _TEXT)),
    "gcm": Mode(modes.gcm, (Segment("iv", 16), _AAD, _TEXT), aes_modes.GCM_TAG_LENGTHS),
    "ccm": Mode(modes.ccm, (Segment("lengths"), _IV, _AAD, _TEXT), aes_modes.CCM_TAG_LENGTHS),
    "xts": Mode(modes.xts, (_IV, Segment("text", 16, 16)), kind=Kind.AES_XTS, inverts=True),
    "cmac": Mode(modes.cmac, (Segment("text", 16, 1),), aes_modes.CMAC_TAG_LENGTHS, encrypts=False),
}


def _operation(name: str, backward: bool) -> Operation:
    mode = MODES[name]
    use = ((Use.SIGN, Use.VERIFY), (Use.ENCRYPT, Use.DECRYPT))[mode.encrypts][backward]
    tagged = bool(mode.tag_lengths)
    return Operation(
        engine="aes",
        code=2 * list(MODES).index(name) + backward,
        name=f"aes_{name}_{str(use.name).lower()}",
        segments=mode.segments + (_TAG,) * (tagged and backward),
        outputs=("text",) * mode.encrypts + ("tag",) * (tagged and not backward),
        keys=(Key(mode.kind, use),),
        context_size=48,
    )


OPERATIONS = {name: (_operation(name, False), _operation(name, True)) for name in MODES}
"""For each mode, its forward and its backward operation."""
