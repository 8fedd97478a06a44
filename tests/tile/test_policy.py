"""Random traffic at every privilege, legal and not, against a model of the tile's policy."""

import random
from dataclasses import dataclass

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from probe import FOLD, KIND, fold
from tile_rig import RAM, RAM_SIZE, BusError, Rig

from cryptotile.engines import Use
from cryptotile.tile import Privilege, Refusal

USER, SUPERVISOR, SECURE_ELEMENT = Privilege
# The policy, written out again from the manual.
SUPERVISORS = {"pending", "enabled", "unseal", "panic", "error"}
ONCE = {"debug", "panic_erases"}
SETTINGS = ONCE | {"policy", "disabled", "clock", "forbidden", "seal", "recover"}
SETTINGS |= {"window_start", "window_end"}
OPEN = {"contents", "live", "vault", "noise", "insecure_random", "sealed", "status", "holder"}
OPEN |= {"operations", "engine", "own_clock"}
KEY_SLOTS = 4

privileges = st.sampled_from([USER, SUPERVISOR, SUPERVISOR, SECURE_ELEMENT])
words = st.integers(0, 3) | st.sampled_from([2**32 - 1, RAM | 3]) | st.integers(0, 2**32 - 1)


@dataclass
class Key:
    secret: bytes
    uses: Use
    owner: int
    sealed: bool = False


class Traffic(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.rig = rig = Rig()
        self.noise, self.socket = random.Random(0), rig.sockets["prob"]
        self.map = {
            base + placed.offset + 4 * n: (base, placed.name, placed.register.access)
            for base, block in rig.design.blocks.items()
            for placed in block
            for n in range(len(placed.register.words))
        }
        self.holders = dict.fromkeys(rig.design.blocks, SUPERVISOR.value)
        self.set = {
            rig.management.offset("window_start"): 7,
            rig.management.offset("window_end"): ~0,
        }
        self.spent, self.erases = set(), 0b1101
        self.unseal_value, self.guesses, self.panic = None, 0, 0
        self.keys, self.stale, self.secrets, self.log = {}, [0], set(), []

    def setting(self, block, name, word=0):
        return self.set.get(block.offset(name, word), 0)

    def refusal(self, offset, value, select):
        base, name, access = self.map.get(offset, (0, "", ""))
        if "rw"[value is not None] not in access or (value is not None and select != 15):
            return Refusal.BUS_ERROR
        who, holder = self.rig.privilege.value, self.holders[base]
        if name in SETTINGS:
            unsealed = who and self.unseal_value is None and name not in self.spent
            allowed = value is None or unsealed
        elif name == "holder" and value is not None:
            allowed = who >= max(holder, value % 4)
        elif name == "unseal" and who and self.unseal_value is not None:
            allowed = value == self.unseal_value and self.guesses < 4
            self.guesses += not allowed
        elif name in SUPERVISORS | OPEN:
            allowed = who or name in OPEN
        else:  # No import is ever left open.
            allowed = who == holder and name != "key_data" and (who or name != "seal_key")
        return None if allowed else Refusal.FORBIDDEN

    def access(self, offset, value=None, select=15):
        """Check the tile's answer, and bring the model up to date."""
        expected = self.refusal(offset, value, select)
        try:
            answer = self.rig.access(offset, value, select)
        except BusError:
            assert expected
            return self.expect(expected, offset)
        assert not expected
        assert answer.to_bytes(4, "little") not in self.secrets
        if value is not None:
            self.follow(offset, value)

    def expect(self, code, offset, privilege=None):
        if code:
            self.log.append((code, privilege or self.rig.privilege, offset))
        return code.value if code else 0

    def follow(self, offset, value):
        (base, name, _), rig = self.map[offset], self.rig
        if name in SETTINGS:
            self.set[offset] = value
            self.spent |= {name} & ONCE
        match name:
            case "holder":
                self.holders[base] = value % 4
            case "seal" | "unseal":
                self.unseal_value = value if name == "seal" else None
            case "panic_erases":
                self.erases = value
            case "recover":
                self.panic &= 2
            case "panic":
                if value % 4 & ~self.panic:
                    self.expect(Refusal.PANIC, offset, USER)
                self.panic |= value % 4
            case "erase" | "seal_key":
                self.command(name, value)
            case "erase_slot":
                self.command("erase", next((h for h in self.keys if h % 32 == value % 32), 0))
            case "key_begin" | "key_end":
                rig.settle()
                rig.tile["key_end"] = 0
                rig.settle()
                rig.errors()
            case "start":  # Whatever its other registers hold.
                [socket] = (s for s in rig.sockets.values() if s.offset("start") == offset)
                rig.simulation.run(300)
                socket["abort"] = 1
                rig.await_idle(socket, "status", "busy")
                assert not socket["made"]
                rig.errors()
        erased = (self.panic & 1) * self.erases | (self.panic >> 1) * self.erases >> 2
        for handle in [h for h, key in self.keys.items() if erased >> key.sealed & 1]:
            del self.keys[handle]

    def key_refusal(self, handle):
        if handle not in self.keys:
            return Refusal.EMPTY_SLOT
        return Refusal.NOT_OWNER if self.rig.privilege.value < self.keys[handle].owner else None

    def command(self, name, handle):
        code = self.key_refusal(handle)
        if not code and name == "seal_key":
            self.keys[handle].sealed = True
        elif not code and self.keys[handle].sealed:
            code = Refusal.SEALED
        elif not code:
            del self.keys[handle]
        assert self.rig.settle() == self.expect(code, self.rig.tile.offset("vault"))

    @rule(who=privileges, data=st.data(), value=st.none() | words, select=st.integers(0, 60))
    def touch_anything(self, who, data, value, select):
        self.rig.privilege = who
        offset = data.draw(
            st.sampled_from(list(self.map)) | st.integers(0, 511).map(lambda n: 4 * n)
        )
        self.access(offset, value, min(select, 15))

    @rule(
        who=privileges,
        name=st.sampled_from(["seal", "unseal", "unseal", "recover", "debug", "panic_erases"]),
        value=st.integers(0, 2) | st.integers(0, 15),
    )
    def manage(self, who, name, value):
        self.rig.privilege = who
        self.access(self.rig.management.offset(name), value)

    @precondition(lambda self: len(self.keys) > 1)
    @rule(who=privileges, level=st.sampled_from([1, 1, 1, 2]))
    def raise_panic(self, who, level):
        self.rig.privilege = who
        self.access(self.rig.management.offset("panic"), level)

    @rule(who=privileges, what=st.integers(0, 4), value=st.integers(0, 3))
    def change_a_setting_of_the_probe(self, who, what, value):
        rig, rig.privilege = self.rig, who
        self.access(
            *[
                (rig.tile.offset("holder"), value),
                (self.socket.offset("holder"), value),
                (rig.tile.offset("disabled"), value),
                (self.socket.offset("forbidden"), value),
                (rig.management.offset("window_start"), value << 2 | 3),
            ][what]
        )

    @rule(uses=st.sampled_from([Use.ENCRYPT, Use.ENCRYPT, Use.DECRYPT]))
    def import_a_key(self, uses):
        rig, secret = self.rig, self.noise.randbytes(32)
        rig.privilege = Privilege(self.holders[0])
        if self.panic or len(self.keys) == KEY_SLOTS:
            code = Refusal.PANIC if self.panic else Refusal.VAULT_FULL
            assert rig.begin_key(KIND, uses, 32) == self.expect(code, rig.tile.offset("vault"))
            return
        self.secrets |= {secret[n : n + 4] for n in range(0, 32, 4)}
        self.stale.append(rig.import_key(KIND, uses, secret))
        self.keys[self.stale[-1]] = Key(secret, uses, rig.privilege.value)

    @rule(who=privileges, name=st.sampled_from(["erase", "seal_key"]), data=st.data())
    def name_a_key(self, who, name, data):
        self.rig.privilege = who
        self.access(self.rig.tile.offset(name), data.draw(st.sampled_from(self.stale[::-1])))

    def dma_may_use_ram(self):
        """Return None where the windows cover only part of it."""
        verdicts, block = set(), self.rig.management
        for page in (RAM >> 8, RAM + RAM_SIZE - 1 >> 8):
            rights = 0
            for n in range(2):
                start, end = (
                    self.setting(block, f"window_{x}", n) % 2**32 for x in ("start", "end")
                )
                inside = (
                    start >> 8 <= page <= end >> 8 and self.rig.privilege.value >= start >> 2 & 3
                )
                rights |= inside * start % 4
            verdicts.add(rights)
        return {frozenset([3]): True, frozenset([0]): False}.get(frozenset(verdicts))

    @rule(data=st.data(), text=st.binary(min_size=1, max_size=20))
    def run_a_job(self, data, text):
        rig, handle = self.rig, data.draw(st.sampled_from(self.stale[::-1]))
        rig.privilege = Privilege(self.holders[self.socket.offset("operations")])
        reaches_ram = self.dma_may_use_ram()
        if reaches_ram is None:
            return
        code = (
            (self.panic and Refusal.PANIC)
            or (self.setting(rig.tile, "disabled") & 1 and Refusal.ENGINE_DISABLED)
            or (self.setting(self.socket, "forbidden") >> FOLD.code & 1 and Refusal.FORBIDDEN)
            or self.key_refusal(handle)
            or (self.keys[handle].uses != Use.ENCRYPT and Refusal.USE_DENIED)
            or (not reaches_ram and Refusal.OUTSIDE_WINDOW)
        )
        output = b"" if code else fold(self.keys[handle].secret, text)
        expected = self.expect(code, self.socket.offset("status")), output, 0
        assert rig.run(FOLD, text, key=handle) == expected

    @invariant()
    def the_tile_agrees(self):
        rig = self.rig
        assert rig.errors() == self.log
        self.log.clear()
        for register, wanted in (("live", lambda key: True), ("sealed", lambda key: key.sealed)):
            slots = (handle % 32 for handle, key in self.keys.items() if wanted(key))
            assert rig.tile[register] == sum(1 << slot for slot in slots)
        memory = rig.memory
        assert not any(word in memory for word in self.secrets)


TestTraffic = Traffic.TestCase
TestTraffic.settings = settings(
    max_examples=60, stateful_step_count=60, suppress_health_check=list(HealthCheck)
)
