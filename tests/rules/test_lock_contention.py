import pytest
from dumps import CACHE, GET, OTHER, READ, dump, frame, goroutine, holder, locking, named, waiter
from support import SAMPLES, alarms, check, found, klog, load

import analyzer

RULE = "lock-contention"
STUCK = dump(holder(7, "IO wait", READ, minutes=9), waiter(20))


def test_hit(tmp_path):
    (finding,) = alarms(load(tmp_path, {"dump": STUCK}), RULE)
    assert (finding.facts["holder"], finding.facts["activity"]) == (7, "network read")
    assert finding.title == "1 goroutine waited for 9 min on a lock held during a network call"


def test_hit_without_minutes_if_nobody_moved_between_dumps(tmp_path):
    text = dump(holder(7, "IO wait", READ), waiter(20, 0), uptime=0)
    (finding,) = alarms(load(tmp_path, {named(0): text, named(90): text}), RULE)
    assert finding.facts["dumps"] == 2


@pytest.mark.parametrize(
    ("method", "said"),
    [("Get", "2 goroutines in Get"), ("Put", "2 goroutines, one of them in Get")],
)
def test_waiters_are_placed_in_one_function_only_if_all_are_there(tmp_path, method, said):
    asking = frame(GET.replace("Get", method), 40, CACHE)
    other = goroutine(21, "sync.Mutex.Lock", locking(CACHE), asking, minutes=3)
    (finding,) = alarms(load(tmp_path, {"dump": f"{STUCK}\n{other}"}), RULE)
    assert finding.citations[0].note == f"{said}, 9 min"


def test_the_holder_of_another_lock_of_the_type_is_not_blamed(tmp_path):
    text = dump(holder(7, "IO wait", READ, OTHER, 9), waiter(20))
    (finding,) = alarms(load(tmp_path, {"dump": text}), RULE)
    assert (finding.facts["holder"], finding.facts["root"]) == (None, None)
    assert "without unlocking" in finding.facts["reason"]


def test_two_that_fit_equally_are_candidates(tmp_path):
    def busy(number, method, line):
        call = frame(GET.replace("Get", method), line, CACHE)
        return goroutine(number, "IO wait", READ, call, minutes=9)

    text = dump(busy(7, "Refresh", 70), busy(8, "Flush", 90), waiter(20))
    (finding,) = alarms(load(tmp_path, {"dump": text}), RULE)
    assert (finding.facts["holder"], finding.facts["candidates"]) == (None, [7, 8])


def test_a_cut_dump_says_that_the_holder_may_be_lost(tmp_path):
    text = dump(waiter(20), holder(7))
    case = load(tmp_path, {"dump": text[: text.rindex("cloud.go")]})
    assert "lost part" in alarms(case, RULE)[0].facts["reason"]
    assert "cut off inside goroutine 7" in case.problems[0].message
    assert check(case, RULE).partial


@pytest.mark.parametrize(
    "waiting",
    [
        waiter(20, minutes=0),
        goroutine(20, "semacquire", frame("sync.(*WaitGroup).Wait", 1), frame(GET, 40), minutes=9),
        waiter(20).replace("sync.Mutex.Lock, 9 minutes", "runnable"),
    ],
    ids=["brief", "wait group", "woken"],
)
def test_near_miss(tmp_path, waiting):
    assert not found(load(tmp_path, {"dump": dump(holder(7, "IO wait", READ), waiting)}), RULE)


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE).status == "not_checked"
