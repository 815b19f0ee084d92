"""The inference, on dumps of real programs that recorded their own holders."""

import json

import pytest
from dumps import BACK_OFF, CACHE, GET, dump, frame, goroutine, locking, waiter
from support import DATA

import analyzer

CAPTURES = DATA / "goroutines"
UNDECIDABLE = {"lease_regrant"}  # A decoy on the same object stands at the holder's very line.
METHOD = GET.removesuffix("Get")
TRUTHS = sorted(CAPTURES.glob("*/*/truth.json"))


@pytest.mark.parametrize("record", TRUTHS, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_the_rule_and_the_root_are_those_that_the_program_recorded(record):
    truth, case = json.loads(record.read_text()), analyzer.load(record.parent / "input")
    waits = case.lock_waits

    assert [each.rule for each in case.findings if each.is_alarm] == truth["rule"].split()
    if truth["rule"]:
        assert set(waits["holder"].drop_nulls()) <= set(truth["holders"] or ())
        is_decidable = truth["roots"] and record.parts[-3] not in UNDECIDABLE
        assert bool(waits["root"].count()) == bool(is_decidable)
        assert set(waits["root"].drop_nulls()) <= set(truth["roots"] or ())


@pytest.mark.parametrize(
    ("program", "activity"),
    [
        ("three_locks", "retry sleep"),
        ("package_lock", "rate limiter"),
        ("fan_out", "retry sleep"),
        ("busy_holder", "running"),
    ],
)
def test_what_the_root_is_doing(program, activity):
    waits = analyzer.load(CAPTURES / program / "go1.26.3/input").lock_waits
    assert set(waits["root_activity"]) == {activity}


def test_a_reader_is_blamed_for_the_writer_and_the_readers_behind_it():
    waits = analyzer.load(CAPTURES / "slow_reader/go1.13.15/input").lock_waits
    assert set(waits["wants"]) == {"drain", "read", "write"}
    assert waits.select("lock", "holder").n_unique() == 1


def test_two_locks_of_one_type_are_a_cycle_whichever_waiter_comes_first():
    (finding,) = analyzer.load(CAPTURES / "transfer_cycle/go1.19.9/input").findings
    assert (finding.rule, sorted(finding.facts["goroutines"])) == ("deadlock", [18, 19])


def holders(tmp_path, *goroutines):
    (tmp_path / "dump.txt").write_text(dump(waiter(20), waiter(21), *goroutines))
    return set(analyzer.load(tmp_path).lock_waits["holder"])


def in_back_off(number, *frames):
    return goroutine(number, "sleep", BACK_OFF, *frames)


@pytest.mark.parametrize(("line", "named"), [(41, 7), (42, 7), (43, None)])
def test_of_two_past_the_lock_call_one_with_no_room_to_unlock_holds_it(tmp_path, line, named):
    near, far = in_back_off(7, frame(GET, line, CACHE)), in_back_off(8, frame(GET, 60, CACHE))
    assert holders(tmp_path, near, far) == {named}


@pytest.mark.parametrize(
    ("rival", "named"),
    [
        ([frame(f"{METHOD}Ping", 90, "...")], 7),
        ([frame(f"{METHOD}Ping", 90, "..."), frame("example.test/app/api.serve", 9, 1)], 7),
        ([frame(f"{METHOD}Ping", 90, "0x0?")], None),
        # The caller may have locked, and an inlined closure may be of any size.
        ([frame(f"{METHOD}Ping", 90, "..."), frame("example.test/app/store.sweep", 9, 1)], None),
        ([frame(f"{METHOD}Ping", 90, "..."), frame("example.test/app/store.New.func1", 9, "...")], None),
    ],
)  # fmt: skip
def test_an_inlined_method_is_too_small_to_lock(tmp_path, rival, named):
    refreshing = in_back_off(7, frame(f"{METHOD}Refresh", 70, CACHE))
    assert holders(tmp_path, refreshing, in_back_off(8, *rival)) == {named}


def test_a_leaked_lock_is_not_blamed_on_an_inlined_method(tmp_path):
    assert holders(tmp_path, in_back_off(8, frame(f"{METHOD}Ping", 90, "..."))) == {None}


@pytest.mark.parametrize(("minutes", "named"), [(9, 7), (8, None)])
def test_a_close_that_waits_is_blamed_only_if_it_came_before_the_waiters(tmp_path, minutes, named):
    closing = goroutine(7, "chan receive", frame(f"{METHOD}Close", 70, CACHE), minutes=minutes)
    assert holders(tmp_path, closing) == {named}


@pytest.mark.parametrize(("name", "named"), [("Enqueue", 7), ("Dequeue", None)])
def test_a_wait_for_room_in_another_queue_keeps_the_lock(tmp_path, name, named):
    frames = (
        frame("sync.(*Cond).Wait", 70, file="/go/src/sync/cond.go"),
        frame(f"example.test/app/queue.(*Ring).{name}", 20, 0xC000700000),
        frame(f"{METHOD}Expire", 70, CACHE),
    )
    assert holders(tmp_path, goroutine(7, "sync.Cond.Wait", *frames, minutes=9)) == {named}


MOUNTER, CONTEXT = 0xC000300000, "{0x62d900, 0xc000400000}"


@pytest.mark.parametrize(
    ("wanted", "arguments", "named"),
    [
        ("{0xc000500000, 0x6}", (MOUNTER, CONTEXT, "{0xc000500000, 0x6}"), 7),
        ("{0xc000500000, 0x6}", (MOUNTER, CONTEXT, "{0xc000500010, 0x6}"), None),
        ("{0xc000500000, 0x6}", (MOUNTER + 0x8000, CONTEXT, "{0xc000500000, 0x6}"), None),
        ("0x3", (MOUNTER, CONTEXT, "0x3"), None),  # Every call shares the context.
    ],
)
def test_a_lock_by_key_is_held_by_who_has_the_same_key(tmp_path, wanted, arguments, named):
    method = "example.test/app/volumes.(*Mounter)."
    asking = (
        locking(0xC000600100),
        frame("example.test/app/keys.(*Hashed).LockKey", 26, 0xC000800000),
        frame(f"{method}Unmount", 69, MOUNTER, CONTEXT, wanted),
    )
    waiters = (goroutine(number, "sync.Mutex.Lock", *asking, minutes=9) for number in (20, 21))
    mounting = in_back_off(7, frame(f"{method}Mount", 65, *arguments))
    (tmp_path / "dump.txt").write_text(dump(*waiters, mounting))

    assert set(analyzer.load(tmp_path).lock_waits["holder"]) == {named}
