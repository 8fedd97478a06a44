"""A one-hot state machine, for sequencers with many states and a short path to their outputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value

from .logic import gate, or_all


class StateMachine:
    """Builds in ``m``. The first state added is the one after a reset. Call ``close`` at the end.

    An assignment in each of many states makes a chain of multiplexers as long. Here states only
    contribute to a balanced OR, so two calls in one cycle do not override each other.
    """

    def __init__(self, m: Module) -> None:
        self.m = m
        self._active: dict[str, Signal] = {}
        self._moves: list[tuple[str, str, Signal]] = []
        self._aliases: dict[str, str] = {}
        self._constants: dict[tuple[int, int], list[str]] = {}
        self._drivers: dict[int, tuple[Any, list[Any]]] = {}

    @contextmanager
    def state(self, name: str, when: Any = 1) -> Iterator[None]:
        self._current, self._active[name] = name, Signal(name=f"in_{name}")
        with self.m.If(self._active[name] & when):
            yield

    def alias(self, name: str, state: str) -> None:
        self._aliases[name] = state

    def _now(self) -> Signal:
        """Return a flag for the conditions that enclose this call."""
        flag = Signal(name=f"{self._current}_flag")
        self.m.d.comb += flag.eq(1)
        return flag

    def go(self, state: str) -> None:
        self._moves.append((self._current, state, self._now()))

    def drive(self, target: Any, value: Any = 1) -> None:
        """Drive ``target`` here. It is zero wherever nothing does. Always pass the same object."""
        self._drivers.setdefault(id(target), (target, []))[1].append(gate(self._now(), value))

    def set(self, target: Any, value: Any = 1) -> None:
        """Like ``drive``, but throughout the state, whatever conditions enclose this call."""
        _, terms = self._drivers.setdefault(id(target), (target, []))
        if isinstance(cast := Value.cast(value), Const):
            self._constants.setdefault((id(target), cast.value), []).append(self._current)
        else:
            terms.append(gate(self._active[self._current], value))

    def close(self) -> None:
        m = self.m
        ways_in = {state: list[Signal]() for state in self._active}
        ways_out = {state: list[Signal]() for state in self._active}
        for source, destination, flag in self._moves:
            ways_in[self._aliases.get(destination, destination)].append(flag)
            ways_out[source].append(flag)
        entering, leaving = (Cat(map(or_all, ways.values())) for ways in (ways_in, ways_out))
        states = Signal(len(self._active), init=1)
        m.d.sync += states.eq(states & ~leaving | entering)
        m.d.comb += Cat(self._active.values()).eq(states)
        for (target, value), names in self._constants.items():
            mask = sum(1 << n for n, state in enumerate(self._active) if state in names)
            self._drivers[target][1].append(gate((states & mask).any(), value))
        m.d.comb += [target.eq(or_all(values)) for target, values in self._drivers.values()]


class Steps(StateMachine):
    """States in a row: each is followed by the next that is added, unless it says otherwise."""

    def __init__(self, m: Module) -> None:
        super().__init__(m)
        self._number = 0

    @contextmanager
    def step(self) -> Iterator[str]:
        """Add a step. Yield the name of the one that follows it."""
        self._number += 1
        with self.state(f"step{self._number}"):
            yield f"step{self._number + 1}"

    def label(self, name: str) -> None:
        """Name the next step."""
        self.alias(name, f"step{self._number + 1}")

    def jump(self, label: str, when: Any = 1) -> None:
        with self.step() as following:
            with self.m.If(when):
                self.go(label)
            if not isinstance(when, int):
                with self.m.Else():
                    self.go(following)

    def act(self, *assignments: Any) -> None:
        """Add a step that only loads registers."""
        with self.step() as following:
            self.m.d.sync += assignments
            self.go(following)
