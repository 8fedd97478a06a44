"""The modes of AES, as steps of the datapath.

Each function adds the states of one operation, under the prefix ``p``. The operation starts in the
state ``p + "start"``, with ``state`` zero, and resumes in the one named after its segment.
"""

from typing import Any

from amaranth import Cat, Const, Mux

from ..logic import join
from ..shape import Status
from .datapath import Counter, Source, Term, To
from .sequencer import NONE, Sequencer

BLOCK, COUNTER, CHAIN, PAD = Source.BLOCK, Source.COUNTER, Source.STATE, Source.PAD
Y, E, STATE = Term.Y, Term.E, Term.STATE


def _text(s: Sequencer, p: str, whole_blocks: bool = False, **fields: Any) -> None:
    with s.with_block(p + "text"):
        with s.unless((s.block.count[:4].any() & whole_blocks, Status.BAD_TEXT_LENGTH)):
            with s.stream(emit=True, cipher=1, result=Y | E, **fields):
                s.go("FINISH")


def ecb(s: Sequencer, p: str, decrypt: bool) -> None:
    with s.state(p + "start"):
        s.go(p + "text")
    _text(s, p, whole_blocks=True, x=BLOCK, decrypt=decrypt)


def cbc(s: Sequencer, p: str, decrypt: bool) -> None:
    if decrypt:
        s.load_iv(p + "start", p + "text", counter=Counter.BLOCK)
        _text(s, p, whole_blocks=True, x=BLOCK, y=COUNTER, decrypt=1, counter=Counter.BLOCK)
    else:
        s.load_iv(p + "start", p + "text", y=BLOCK, state=Y)
        _text(s, p, whole_blocks=True, x=BLOCK | CHAIN, state=E)


def cfb(s: Sequencer, p: str, decrypt: bool) -> None:
    s.load_iv(p + "start", p + "text", counter=Counter.BLOCK)
    if decrypt:
        _text(s, p, x=COUNTER, y=BLOCK, counter=Counter.BLOCK)
    else:  # The last ciphertext is the last plaintext XOR the cipher's last output.
        _text(s, p, x=COUNTER | CHAIN, y=BLOCK, counter=Counter.BLOCK, state=E)


def ofb(s: Sequencer, p: str, decrypt: bool) -> None:
    s.load_iv(p + "start", p + "text", y=BLOCK, state=Y)
    _text(s, p, x=CHAIN, y=BLOCK, state=E)


def ctr(s: Sequencer, p: str, decrypt: bool) -> None:
    s.load_iv(p + "start", p + "text", counter=Counter.BLOCK)
    _text(s, p, x=COUNTER, y=BLOCK, counter=Counter.INCREMENT)


def cmac(s: Sequencer, p: str, verify: bool) -> None:
    m, block = s.m, s.block
    with s.state(p + "start"):  # SP 800-38B, 6.1
        s.then(p + "l", cipher=1, result=E, to=To.PAD)
    with s.state(p + "l"):
        s.then(p + "k1", x=PAD, counter=Counter.X)
    with s.state(p + "k1"):
        s.then(p + "text", counter=Counter.DOUBLE)
    with s.with_block(p + "text"):
        with m.If(~block.last | block.pause):
            with s.stream(emit=False, x=BLOCK | CHAIN, cipher=1, state=E):
                pass
        with m.Elif(block.count == 16):
            s.go(p + "final")
        with m.Else(), s.unless(((block.count == 0) & ~s.fresh, Status.BAD_PAUSE)):
            s.go(p + "k2")
    with s.state(p + "k2"):
        s.then(p + "final", counter=Counter.DOUBLE)
    with s.state(p + "final"):
        padding = join(Cat(Const(0, 7), block.count == n) for n in range(16))
        s.then(p + "tag", take=True, x=BLOCK | CHAIN | COUNTER, extra=padding, cipher=1, state=E)
    s.tag(p + "tag", verify, STATE)


def ccm(s: Sequencer, p: str, decrypt: bool) -> None:
    m, block, formatter = s.m, s.block, s.ccm
    assert formatter
    text_length = formatter.text_length
    mismatch = (formatter.mismatch, Status.LENGTH_MISMATCH)
    q_flags = ~block.count[:3]  # q - 1. The block has a byte for the flags, then the nonce.

    with s.with_block(p + "start"):  # SP 800-38C, A.2.1
        allowed = block.last & ~block.pause & (block.count >= 8) & (block.count <= 14)
        too_long = (q_flags == 1) & text_length[16:].any() | (q_flags == 2) & text_length[24:].any()
        with s.unless(mismatch, (~allowed, Status.BAD_IV_LENGTH), (too_long, Status.TOO_LONG)):
            flags = Cat(q_flags, (s.tag_length[1:] - 1)[:3], formatter.has_aad)
            b0 = Cat(text_length, Const(0, 88), flags)
            s.then(p + "counter", x=BLOCK, extra=b0, cipher=1, state=E)
    with s.state(p + "counter"):  # A.3
        first = Cat(Const(1, 120), q_flags)
        s.then(p + "aad", take=True, x=BLOCK, extra=first, counter=Counter.X)
    with s.with_block(p + "aad"), s.unless(mismatch):
        with s.stream(emit=False, x=BLOCK | CHAIN, cipher=1, state=E):
            s.go(p + "text")

    # The key stream runs a block ahead, so that decryption too has the plaintext in time to chain.
    def key_stream(name: str, needed: Any, then: str) -> None:
        with s.with_block(p + name):
            with m.If(needed):
                s.then(
                    p + then, x=COUNTER, cipher=1, result=E, to=To.PAD, counter=Counter.INCREMENT
                )
            with m.Else():
                s.go(p + then)

    key_stream("text", block.count != 0, then="ahead")
    key_stream("ahead", ~block.last, then="block")
    with s.state(p + "block"):
        plaintext = BLOCK | (PAD if decrypt else NONE)
        fields = {"x": plaintext | CHAIN, "split": block.count, "cipher": 1, "state": E}
        with s.unless(mismatch):
            with s.stream(emit=True, again=p + "ahead", y=BLOCK | PAD, result=Y, **fields):
                s.go(p + "tag")
    q_less_one = s.datapath.counter[120:123]
    keep = Mux(q_less_one < 3, q_less_one + 1, 4)
    s.tag(p + "tag", decrypt, E | STATE, x=COUNTER, keep=keep, cipher=1)


def gcm(s: Sequencer, p: str, decrypt: bool) -> None:
    m, block = s.m, s.block
    with s.with_block(p + "start"):  # SP 800-38D, 7.1: J0, plus one.
        with m.If(s.is_whole_segment(12)):
            s.then(p + "aad", take=True, x=BLOCK, extra=2, counter=Counter.X)
        with m.Else():
            s.go(p + "iv")
    with s.with_block(p + "iv"):
        with m.If(s.fresh & s.is_whole_segment(12)):  # After a pause that came before any of it.
            s.go(p + "start")
        with m.Else(), s.unless((s.fresh & s.is_whole_segment(0), Status.BAD_IV_LENGTH)):
            with s.stream(emit=False, y=BLOCK, state=STATE | Y):
                s.go(p + "iv_length")
    with s.state(p + "iv_length"):
        s.then(p + "iv_hash", y=Source.LENGTHS, state=STATE | Y)
    with s.state(p + "iv_hash"):
        s.then(p + "j0", state=STATE, result=STATE, to=To.PAD)
    with s.state(p + "j0"):
        s.set(s.forgetting_length)
        s.then(p + "j1", x=PAD, counter=Counter.X, state=Term(0))
    with s.state(p + "j1"):
        s.then(p + "aad", counter=Counter.INCREMENT_32)

    with s.with_block(p + "aad"):
        with s.stream(emit=False, y=BLOCK, state=STATE | Y):
            s.drive(s.closing_segment)
            s.go(p + "text")

    with s.with_block(p + "text"):
        s.drive(s.finding_j0)
        with s.unless((s.gcm_full & (block.count != 0), Status.TOO_LONG)):
            ciphertext = Y if decrypt else Y | E
            fields = {"x": COUNTER, "y": BLOCK, "cipher": 1, "counter": Counter.INCREMENT_32}
            with s.stream(emit=True, result=Y | E, state=STATE | ciphertext, **fields):
                s.go(p + "lengths")
    with s.state(p + "lengths"):
        s.then(p + "tag", y=Source.LENGTHS, state=STATE | Y)
    s.tag(p + "tag", decrypt, E | STATE, x=COUNTER, keep=4, extra=s.j0, cipher=1, state=STATE)


def xts(s: Sequencer, p: str, decrypt: bool) -> None:
    m, block = s.m, s.block
    too_long = (s.xts_full & (block.count != 0), Status.TOO_LONG)
    xex = {"x": BLOCK | COUNTER, "y": COUNTER, "cipher": 1, "decrypt": decrypt, "result": Y | E}

    s.load_iv(p + "start", p + "tweak", x=BLOCK, cipher=1, bank=1, result=E, to=To.PAD)
    with s.state(p + "tweak"):
        s.then(p + "text", x=PAD, counter=Counter.X)
    with s.with_block(p + "text"):
        with s.unless((~block.count[4] & ~block.pause, Status.BAD_TEXT_LENGTH), too_long):
            with m.If(block.last | s.gather.next_known & ~s.gather.next_short):
                with s.stream(emit=True, counter=Counter.DOUBLE_TWEAK, **xex):
                    s.go("FINISH")
            with m.Elif(s.gather.next_known):
                s.go(p + ("swap" if decrypt else "steal"))

    # Ciphertext stealing. Decryption takes the last two tweaks in the other order.
    if decrypt:
        with s.state(p + "swap"):
            s.then(p + "steal", y=COUNTER, state=Y, counter=Counter.DOUBLE_TWEAK)
    with s.state(p + "steal"):
        s.then(p + "stolen", take=True, counts=True, to=To.PAD, counter=Counter.DOUBLE_TWEAK, **xex)
    with s.with_block(p + "stolen"), s.unless(too_long):
        tweaked = {"x": BLOCK | CHAIN, "y": NONE, "result": E | STATE} if decrypt else {}
        fields = xex | tweaked
        fields["x"] |= Source.PAD_REST
        s.then(p + "tail", split=block.count, to=To.OUTPUT, **fields)
    with s.state(p + "tail"):
        s.then("FINISH", take=True, y=PAD, result=Y, to=To.OUTPUT, count=block.count, last=1)
