import pytest
from dumps import (
    CACHE,
    CAPTURES,
    GET,
    OTHER,
    READ,
    captured,
    dump,
    frame,
    goroutine,
    locking,
    named,
    waiter,
)
from support import SAMPLES, alarms, check, found, klog, load

import analyzer

RULE = "deadlock"
ADD = "example.test/app/store.(*Index).Add"


def blocked(number, address, *frames):
    return goroutine(number, "sync.Mutex.Lock", locking(address), *frames, minutes=6)


CACHE_FIRST = blocked(7, OTHER, frame(ADD, 10, OTHER), frame(GET, 44, CACHE))
INDEX_FIRST = blocked(8, CACHE, frame(GET, 40, CACHE), frame(ADD, 14, OTHER))
CYCLE = dump(CACHE_FIRST, INDEX_FIRST, waiter(20, 5))


def test_hit_names_the_cycle_and_not_its_victims(tmp_path):
    case = load(tmp_path, {"dump": CYCLE})
    (finding,) = case.findings
    assert (finding.rule, finding.confidence) == (RULE, "probable")
    assert finding.facts["goroutines"] == [7, 8]
    assert case.lock_waits["cycle"].to_list() == [True] * 3


def test_hit_in_two_dumps_is_confirmed(tmp_path):
    (finding,) = alarms(load(tmp_path, {named(0): CYCLE, named(120): CYCLE}), RULE)
    assert finding.confidence == "confirmed"


def test_hit_on_a_goroutine_that_waits_for_itself(tmp_path):
    again = blocked(7, CACHE, frame(GET, 40, CACHE), frame("main.notify", 9), frame(GET, 44, CACHE))
    (finding,) = alarms(load(tmp_path, {"dump": dump(again)}), RULE)
    assert finding.title == "Goroutine 7 waits for a lock that it holds itself"


def test_near_miss_a_chain_that_ends_in_a_call(tmp_path):
    reading = goroutine(8, "IO wait", READ, frame(ADD, 14, OTHER), minutes=6)
    case = load(tmp_path, {"dump": dump(CACHE_FIRST, reading, waiter(20), waiter(21))})
    assert not found(case, RULE)
    facts = alarms(case, "lock-contention")[0].facts
    assert (facts["holder"], facts["root"]) == (7, 8)


def test_a_lone_waiter_inside_another_method_is_a_lead_beside_the_wait():
    case = analyzer.load(captured("rotate_relock"))
    assert [(each.rule, each.confidence) for each in case.findings] == [
        ("lock-contention", "probable"),
        (RULE, "possible"),
    ]
    assert "already holds this one at main.go:21, in write" in case.findings[1].why
    assert case.findings[1].facts["holder"] is None


def test_near_miss_several_waiters_that_come_from_another_method(tmp_path):
    calls = (frame(GET.replace("Get", "lookup"), 60, CACHE), frame(GET, 38, CACHE))
    case = load(tmp_path, {"dump": dump(blocked(7, CACHE, *calls), blocked(8, CACHE, *calls))})
    assert not found(case, RULE)


@pytest.mark.parametrize(
    ("program", "title"),
    [
        ("swapped_merge", "wait for each other's locks"),
        ("parent_field_cycle", "wait for each other's locks"),
        ("rule_reread", "takes a read lock twice, behind a writer"),
    ],
)
def test_hit_in_real_dumps(program, title):
    (finding,) = alarms(analyzer.load(captured(program)), RULE)
    assert title in finding.title


def on_rwmutex(number, method, *frames):
    call = frame(f"sync.(*RWMutex).{method}", 71, "...", file="/go/src/sync/rwmutex.go")
    return goroutine(number, f"sync.RWMutex.{method}", call, *frames, minutes=6)


def method(name, line=60):
    return frame(GET.replace("Get", name), line, CACHE)


@pytest.mark.parametrize(
    ("outer", "confidence"),
    [
        (method("summary", 20), "probable"),
        (method("Summary", 20), "possible"),  # An exported method often leaves locking to a helper.
        (frame("example.test/app/api.report", 20), "possible"),
    ],
)
def test_a_reader_behind_a_writer_may_hold_the_read_lock_already(tmp_path, outer, confidence):
    text = dump(on_rwmutex(7, "RLock", method("size"), outer), on_rwmutex(8, "Lock", method("Put")))
    (finding,) = found(load(tmp_path, {"dump": text}), RULE)
    assert (finding.confidence, finding.facts["goroutines"]) == (confidence, [7])


def test_hit_on_a_reader_that_asks_to_write(tmp_path):
    upgrading = on_rwmutex(7, "Lock", method("Evict"), method("Find", 20))
    text = dump(upgrading, on_rwmutex(8, "RLock", method("Len", 90)))
    (finding,) = alarms(load(tmp_path, {"dump": text}), RULE)
    assert finding.title.startswith("Goroutine 7 asks to write while it holds the read lock")


def test_the_leak_detector_confirms_a_cycle_and_stays_below_it():
    deadlock, leak = analyzer.load(CAPTURES / "leak_profiles/parent_field_cycle/leaks.txt").findings
    assert (deadlock.rule, deadlock.confidence) == (RULE, "confirmed")
    assert (leak.rule, list(leak.caused_by)) == ("goroutine-leak", [deadlock.id])
    assert not deadlock.advice.confirm


@pytest.mark.parametrize("name", ["callback.txt", "callback-no-timeout.txt"])
def test_it_explains_the_end_of_a_test_run_that_shows_no_minutes(name):
    deadlock, crash = analyzer.load(CAPTURES / "hanging_tests" / name).findings
    assert (deadlock.rule, deadlock.confidence) == (RULE, "probable")
    assert (crash.rule, list(crash.caused_by)) == ("go-crash", [deadlock.id])
    assert not any("restart" in step.text for step in deadlock.advice.now)


@pytest.mark.parametrize("rule", [RULE, "throttled-lock"])
def test_not_clear_while_a_blocked_lock_has_no_known_holder(tmp_path, rule):
    result = check(load(tmp_path, {"dump": dump(waiter(20), waiter(21))}), rule)
    assert (result.status, result.collect) == ("not_checked", None)
    assert "holder" in result.reason


def test_clear_says_that_it_judges_locks_and_ignores_a_brief_wait(tmp_path):
    result = check(load(tmp_path, {"dump": dump(waiter(20, minutes=0))}), RULE)
    assert (result.status, result.reason) == ("clear", "locks only")


def test_not_clear_when_go_itself_reports_a_deadlock(tmp_path):
    text = f"fatal error: all goroutines are asleep - deadlock!\n\n{dump(uptime=0)}"
    assert check(load(tmp_path, {"dump": text}), RULE).status == "not_checked"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE).status == "not_checked"
