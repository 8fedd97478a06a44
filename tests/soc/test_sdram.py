"""The SDRAM controller on the chip's model, and that model on commands that break its rules."""

import random
from functools import cache

import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator
from guard_rig import Answer, Request, drive

from cryptotile.boards import sdram_chip
from cryptotile.boards.sdram_chip import Breach, Rules
from cryptotile.boards.simulation import Simulation
from cryptotile.boards.simulator import compile_design, convert
from cryptotile.soc import SdramController
from cryptotile.soc.external.sdram import ALL_BANKS, MODE, SIZE, Command, DataSheet
from cryptotile.soc.profiles import CLOCK_HZ


class Design(wiring.Component):
    requests: In(stream.Signature(Request))
    answers: Out(stream.Signature(Answer))
    breach: Out(Breach)

    def elaborate(self, platform):
        m = Module()
        m.submodules.controller = controller = SdramController(CLOCK_HZ)
        m.submodules.sdram = chip = sdram_chip.SdramChip(CLOCK_HZ)
        wiring.connect(m, controller.pins, chip.pins)
        drive(m, controller.bus, self.requests, self.answers)
        m.d.comb += self.breach.eq(chip.breach)
        return m


@cache
def library():
    return compile_design({"top.il": convert(Design()), **sdram_chip.SOURCES})


def start():
    simulation = Simulation(library())
    requests = simulation.stream("requests", is_source=True)
    return simulation, requests, simulation.stream("answers", is_source=False)


@pytest.mark.parametrize("gaps", [[0], [0, 0, 0, 1], [0, 2, 0, 3, 0, 5, 9, 400]])
def test_words_and_bytes_all_over_the_chip(gaps):
    simulation, requests, answers = start()
    dice, plain, trace = random.Random(len(gaps)), {}, []
    places = [0, *(1 << bit for bit in range(24)), SIZE // 2 - 1, *range(500, 520)]
    for _ in range(3000):
        write, lanes = dice.getrandbits(1), dice.choice([1, 2, 3, 3])
        trace.append(
            {
                "row": dice.choice(places),
                "write": write,
                "lanes": lanes,
                "data": dice.getrandbits(16),
            }
        )
    requests.restart(gaps)
    requests.send(Request.const(access).as_bits() for access in trace)
    simulation.run(250_000)
    sdram_chip.check(simulation["breach"])
    for access, answer in zip(trace, answers.receive(), strict=True):
        word, mask = plain.get(access["row"], 0), (0, 0xFF, 0xFF00, 0xFFFF)[access["lanes"]]
        if access["write"]:
            plain[access["row"]] = word & ~mask | access["data"] & mask
        else:
            assert Answer.from_bits(answer).data == word
    image = memoryview(simulation.read(sdram_chip.CELLS)).cast("H")
    assert {place: image[place] for place in plain} == plain


def test_every_row_is_refreshed_in_time_under_a_burst_that_never_ends():
    simulation, requests, answers = start()
    period = CLOCK_HZ * 64 // 1000
    simulation.run(period // 2)
    for _ in range(4):
        requests.write(bytes(Request.size // 8 * period // 4))
        simulation.run(period // 4)
        assert len(answers.read()) // (Answer.size // 8) > 0.98 * period // 4
    simulation.run(period // 2)
    sdram_chip.check(simulation["breach"])


# At 10 ns a cycle: tRCD and tRP 3, tRAS 5, tRC 9, tRFC 7, and tRRD, tWR and tMRD 2.
SHEET = DataSheet(power_up=100, t_rc=90, t_ras_max=300, t_ref=1000)
ACTIVATE, READ, WRITE = Command.ACTIVATE, Command.READ, Command.WRITE
PRECHARGE, REFRESH, SET_MODE = Command.PRECHARGE, Command.REFRESH, Command.SET_MODE
CLOSE_ALL, MODE_SET = (PRECHARGE, {"address": ALL_BANKS}), (SET_MODE, {"address": MODE})
STORE = (WRITE, {"drive": 1})
START = [10, CLOSE_ALL, 2, REFRESH, 6, REFRESH, 6, MODE_SET, 1]


def breach(script):
    """A step is a number of idle cycles, a command, or a command with other pins."""
    rules, found = Rules(10**8, SHEET), []

    async def testbench(ctx):
        ctx.set(rules.pins.clock_enable, 1)
        for step in (*script, 1):
            idle = isinstance(step, int)
            command, pins = step if isinstance(step, tuple) else (Command.NOP if idle else step, {})
            for name, level in (
                {"command": command, "bank": 0, "address": 0, "drive": 0} | pins
            ).items():
                ctx.set(getattr(rules.pins, name), level)
            for _ in range(step if idle else 1):
                await ctx.tick()
        found.append(ctx.get(rules.breach))

    simulator = Simulator(rules)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()
    return found[0]


@pytest.mark.parametrize(
    ("rule", "before", "least", "after"),
    [
        (Breach.START_UP, [], 10, [CLOSE_ALL]),
        (Breach.T_RCD, [*START, ACTIVATE], 2, [READ]),
        (Breach.T_RAS, [*START, ACTIVATE], 4, [PRECHARGE]),
        (Breach.T_RP, [*START, ACTIVATE, 9, PRECHARGE], 2, [ACTIVATE]),
        (Breach.T_RP, [*START, ACTIVATE, 9, PRECHARGE], 2, [REFRESH]),
        (Breach.T_RC, [*START, ACTIVATE, 4, PRECHARGE], 3, [ACTIVATE]),
        (Breach.T_RRD, [*START, ACTIVATE], 1, [(ACTIVATE, {"bank": 1})]),
        (Breach.T_WR, [*START, ACTIVATE, 5, STORE], 1, [PRECHARGE]),
        (Breach.T_RFC, [*START, REFRESH], 6, [ACTIVATE]),
        (Breach.T_MRD, START[:-1], 1, [ACTIVATE]),
        (Breach.DATA_BUS, [*START, ACTIVATE, 2, READ], 3, [STORE]),
    ],
)
def test_the_model_wants_each_delay_to_the_cycle(rule, before, least, after):
    assert breach([*before, least, *after]) == Breach.NONE
    assert breach([*before, least - 1, *after]) == rule


@pytest.mark.parametrize(
    ("rule", "script"),
    [
        (Breach.START_UP, [10, REFRESH]),
        (Breach.START_UP, [10, CLOSE_ALL, 2, REFRESH, 6, MODE_SET, 1, ACTIVATE]),
        (Breach.START_UP, [*START[:-2], ACTIVATE]),
        (Breach.UNMODELLED, [*START, (SET_MODE, {"address": MODE | 1})]),
        (Breach.BANK_STATE, [*START, READ]),
        (Breach.BANK_STATE, [*START, ACTIVATE, 9, ACTIVATE]),
        (Breach.BANK_STATE, [*START, (ACTIVATE, {"bank": 2}), 9, REFRESH]),
        (Breach.DATA_BUS, [*START, ACTIVATE, 2, WRITE]),
        (Breach.T_RAS_MAX, [*START, ACTIVATE, 31]),
        (Breach.T_REF, [*START, *[REFRESH, 6] * 15]),
    ],
)
def test_the_model_notes_other_breaches(rule, script):
    assert breach(script) == rule
