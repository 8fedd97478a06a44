"""Our placer and router. nextpnr is the judge: it checks each site and wire, and times them."""

import json
import random
import re
from contextlib import redirect_stdout
from io import StringIO
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth import Cat, Instance, Module, Signal
from amaranth.lib.memory import Memory

from cryptotile.boards import ecp5, tools
from cryptotile.boards.placer import place
from cryptotile.boards.router import route
from cryptotile.boards.router.graph import ANYONE, Graph
from cryptotile.boards.router.negotiation import Crowded, Demands, negotiate
from cryptotile.boards.router.trees import WIRE
from cryptotile.boards.simulator import convert

PART = ["--25k", "--package", "CABGA381", "--freq", "50", "--out-of-context"]
WIDTH, CARRY_NS = 320, 0.071 / 2


def design():
    """One of each kind of body, many kinds of flip-flop, and an enable that needs buffers."""
    m, chance = Module(), random.Random(0)
    feed, controls, out = Signal(), Signal(12), Signal(4)
    line, total, product = Signal(WIDTH), Signal(WIDTH), Signal(36)
    m.d.sync += controls.eq(Cat(feed, controls))
    with m.If(controls[0]):
        m.d.sync += [line.eq(Cat(feed, line)), total.eq(total + line)]
    m.d.sync += product.eq(line[:18] * line[18:36])
    mixed = [Signal() for _ in range(100)]
    for bit in mixed:
        enable, reset = (controls[n] for n in chance.sample(range(1, 12), 2))
        with m.If(reset):
            m.d.sync += bit.eq(0)
        with m.Elif(enable):
            m.d.sync += bit.eq(chance.choice(mixed) ^ total[chance.randrange(WIDTH)])
    after_reset = Signal(init=1)  # Its input is a constant, from the LUT beside it.
    m.submodules += Instance(
        "TRELLIS_FF", i_CLK=feed, i_DI=0, i_LSR=controls[1], o_Q=after_reset, p_REGSET="SET"
    )
    words = []
    for depth in (16, 1024):
        m.submodules[f"rows{depth}"] = memory = Memory(shape=8, depth=depth, init=[])
        writer, reader = memory.write_port(), memory.read_port()
        m.d.comb += [Cat(writer.addr, writer.data, writer.en).eq(line), reader.addr.eq(total)]
        words.append(reader.data)
    m.d.sync += out.eq(Cat(total[-1], product.xor(), Cat(mixed).xor(), Cat(words).xor()))
    return convert(m, ports=[feed, out, after_reset])


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The module as it is ``packed``, as ``ours`` and as nextpnr has ``finished`` it."""
    folder = tmp_path_factory.mktemp("placer")
    netlist, _ = ecp5.synthesise("sample", {"top.il": design()})
    (folder / "top.json").write_bytes(netlist.read_bytes())

    def nextpnr(*options):
        tools.run("nextpnr-ecp5", *PART, *options, cwd=folder)

    nextpnr("--json", "top.json", "--pack-only", "--write", "packed.json")
    packed, after = (json.loads((folder / "packed.json").read_text()) for _ in range(2))
    place(after["modules"]["top"])
    with redirect_stdout(StringIO()) as log:
        route(after["modules"]["top"])
    (folder / "ours.json").write_text(json.dumps(after))
    nextpnr("--json", "ours.json", "--report", "report.json", "--write", "done.json")
    done, report = (json.loads((folder / f"{n}.json").read_text()) for n in ("done", "report"))
    packed, ours, finished = (each["modules"]["top"] for each in (packed, after, done))
    return SimpleNamespace(
        packed=packed, ours=ours, finished=finished, report=report, log=log.getvalue()
    )


def logic(cells):
    """Return each cell's settings and what drives its inputs, looking through buffers."""
    drivers = {
        bits[0]: (name, port)
        for name, cell in cells.items()
        for port, bits in cell["connections"].items()
        if bits and cell["port_directions"][port] == "output"
    }

    def source(bit):
        name, port = drivers.get(bit, ("", ""))
        if not name.startswith("$buffer"):
            return name, port
        assert cells[name]["parameters"]["INITVAL"] == f"{0xFF00:b}"
        return source(cells[name]["connections"]["D"][0])

    return {
        name: (
            {key: value.strip() for key, value in cell["parameters"].items()},
            {
                port: source(bits[0])
                for port, bits in cell["connections"].items()
                if set(bits) & drivers.keys()
                and cell["port_directions"][port] == "input"
                and port != "F1"
            },
        )
        for name, cell in cells.items()
        if not name.startswith("$buffer")
    }


def test_the_routed_design_is_the_packed_one_with_buffers(sample):
    packed, routed = sample.packed["cells"], sample.finished["cells"]
    types = {(cell["type"], cell["parameters"].get("MODE")) for cell in routed.values()}
    assert {("DP16KD", None), ("MULT18X18D", None), ("TRELLIS_COMB", "DPRAM")} <= types
    assert any(name.startswith("$buffer") for name in routed)
    assert logic(routed) == logic(packed)


def test_a_carry_slice_is_timed_once(sample):
    path = max((each["path"] for each in sample.report["critical_paths"]), key=len)
    carries = [step["delay"] for step in path if step["from"]["port"] == "FCI"][:-1]
    assert len(carries) > WIDTH / 2
    assert sum(carries) == pytest.approx(len(carries) * CARRY_NS, rel=0.05)


def test_a_shift_register_lies_in_a_line(sample):
    routed = sample.finished["cells"]
    tile = {
        name: complex(*map(int, re.findall(r"\d+", cell["attributes"]["NEXTPNR_BEL"])[:2]))
        for name, cell in routed.items()
    }
    hops = [
        abs(tile[name] - tile[inputs["M"][0]])
        for name, (_, inputs) in logic(routed).items()
        if inputs.get("M", ("", ""))[1] == "Q"
    ]
    assert len(hops) > WIDTH - 20
    assert sum(hops) / len(hops) < 2


def switches(module):
    return {
        switch
        for net in module["netnames"].values()
        for switch in net["attributes"].get("ROUTING", "").split(";")[1::3]
        if switch
    }


def test_nextpnr_keeps_our_wires_and_adds_none_between_tiles(sample):
    ours, finished = switches(sample.ours), switches(sample.finished)
    assert len(ours) > 5000
    assert ours <= finished
    assert [switch for switch in finished - ours if re.search("[HV]0[1-6]", switch)] == []


def test_inputs_are_swapped_only_where_the_cell_allows(sample):
    """nextpnr takes a netlist's switches on trust."""
    modes = {
        cell["attributes"]["NEXTPNR_BEL"]: cell["parameters"].get("MODE", "LOGIC")
        for cell in sample.finished["cells"].values()
    }
    seen = {}
    for switch in switches(sample.ours):
        if found := re.fullmatch(r"(.*)/0_0_([A-D])\d->0_0_([A-D])(\d)_SLICE", switch):
            tile, physical, logical, slot = found.groups()
            mode = modes[f"{tile}/SLICE{'ABCD'[int(slot) // 2]}.K{int(slot) % 2}"]
            seen.setdefault(mode, set()).add("".join(sorted({physical, logical})))
    assert seen["LOGIC"] >= {"AC", "BD"}
    assert "AB" in seen["CCU2"]
    assert seen["CCU2"] <= {*"ABCD", "AB", "CD"}
    assert seen["DPRAM"] | seen["RAMW_BLOCK"] == {*"ABCD"}


def test_the_router_times_paths_as_nextpnr_does(sample):
    ours = min(map(float, re.findall(r": 0 wires shared, longest path (\S+)", sample.log)))
    assert ours == pytest.approx(1000 / sample.report["fmax"]["clk"]["achieved"], rel=0.02)


def contest(ways, lengths):
    """Route wire 0 to 2 and 1 to 3, through wires from 4 on that have these delays."""
    middles, wires = range(4, 4 + len(ways)), 4 + len(ways)
    into = [[], [], *[[(wire, 0) for wire in middles]] * 2, *([(0, ns), (1, ns)] for ns in ways)]
    source, delay = zip(*(switch for switches in into for switch in switches), strict=True)
    graph = Graph(
        firsts=np.cumsum([0, *map(len, into)], dtype=np.int32),
        source=np.array(source, np.int32),
        delay=np.float32([(ns, 0) for ns in delay]),
        pattern=np.zeros(len(source), np.int32),
        head=np.zeros((wires, 2), np.int16),
        middle=np.zeros((wires, 2), np.int16),
        owner=np.array([0, 1, *[ANYONE] * (wires - 2)], np.int32),
        worth=np.full(wires, 0.25, np.float32),
    )
    demands = Demands(np.array([0, 1]), np.array([0, 1, 2]), np.array([2, 3]))
    trees = negotiate(graph, demands, lambda delays: delays + lengths, np.zeros(2))
    return [tree[1, WIRE] - 4 for tree in trees]


def test_the_longer_path_wins_the_quicker_wire():
    assert contest([1, 3], [10, 4]) == [0, 1]
    assert contest([1, 3], [4, 10]) == [1, 0]


def test_too_few_wires_are_reported():
    with pytest.raises(Crowded, match="wires run out around the tile X0/Y0"):
        contest([1], [10, 4])
