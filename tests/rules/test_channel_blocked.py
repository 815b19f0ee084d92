import polars as pl
import pytest
from analyzer.rules.go.channel_blocked import waits
from dumps import CACHE, CAPTURES, captured, dump, frame, goroutine, holder, sender, waiter
from support import SAMPLES, alarms, check, found, klog, load

import analyzer

RULE = "channel-blocked"


def grades(case):
    return [(each.severity, each.confidence) for each in found(case, RULE)]


def test_one_long_send_is_a_lead():
    (finding,) = analyzer.load(captured("result_unread")).findings
    assert (finding.rule, finding.confidence) == (RULE, "possible")
    assert finding.title.endswith("blocked for 3 min in a channel send at main.go:15")


def test_hit_on_many_senders(tmp_path):
    (finding,) = alarms(load(tmp_path, {"dump": dump(*map(sender, range(10, 20)))}), RULE)
    assert (finding.facts["goroutines"], finding.facts["function"]) == (10, "bus.Publish")


def test_one_long_send_among_brief_ones_is_no_backlog(tmp_path):
    text = dump(sender(9), *(sender(number, 0) for number in range(10, 30)))
    (finding,) = found(load(tmp_path, {"dump": text}), RULE)
    assert finding.confidence == "possible"
    assert finding.title.startswith("21 goroutines blocked for up to 9 min")


def test_senders_that_leak_raise_one_alarm_and_do_not_clear_the_check():
    case = analyzer.load(captured("abandoned_sender"))
    assert [each.rule for each in case.findings if each.is_alarm] == ["goroutine-leak"]
    assert check(case, RULE).status == "found"


def test_hit_where_stop_waits_for_the_sender():
    (finding,) = alarms(analyzer.load(captured("stop_waits_for_sender")), RULE)
    assert "WaitGroup.Wait in Stop" in finding.citations[-1].note


@pytest.mark.parametrize(("state", "severity"), [("chan send", "medium"), ("chan receive", "low")])
def test_a_nil_channel_needs_no_minutes(tmp_path, state, severity):
    case = load(tmp_path, {"dump": dump(sender(7, 0, f"{state} (nil chan)"))})
    assert grades(case) == [(severity, "confirmed")]


def test_hit_explains_a_test_timeout():
    blocked, timeout = analyzer.load(CAPTURES / "hanging_tests/workers.txt").findings
    assert (blocked.rule, blocked.facts["location"]) == (RULE, "hang_test.go:43")
    assert list(timeout.caused_by) == [blocked.id]


def test_hit_where_every_goroutine_is_asleep(tmp_path):
    main = goroutine(1, "chan receive", frame("main.main", 9))
    text = f"fatal error: all goroutines are asleep - deadlock!\n\n{main}"
    assert grades(load(tmp_path, {"stderr": text})) == [("medium", "confirmed")]


@pytest.mark.parametrize(
    ("calls", "leads"),
    [
        (["example.test/app/store.(*Cache).Close"], 1),
        (["example.test/app/store.TestSync", "testing.tRunner"], 1),
        (["example.test/app/store.(*Cache).WaitForShutdown"], 0),
        (["example.test/app/store.(*Cache).Run"], 0),
    ],
)
def test_a_receive_counts_only_in_code_that_should_finish(tmp_path, calls, leads):
    waiting = goroutine(7, "chan receive", *(frame(each, 9, CACHE) for each in calls), minutes=9)
    assert grades(load(tmp_path, {"dump": dump(waiting)})) == [("medium", "possible")] * leads


@pytest.mark.parametrize("minutes", [0, 1])
def test_near_miss_a_brief_send(tmp_path, minutes):
    assert check(load(tmp_path, {"dump": dump(sender(7, minutes))}), RULE).status == "clear"


def test_the_work_grows_no_faster_than_the_number_of_stacks(tmp_path, monkeypatch):
    calls = []

    def counting(function):
        return lambda *args, **options: calls.append(function) or function(*args, **options)

    def run(count):
        blocked = [
            goroutine(
                10 + 2 * at + is_send, state, frame(name, at + 1, CACHE * (at + 1)), minutes=9
            )
            for at in range(count)
            for is_send, state, name in (
                (1, "chan send", "a.(*T).Put"),
                (0, "select", "a.(*T).Stop"),
            )
        ]
        calls.clear()
        case = load(tmp_path, {"dump": dump(*blocked)}, rules=[RULE])
        assert found(case, RULE)[0].citations[-1].note.startswith("goroutine 10 may wait for it")
        return calls.count(collect), calls.count(nearest_owner)

    collect, nearest_owner = pl.LazyFrame.collect, waits.nearest_owner
    monkeypatch.setattr(pl.LazyFrame, "collect", counting(collect))
    monkeypatch.setattr(waits, "nearest_owner", counting(nearest_owner))
    (queries, comparisons), (more_queries, more_comparisons) = run(20), run(200)
    assert more_queries < queries + 10
    assert more_comparisons <= 11 * comparisons


def test_a_backlog_of_one_minute_is_not_clear(tmp_path):
    case = load(tmp_path, {"dump": dump(*(sender(number, 1) for number in range(10, 50)))})
    assert check(case, RULE).status == "not_checked"


def test_near_miss_a_producer_ahead_of_a_slow_test():
    case = analyzer.load(CAPTURES / "hanging_tests/slow.txt")
    assert (check(case, RULE).status, check(case, RULE).collect) == ("not_checked", None)


def test_a_send_by_a_locks_holder_is_left_to_that_finding(tmp_path):
    case = load(tmp_path, {"dump": dump(holder(7, "chan send", "", minutes=9), waiter(20))})
    assert [each.rule for each in case.findings] == ["lock-contention"]
    assert check(case, RULE).status == "not_checked"


@pytest.mark.parametrize("path", [SAMPLES / "healthy", captured("idle_pipeline")])
def test_healthy(path):
    assert check(analyzer.load(path), RULE).status == "clear"


def test_a_profile_shows_no_states():
    case = analyzer.load(max(captured("token_refresh").glob("*.grouped.txt")))
    assert check(case, RULE).status == "not_checked"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE).status == "not_checked"
