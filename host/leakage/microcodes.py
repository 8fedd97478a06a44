"""Programs that exist only to be measured: two that are known to leak, and ours cut short.

Each is written over the microcode in a running simulation of an ``EccEngine``. The datapath is
then the very same, and there is no class that a profile could name.
"""

from typing import Any, cast

from ...engines.ecc.instructions import Count, Instruction, Modulus, Tap, When
from ...engines.ecc.programs import Programs, microcode
from .scope import EngineScope


def _load(scope: EngineScope, programs: type[Programs]) -> None:
    words = microcode(programs, cast(Any, scope.bench.engine)._fields.all)
    size = -(-cast(Any, Instruction).as_shape().size // 32) * 4
    [rom] = (name for name in scope.simulation.state() if name.endswith("microcode"))
    scope.simulation.write(rom, b"".join(word.to_bytes(size, "little") for word in words))


def load_double_and_add(scope: EngineScope) -> None:
    class DoubleAndAdd(Programs):
        def multiply_x(self) -> None:
            """Like the ladder, it starts from the top bit of 3n + k, in blinded coordinates."""
            v = self.v
            v.k = self.add(v.three_n, v.k, Modulus.NONE)
            self.total = self.saved = v.px * v.blind, v.py * v.blind, v.blind
            with self.loop(Count.BITS):
                self.sample(Tap.TOP, v.k)
                v.k = self.add(v.k, v.k, Modulus.NONE)
                self.double_total()
                self.jump("added", When.CLEAR)
                self.call(self.add_saved)
                self.label("added")
                self.test_zero(v.x + v.y + v.z)  # Waits, so that a pass is timed by its bit alone.

    _load(scope, DoubleAndAdd)


def load_key_as_divisor(scope: EngineScope) -> None:
    class KeyAsDivisor(Programs):
        def blind_nonce(self) -> None:
            """The signature comes out wrong, but the division is as in signing without a blind."""
            self.v.blind, self.v.product = self.v.factor, self.v.d

    _load(scope, KeyAsDivisor)


class _Abridged(Programs):
    shorter: tuple[Count, Count] | None = None

    def loop(self, count: Count, *, first_from: str | None = None) -> Any:
        if self.shorter and count == self.shorter[0]:
            count, self.shorter = self.shorter[1], None
        return super().loop(count, first_from=first_from)

    def multiply_x(self) -> None:
        self.shorter = Count.BITS, Count.TABLES
        super().multiply_x()

    def multiply_generator(self) -> None:
        self.shorter = Count.SPACING, Count.DRAWS
        super().multiply_generator()


def load_abridged(scope: EngineScope) -> None:
    """The ladder has a rung for each comb table, and the comb up to three rows.

    What surrounds them is then quick to trace.
    """
    _load(scope, _Abridged)
