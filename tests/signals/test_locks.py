"""Holder inference, on captured dumps whose holders are known, and synthetic ones."""

import json

import pytest
from dumps import (
    BACK_OFF,
    CACHE,
    CAPTURES,
    GET,
    OTHER,
    READ,
    dump,
    frame,
    goroutine,
    locking,
    waiter,
)

import analyzer

UNDECIDABLE = {
    "lease_regrant",  # A decoy on the same object stands at the holder's very line.
    "caller_owned_lock",  # Nothing shows which object the lock belongs to.
}
OTHER_ALARMS = {"rotate_relock": "lock-contention", "result_unread": ""}  # Their rule is a lead.
METHOD = GET.removesuffix("Get")
TRUTHS = sorted(CAPTURES.glob("*/*/truth.json"))


@pytest.mark.parametrize("record", TRUTHS, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_the_rule_and_the_root_are_those_that_the_program_recorded(record):
    truth, case = json.loads(record.read_text()), analyzer.load(record.parent / "input")
    waits = case.lock_waits

    rule = OTHER_ALARMS.get(record.parts[-3], truth["rule"])
    assert [each.rule for each in case.findings if each.is_alarm] == rule.split()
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
    ("other", "named"),
    [
        ([frame(f"{METHOD}Ping", 90, "...")], 7),
        ([frame(f"{METHOD}Ping", 90, "..."), frame("example.test/app/api.serve", 9, 1)], 7),
        ([frame(f"{METHOD}Ping", 90, "0x0?")], None),
        # The caller may have locked, and an inlined closure may be of any size.
        ([frame(f"{METHOD}Ping", 90, "..."), frame("example.test/app/store.sweep", 9, 1)], None),
        ([frame(f"{METHOD}Ping", 90, "..."), frame("example.test/app/store.New.func1", 9, "...")], None),
    ],
)  # fmt: skip
def test_an_inlined_method_is_too_small_to_lock(tmp_path, other, named):
    refreshing = in_back_off(7, frame(f"{METHOD}Refresh", 70, CACHE))
    assert holders(tmp_path, refreshing, in_back_off(8, *other)) == {named}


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


def first_wait(tmp_path, *goroutines, uptime=30):
    (tmp_path / "dump.txt").write_text(dump(*goroutines, uptime=uptime))
    return analyzer.load(tmp_path).lock_waits.row(0, named=True)


@pytest.mark.parametrize(("minutes", "named"), [(9, 7), (0, None)])
def test_a_call_that_began_after_the_waiters_is_only_a_candidate(tmp_path, minutes, named):
    reading = goroutine(7, "IO wait", READ, frame(f"{METHOD}Ping", 70, CACHE), minutes=minutes)
    wait = first_wait(tmp_path, waiter(20), reading)
    assert (wait["holder"], wait["candidates"]) == (named, [] if named else [7])


def waiting_outside_receiver(number, address):
    asking = frame(GET, 40, CACHE)
    return goroutine(number, "sync.Mutex.Lock", locking(address), asking, minutes=9)


@pytest.mark.parametrize(
    ("state", "calls", "minutes", "named"),
    [("chan send", [], 9, None), ("IO wait", [READ], 9, 7), ("IO wait", [READ], 3, None)],
)
def test_a_lock_outside_the_object_is_not_blamed_on_its_methods_alone(
    tmp_path, state, calls, minutes, named
):
    busy = goroutine(7, state, *calls, frame(f"{METHOD}Flush", 70, CACHE), minutes=minutes)
    wait = first_wait(tmp_path, waiting_outside_receiver(20, OTHER), busy)
    assert (wait["holder"], wait["candidates"]) == (named, [] if named else [7])


@pytest.mark.parametrize(("offset", "named"), [(0, 7), (0x28, 7), (0x1000, None), (-8, None)])
def test_a_lock_whose_address_lies_in_another_receiver(tmp_path, offset, named):
    method = frame("example.test/app/index.(*Index).Rebuild", 70, OTHER, file="/src/index.go")
    busy = goroutine(7, "IO wait", READ, method, minutes=9)
    assert (
        first_wait(tmp_path, waiting_outside_receiver(20, OTHER + offset), busy)["holder"] == named
    )


SERVER = 0xC000500000


def in_server(number, state, *calls, minutes, method):
    outer = frame(f"example.test/app/api.(*Server).{method}", 30, SERVER, file="/src/api.go")
    return goroutine(number, state, *calls, outer, minutes=minutes)


@pytest.mark.parametrize(
    ("state", "minutes", "uptime", "named", "candidates"),
    [
        ("IO wait", 41, 300, 7, []),
        ("IO wait", 41, 41, None, [7]),  # Everything that started with the process has that age.
        ("chan receive", 41, 300, None, [7]),  # It may be waiting for one of the waiters.
        ("IO wait", 30, 300, None, []),
        ("IO wait", 90, 300, None, []),
    ],
)
def test_who_shares_an_object_and_is_blocked_just_longer(
    tmp_path, state, minutes, uptime, named, candidates
):
    asking = (locking(CACHE), frame(GET, 40, CACHE))
    waiters = [
        in_server(number, "sync.Mutex.Lock", *asking, minutes=waited, method="List")
        for number, waited in ((20, 40), (21, 5))
    ]
    calls = [READ] if state == "IO wait" else []
    other = in_server(7, state, *calls, minutes=minutes, method="Launch")
    wait = first_wait(tmp_path, *waiters, other, uptime=uptime)
    assert (wait["holder"], wait["candidates"]) == (named, candidates)


@pytest.mark.parametrize(("second", "is_cycle"), [((OTHER, CACHE), True), ((OTHER, SERVER), False)])
def test_swapped_arguments_without_a_lock_address_or_a_receiver(tmp_path, second, is_cycle):
    def comparing(number, *objects):
        reading = frame("sync.(*RWMutex).RLock", 71, "...", file="/go/src/sync/rwmutex.go")
        call = frame("example.test/app/store.Compare", 21, *(f"{each:#x}?" for each in objects))
        return goroutine(number, "sync.RWMutex.RLock", reading, call, minutes=9)

    assert (
        first_wait(tmp_path, comparing(7, CACHE, OTHER), comparing(8, *second))["cycle"] is is_cycle
    )


def test_a_goroutine_that_can_still_run_does_not_hold_a_leaked_lock(tmp_path):
    leaked = waiter(20, minutes=0).replace("Lock]", "Lock (leaked)]")
    assert first_wait(tmp_path, leaked, in_back_off(7, frame(GET, 44, CACHE)))["holder"] is None


@pytest.mark.parametrize(
    ("line", "between", "minutes", "named"),
    [
        (44, "", 9, None),
        (42, "", 9, 7),  # It has had no room to unlock.
        (44, frame("example.test/app/cloud.List", 12), 9, 7),  # The pause is part of a call.
        (44, "", 0, 7),  # The other call began after the waiters.
    ],
)
def test_a_back_off_may_follow_an_unlock_if_another_method_is_as_old_as_the_waiters(
    tmp_path, line, between, minutes, named
):
    flushing = goroutine(8, "IO wait", READ, frame(f"{METHOD}Flush", 90, CACHE), minutes=minutes)
    assert holders(tmp_path, in_back_off(7, between, frame(GET, line, CACHE)), flushing) == {named}


@pytest.mark.parametrize(
    ("state", "minutes", "named"), [("IO wait", 9, 7), ("IO wait", 0, None), ("select", 9, None)]
)
def test_the_lock_has_an_address_but_no_receiver_is_printed(tmp_path, state, minutes, named):
    asking = goroutine(20, "sync.Mutex.Lock", locking(CACHE), frame(GET, 40, "0x0?"), minutes=9)
    calls = [READ] * (state == "IO wait")
    other = goroutine(7, state, *calls, frame(f"{METHOD}Refresh", 70, "0x0?"), minutes=minutes)
    assert first_wait(tmp_path, asking, other)["holder"] == named


@pytest.mark.parametrize(
    ("caller", "named"), [("net/http.(*Client).do", 7), ("net.(*conn).Read", None)]
)
def test_a_method_that_makes_an_http_request_is_no_read_loop(tmp_path, caller, named):
    call = frame(caller, 700, file="/go/src/net/net.go")
    reloading = goroutine(7, "IO wait", READ, call, frame(f"{METHOD}reload", 70, CACHE), minutes=9)
    assert first_wait(tmp_path, waiter(20), reloading, uptime=9)["holder"] == named
