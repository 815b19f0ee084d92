from dumps import CACHE, GET, OTHER, READ, dump, frame, goroutine, locking, named, waiter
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


def test_near_miss_a_waiter_that_comes_from_another_method(tmp_path):
    lookup = frame(GET.replace("Get", "lookup"), 60, CACHE)
    assert not found(
        load(tmp_path, {"dump": dump(blocked(7, CACHE, lookup, frame(GET, 38, CACHE)))}), RULE
    )


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE).status == "not_checked"
