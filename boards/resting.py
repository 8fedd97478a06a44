"""Lets parts of a simulated design rest: most engines are idle in most cycles.

CXXRTL evaluates every cell in every cycle. This moves the statements that serve only one part's
registers into a function of their own. If neither its inputs nor those registers have changed, it
would compute what it did before, so it is not called. The simulation stays exact.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

_NAME = re.compile(r"\b(?:p|i|memory_p|memory_i)_\w+")
_EVAL = re.compile(r"(?s)(?<=bool p_top::eval\(performer \*performer\) \{\n).*?(?=\treturn conv)")
_COMMIT = re.compile(r"\t\tif \((\w+)\.commit\(observer\)\) changed = true;\n")
_STATEMENT = re.compile(
    r"\t(?!\t|\}|if\(tmp|CXXRTL_ASSERT).*\n(?:\t(?:\t|\}|if\(tmp|CXXRTL_AS).*\n)*"
)
_LOCAL = re.compile(r"\tvalue<\d+> (\w+);\n")


@dataclass
class _Statement:
    text: str
    part: int | None = None
    whole: bool = False
    """All that it defines is local, and defined nowhere else."""

    def __post_init__(self) -> None:
        self.names = dict.fromkeys(_NAME.findall(self.text))
        self.stores = set(re.findall(r"(\w+)\.(?:next|update)\b", self.text))
        sides = re.findall(r"(?m)^\t+((?:p|i)_.*?) = ", self.text)
        self.defines = {name for side in sides for name in _NAME.findall(side)} - self.stores


def _part_of(name: str, parts: str) -> str | None:
    path = re.sub("^(memory_)?p_", "", name).replace("_2e_", ".").replace("__", "_")
    return found[0] if (found := re.match(parts, path)) else None


def _divide(statements: list[_Statement], local: set[str], parts: str) -> dict[str, int | None]:
    """Give each statement its part, if it has just one. Return those of registers and memories."""
    state = {n for s in statements for n in s.names if n in s.stores or n.startswith("memory")}
    labels = {name: _part_of(name, parts) for name in sorted(state)}
    numbers = {label: n for n, label in enumerate(filter(None, dict.fromkeys(labels.values())))}
    owners = {name: numbers.get(label or "") for name, label in labels.items()}

    def owners_for(s: _Statement) -> set[int | None]:
        return {owners[name] for name in s.names if name in s.stores or name.startswith("memory")}

    while mixed := [s for s in statements if s.stores and len(owners_for(s)) > 1]:
        for s in mixed:
            owners |= {n: None for n in s.names if n in s.stores or n.startswith("memory")}

    definitions = Counter(name for s in statements for name in s.defines)
    users = defaultdict(set)
    for s in reversed(statements):
        candidates = owners_for(s).union(*(users[name] for name in s.defines))
        s.whole = all(name in local and definitions[name] == 1 for name in s.defines)
        if len(candidates) == 1 and s.whole:
            [s.part] = candidates
        assert not s.stores or owners_for(s) == {s.part}, "a register's update also drives a wire"
        for name in s.names.keys() - s.defines:
            users[name].add(s.part)
    return owners


def _causes(inputs: list[str], state: set[str], statements: list[_Statement]) -> list[str]:
    """Most ``inputs`` follow from the part's own ``state``. Return the fewer values to watch."""
    made_from: dict[str, set[str]] = {}
    for s in statements:
        others = s.names.keys() - s.defines
        foreign = any(name.startswith("memory") for name in others - state)
        if s.part is None and s.whole and not foreign and others & (state | made_from.keys()):
            causes = set[str]().union(*(made_from.get(name, {name}) for name in others - state))
            made_from |= dict.fromkeys(s.defines, causes)
    return sorted(set[str]().union(*(made_from.get(name, {name}) for name in inputs)))


def let_rest(code: str, parts: str) -> str:
    """Rewrite a design that settles in one pass. ``parts`` is a pattern for the start of a
    register's dotted name. Registers for which it matches the same text rest together."""
    [body] = _EVAL.findall(code)
    body = re.sub(r"(?m)^\t+//.*\n", "", body)
    local = {found[1]: found[0] for found in _LOCAL.finditer(body)}
    statements = [_Statement(text) for text in _STATEMENT.findall(_LOCAL.sub("", body))]
    owners = _divide(statements, set(local), parts)
    widths = {name: n for n, name in re.findall(r"(?:value|wire)<(\d+)> (\w+)", code)}
    wires = set(re.findall(r"wire<\d+> (\w+)", code))

    def read(name: str) -> str:
        return name + ".curr" * (name in wires)

    def commit(name: str, changed: str) -> str:
        return f"\t\t{changed} |= {name}.commit(observer);\n"

    members, calls, commits = [], [], []
    for part in sorted({s.part for s in statements if s.part is not None}):
        own = [s for s in statements if s.part == part]
        inside = {name for s in own for name in s.defines}
        state = [name for name, owner in owners.items() if owner == part]
        inputs = sorted({name for s in own for name in s.names} - inside - set(state))
        copies = {read(name): f"seen{part}_{name}" for name in inputs}
        text = "".join([*(local[name] for name in sorted(inside)), *(s.text for s in own)])
        text = re.sub(rf"{_NAME.pattern}(\.curr)?", lambda n, c=copies: c.get(n[0], n[0]), text)
        members += [
            *(f"\tvalue<{widths[name]}> seen{part}_{name};\n" for name in inputs),
            f"\tbool awake{part} = true;\n\t__attribute__((noinline)) void eval{part}() {{\n",
            f"\tconst bool posedge_p_clk = true;\n{text}\t}}\n",
        ]
        watched = _causes(inputs, set(state), statements)
        members += (f"\tvalue<{widths[name]}> was{part}_{name};\n" for name in watched)
        calls += (f"\tawake{part} |= renew(was{part}_{n}, {read(n)});\n" for n in watched)
        passing = "".join(f"\t\t{copy} = {value};\n" for value, copy in copies.items())
        calls.append(f"\tif (awake{part}) {{\n{passing}\t\teval{part}();\n\t}}\n")
        commits.append(f"\t\tif (awake{part}) {{\n\t\tbool moved = false;\n")
        commits += [
            *(commit(name, "moved") for name in state),
            f"\t\tawake{part} = moved;\n\t\t}}\n",
        ]

    shared = [*local.values(), *(s.text for s in statements if s.part is None), *calls]
    code = _EVAL.sub(lambda _: "".join(shared), code)
    code = _COMMIT.sub(lambda line: line[0] * (owners.get(line[1]) is None), code)
    code = code.replace("\t\treturn changed;\n", "".join([*commits, "\t\treturn changed;\n"]), 1)
    return code.replace(
        "\ttemplate<class ObserverT>", "".join(members) + "\ttemplate<class ObserverT>", 1
    )
