"""FIPS 203's algorithms as routines. A job runs up to three: for its key, its work and its end."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from ...models.mlkem import PARAMETERS, Parameters
from ..shape import Operation
from .formulas import (
    Operand,
    Polynomial,
    Region,
    Routine,
    decode,
    dot,
    inverse_ntt,
    ntt,
    sample_cbd,
    sample_ntt,
)
from .instructions import OPERANDS, WORK_ROWS, Instruction, Sink, Source
from .operations import JOINED_LIMIT, action_of, set_of
from .scheduler import schedule

_G, _H, _J = "sha3_512", "sha3_256", "shake_256"
_POLYNOMIAL, _SEED = 48, 4  # In words.
_M, _K, _PEER_H, _REJECTION = (Region(WORK_ROWS - _SEED * n, _SEED) for n in range(1, 5))
_D, _RHO = _M, _K
_OWN_H, _Z = (Region(2 * WORK_ROWS - _SEED * n, _SEED) for n in range(1, 3))
_S_HAT = range(OPERANDS, 2 * OPERANDS)


def _own_ek(p: Parameters) -> Region:
    return Region(WORK_ROWS, p.ek_size // 8)


def _rho(ek: Region) -> Region:
    return ek.part(ek.words - _SEED, _SEED)


def _vector(p: Parameters, region: Region, bits: int = 12) -> list[Polynomial]:
    return [decode(region.part(4 * bits * i, 4 * bits)) for i in range(p.k)]


def _seed_key(r: Routine, rho: Region) -> None:
    r.move(Source.HASH, Sink.RHO, keep=rho, more_source=True)
    r.move(Source.HASH, Sink.SIGMA, words=_SEED)


def _key_gen(r: Routine, p: Parameters, operands: Iterable[int]) -> Iterator[int]:
    """Algorithm 13, from the seeds on. Yield the size of each part of ``ek`` as it is packed."""
    s_hat = [
        r.operand(n, sample_cbd(p.eta1, i)) for i, n in zip(range(p.k), operands, strict=False)
    ]
    for i in range(p.k):
        row = [sample_ntt(j, i) for j in range(p.k)]
        yield r.pack(12, dot(row, s_hat) + ntt(sample_cbd(p.eta1, p.k + i)))


def _encrypt(r: Routine, p: Parameters, ek: Region) -> Iterator[int]:
    """Algorithm 14, from the seeds on. Yield the size of each part of ``c`` as it is packed."""
    y_hat = [r.operand(i, sample_cbd(p.eta1, i)) for i in range(p.k)]
    for i in range(p.k):
        column = [sample_ntt(i, j) for j in range(p.k)]
        yield r.pack(p.du, inverse_ntt(dot(column, y_hat)) + sample_cbd(p.eta2, p.k + i))
    noisy_message = sample_cbd(p.eta2, 2 * p.k) + decode(_M)
    yield r.pack(p.dv, inverse_ntt(dot(_vector(p, ek), y_hat)) + noisy_message)


def _seed_encryption(r: Routine, ek: Region, m: Source, h: Region) -> None:
    r.move(_rho(ek), Sink.RHO)
    r.hash(_G)
    r.move(m, Sink.HASH, keep=_M, more_sink=True)
    r.move(h, Sink.HASH)
    r.move(Source.HASH, keep=_K, more_source=True)
    r.move(Source.HASH, Sink.SIGMA, words=_SEED)


def nothing(r: Routine) -> None:
    r.move(Source.EMPTY_INPUT, words=1)


def generate(r: Routine, p: Parameters) -> None:
    """Algorithm 19. It uses only the work rows, so an expanded key stays."""
    r.draw()
    nothing(r)
    r.hash(_G, bytes([p.k]))
    r.move(Source.RANDOM, Sink.HASH, keep=_D)
    r.draw()
    _seed_key(r, _RHO)
    r.move(_D, Sink.SECRET, more_sink=True)
    r.move(Source.RANDOM, Sink.SECRET, words=_SEED)
    for words in _key_gen(r, p, range(OPERANDS)):
        r.move(Source.OUTBOX, Sink.OUTPUT, words=words, more_sink=True)
    r.move(_RHO, Sink.OUTPUT)


def expand(r: Routine, p: Parameters) -> None:
    """Algorithm 16."""
    ek = _own_ek(p)
    r.hash(_G, bytes([p.k]))
    r.move(Source.KEY, Sink.HASH, words=_SEED, more_source=True)
    r.move(Source.KEY, keep=_Z)
    _seed_key(r, _rho(ek))
    for i, words in enumerate(_key_gen(r, p, _S_HAT)):
        r.move(Source.OUTBOX, keep=ek.part(i * words, words))
    r.hash(_H)
    r.move(ek, Sink.HASH)
    r.move(Source.HASH, keep=_OWN_H)


def load(r: Routine, p: Parameters) -> None:
    """Take an expanded key, and check it (7.3). Operands are made only by the NTT."""
    encoded = Region(0, _POLYNOMIAL * p.k)
    r.move(Source.INPUT, keep=encoded, more_source=True)
    r.hash(_H)
    r.move(Source.INPUT, Sink.HASH, keep=_own_ek(p), more_source=True)
    r.move(Source.INPUT, keep=_OWN_H, more_source=True)
    r.move(Source.INPUT, keep=_Z)
    r.move(Source.HASH, Sink.VERIFY, against=_OWN_H)
    for n, s_hat in zip(_S_HAT, _vector(p, encoded), strict=False):
        r.operand(n, inverse_ntt(s_hat))


def public(r: Routine, p: Parameters) -> None:
    nothing(r)
    r.move(_own_ek(p), Sink.OUTPUT)


def encapsulate(r: Routine, p: Parameters) -> None:
    """Algorithm 20, up to the shared secret in ``_K``."""
    ek = Region(0, p.ek_size // 8)
    r.draw()
    r.hash(_H)
    r.move(Source.INPUT, Sink.HASH, keep=ek)
    r.move(Source.HASH, keep=_PEER_H)
    _seed_encryption(r, ek, Source.RANDOM, _PEER_H)
    for i, words in enumerate(_encrypt(r, p, ek)):
        r.move(Source.OUTBOX, Sink.OUTPUT, words=words, more_sink=i < p.k)


def decapsulate(r: Routine, p: Parameters) -> None:
    """Algorithms 18 and 15. The true key is left on ``Source.HASH``, to choose from."""
    c, s_hat = Region(0, p.ciphertext_size // 8), [Operand(n) for n in _S_HAT[: p.k]]
    u = [c.part(4 * p.du * i, 4 * p.du) for i in range(p.k)]
    v = c.part(4 * p.du * p.k, 4 * p.dv)
    r.hash(_J)
    r.move(_Z, Sink.HASH, more_sink=True)
    for part in u:
        r.move(Source.INPUT, Sink.HASH, keep=part, more_source=True, more_sink=True)
    r.move(Source.INPUT, Sink.HASH, keep=v)
    r.move(Source.HASH, keep=_REJECTION)
    u_hat = [ntt(decode(part)) for part in u]
    r.pack(1, decode(v) + inverse_ntt(dot(u_hat, s_hat), negated=True))
    _seed_encryption(r, _own_ek(p), Source.OUTBOX, _OWN_H)
    for part, _ in zip([*u, v], _encrypt(r, p, _own_ek(p)), strict=True):
        r.move(Source.OUTBOX, Sink.COMPARE, against=part)
    r.hash(_G)
    r.move(_M, Sink.HASH, more_sink=True)
    r.move(_OWN_H, Sink.HASH)


def _join(r: Routine) -> None:
    r.move(Source.HASH, Sink.SECRET, if_different=_REJECTION, more_sink=True)
    r.move(Source.SECOND_KEY, Sink.SECRET, words=JOINED_LIMIT // 8)


_Work, _End = Callable[[Routine, Parameters], None], Callable[[Routine], None]


def _give(sink: Sink) -> _End:
    return lambda r: r.move(_K, sink)


def _choose(sink: Sink) -> _End:
    return lambda r: r.move(Source.HASH, sink, if_different=_REJECTION)


_JOBS: dict[str, tuple[_Work | None, _Work, _End | None]] = {
    "generate": (None, generate, None),
    "public": (expand, public, None),
    "encapsulate": (None, encapsulate, _give(Sink.OUTPUT)),
    "encapsulate_key": (None, encapsulate, _give(Sink.SECRET)),
    "decapsulate": (expand, decapsulate, _choose(Sink.OUTPUT)),
    "agree": (expand, decapsulate, _choose(Sink.SECRET)),
    "agree_joined": (expand, decapsulate, _join),
    "decapsulate_expanded": (load, decapsulate, _choose(Sink.OUTPUT)),
}


@cache
def _compile(write: Callable[..., None], butterflies: int, *p: Parameters) -> tuple[int, ...]:
    routine = Routine(butterflies)
    write(routine, *p)
    *first, last = schedule(routine.tasks)
    return *first, last | 1 << dict(Instruction.as_shape())["last"].offset


def link(
    operations: Iterable[Operation], butterflies: int
) -> tuple[list[int], dict[Operation, list[int]]]:
    """Return the program, and where each operation's three routines start. 0 stands for none."""
    program = [0]
    starts: dict[tuple[int, ...], int] = {(): 0}
    entries: dict[Operation, list[int]] = {}
    for op in operations:
        p, (key, work, end) = PARAMETERS[set_of(op)], _JOBS[action_of(op)]
        routines = (
            _compile(key, butterflies, p) if key else (),
            _compile(work, butterflies, p),
            _compile(end, butterflies) if end else (),
        )
        for routine in routines:
            if routine not in starts:
                starts[routine] = len(program)
                program += routine
        entries[op] = [starts[routine] for routine in routines]
    return program, entries
