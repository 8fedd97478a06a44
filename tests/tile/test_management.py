"""The management unit, privilege and DMA windows, case by case."""

import probe
import pytest
from probe import COPY, FOLD, KIND
from tile_rig import MORE, RAM, BusError, Rig

from cryptotile.engines import Use
from cryptotile.tile import Privilege, Refusal
from cryptotile.tile.error_log import DEPTH
from cryptotile.tile.tile_registers import WRONG_GUESSES

USER, SUPERVISOR, SECURE_ELEMENT = Privilege
SECRET, VALUE = bytes(range(1, 33)), 0x5EA1_C0DE


@pytest.fixture
def rig():
    return Rig()


def refuses(rig, block, name, value=None):
    """Check that an access gets an error, a log entry and the interrupt."""
    acting, rig.privilege = rig.privilege, SUPERVISOR
    rig.errors()
    rig.tile["pending"] = {"refused": 1}
    rig.simulation.run(3)
    assert not rig.simulation["irq"]
    rig.privilege = acting
    with pytest.raises(BusError):
        rig.access(block.offset(name), value)
    assert rig.errors() == [(Refusal.FORBIDDEN, acting, block.offset(name))]
    assert rig.simulation["irq"]


def test_engines_are_off_after_a_reset():
    rig = Rig(engines_on=False)
    assert rig.run(COPY, b"x")[:2] == (Refusal.ENGINE_DISABLED.value, b"")
    rig.tile["disabled"] = 0xFE
    assert rig.run(COPY, b"x")[:2] == (0, b"x")


def test_a_forbidden_operation_is_refused_and_logged_and_keeps_its_context(rig):
    key, socket = rig.import_key(KIND, Use.ENCRYPT, SECRET), rig.sockets["prob"]
    resume = {"key": key, "resume": 1, "context": rig.run(FOLD, SECRET, key=key, pause=True)[2]}
    socket["forbidden"] = 1 << FOLD.code
    assert rig.run(FOLD, b"x", **resume) == (Refusal.FORBIDDEN.value, b"", 0)
    assert rig.errors() == [(Refusal.FORBIDDEN, SUPERVISOR, socket.offset("status"))]
    assert rig.simulation["irq"]
    assert rig.run(COPY, b"x")[0] == 0
    socket["forbidden"] = 0
    assert rig.run(FOLD, b"x", **resume)[:2] == (0, probe.fold(SECRET, SECRET + b"x"))


def test_sealed_settings_change_only_with_the_unseal_value_which_can_change(rig):
    for old, new in ((0, VALUE), (VALUE, 7)):
        rig.management["seal"] = new
        refuses(rig, rig.tile, "disabled", 1)
        refuses(rig, rig.management, "seal", old)
        refuses(rig, rig.management, "unseal", old)
        assert rig.tile["disabled"] == 0
        rig.management["unseal"] = new
    rig.tile["disabled"] = 1
    assert rig.tile["disabled"] == 1


def test_guessing_leads_to_a_lock_out_that_a_user_cannot_cause(rig):
    rig.management["seal"] = VALUE
    rig.privilege = USER
    for guess in (*range(10), VALUE):
        refuses(rig, rig.management, "unseal", guess)
    rig.privilege = SUPERVISOR
    for guess in range(WRONG_GUESSES):
        rig.management["unseal"] = rig.management["seal"] = VALUE
        refuses(rig, rig.management, "unseal", guess)
    refuses(rig, rig.management, "unseal", VALUE)
    assert rig.management["status", "locked_out"]
    rig.reset()
    assert rig.management["status", "unsealed"]


@pytest.mark.parametrize("pin", [False, True])
@pytest.mark.parametrize("setting", [0, 1])
def test_debug_is_set_once_and_never_beyond_its_pin(pin, setting):
    rig = Rig(debug=pin)
    rig.management["debug"] = setting
    refuses(rig, rig.management, "debug", 1 - setting)
    assert rig.tile["contents", "debug"] == (pin and setting)


def test_the_log_keeps_the_oldest_and_says_that_it_lost_some(rig):
    offsets = range(0x700, 0x700 + 4 * (DEPTH + 3), 4)
    for offset in offsets:
        with pytest.raises(BusError):
            rig.access(offset)
    rig.simulation.run(3)
    assert rig.management["error", "lost"]
    assert rig.errors() == [(Refusal.BUS_ERROR, SUPERVISOR, n) for n in offsets[1:DEPTH]]


def test_only_its_holder_reaches_a_job(rig):
    socket = rig.sockets["prob"]
    socket["start"] = {"operation": COPY.code, "direct": 1}
    socket["data_in", 0] = socket["data_in", 1] = VALUE
    socket["push"] = {"count": 8}
    rig.simulation.run(20)
    assert socket["data_out", 1] == VALUE
    refuses(rig, socket, "holder", USER.value)  # Not while the job runs.
    for rig.privilege in (USER, SECURE_ELEMENT):
        for name, value in (("data_out", None), ("push", 0), ("pop", 1), ("abort", 1)):
            refuses(rig, socket, name, value)
    socket["holder"], socket["abort"] = SECURE_ELEMENT.value, 1
    assert rig.wait(COPY) == Refusal.ABORTED.value
    rig.privilege = SUPERVISOR
    assert (socket["status", "busy"], socket["status", "code"]) == (1, 0)
    refuses(rig, socket, "holder", SUPERVISOR.value)


def test_a_sealed_key_works_and_stays_until_a_reset(rig):
    key = rig.tile["seal_key"] = rig.import_key(KIND, Use.ENCRYPT, SECRET)
    assert rig.settle() == 0
    rig.become(SECURE_ELEMENT)
    assert rig.erase(key) == Refusal.SEALED.value
    rig.tile["erase_slot"] = key % 32
    assert rig.settle() == Refusal.SEALED.value
    assert rig.errors() == 2 * [(Refusal.SEALED, SECURE_ELEMENT, rig.tile.offset("vault"))]
    assert rig.run(FOLD, b"x", key=key)[:2] == (0, probe.fold(SECRET, b"x"))
    rig.reset()
    assert rig.tile["live"] == rig.tile["sealed"] == 0


@pytest.mark.parametrize("by_pin", [False, True])
@pytest.mark.parametrize("level", [1, 2], ids=["partial", "full"])
@pytest.mark.parametrize("erases", [None, 0b0000, 0b0110, 0b1001])
def test_a_panic_stops_all_work_and_erases_as_set(rig, by_pin, level, erases):
    if erases is not None:
        rig.management["panic_erases"] = erases
    loose, sealed = (rig.import_key(KIND, Use.ENCRYPT, SECRET) for _ in range(2))
    rig.tile["seal_key"] = sealed
    assert rig.settle() == rig.run(FOLD, SECRET, key=sealed, pause=True)[0] == 0
    assert rig.begin_key(KIND, Use.ENCRYPT, 8) == 0
    rig.sockets["prob"]["start"] = {"operation": COPY.code, "direct": 1}
    if by_pin:
        rig.simulation["panic"] = level
        rig.simulation.run()
        rig.simulation["panic"] = 0
    else:
        rig.management["panic"] = level
    panic = Refusal.PANIC.value
    assert rig.wait(COPY) == rig.settle() == panic
    assert rig.run(COPY, b"x")[0] == rig.begin_key(KIND, Use.ENCRYPT, 8) == panic
    assert (Refusal.PANIC, USER, rig.management.offset("panic")) in rig.errors()
    erased = (0b1101 if erases is None else erases) >> 2 * (level - 1)
    kept = [key for bit, key in enumerate((loose, sealed)) if not erased >> bit & 1]
    assert rig.tile["live"] == sum(1 << key % 32 for key in kept)
    rig.management["recover"] = 1
    assert rig.run(COPY, b"x")[0] == (0 if level == 1 else panic)


@pytest.mark.parametrize("stray", [None, "list", "source", "destination", "read-only"])
def test_dma_stays_in_the_windows_of_whoever_started_it(rig, stray):
    """The user has the second and third pages of RAM."""
    rig.management["window_end", 1] = RAM + 0x2FF
    rig.management["window_start", 1] = RAM + 0x100 | (1 if stray == "read-only" else 3)
    rig.place(b"s" * 0xF8)
    lists = {"list": RAM + 0xF8}.get(stray, RAM + 0x100), RAM + 0x110
    source = RAM + (0xF0 if stray == "source" else 0x200)
    destination = RAM + (0x2F8 if stray == "destination" else 0x2F0)
    rig.list_of([(source, MORE), (source, 16), (0, 0), (destination, 16)])
    rig.place(b"u" * 0x100)
    before = rig.memory
    rig.become(USER)
    rig.launch(COPY, *lists)
    if not stray:
        assert (rig.wait(COPY), rig.memory[0x2F0:0x300]) == (0, b"u" * 16)
        return
    assert rig.wait(COPY) == Refusal.OUTSIDE_WINDOW.value
    assert rig.errors() == [(Refusal.OUTSIDE_WINDOW, USER, rig.sockets["prob"].offset("status"))]
    assert (rig.memory[:0x2F8], rig.memory[0x300:]) == (before[:0x2F8], before[0x300:])
    rig.become(SUPERVISOR)
    rig.launch(COPY, *lists)
    assert rig.wait(COPY) == 0
