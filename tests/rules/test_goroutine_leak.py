import pytest
from dumps import CAPTURES, captured, dump, frame, goroutine, holder, named, waiter
from support import alarms, check, found, klog, load

import analyzer

RULE = "goroutine-leak"


def senders(numbers, state="chan send"):
    call = frame("example.test/app/fetch.Get.func1", 21)
    return [goroutine(number, state, call, minutes=number % 9) for number in numbers]


def two_dumps(first, second):
    return {named(0): dump(*first), named(300): dump(*second, uptime=35)}


LEAK = two_dumps(senders(range(100, 250)), senders(range(100, 550)))


def test_hit(tmp_path):
    (finding,) = alarms(load(tmp_path, LEAK), RULE)
    assert (finding.facts["counts"], finding.facts["per_minute"]) == ([150, 450], 60)
    assert finding.facts["function"] == "fetch.Get.func1"


def test_hit_where_go_itself_marks_the_leak(tmp_path):
    text = dump(*senders([9, 18], "chan send (leaked)"))
    assert alarms(load(tmp_path, {"dump": text}), RULE)[0].confidence == "confirmed"


def test_one_dump_gives_only_a_lead(tmp_path):
    (finding,) = found(load(tmp_path, {"dump": dump(*senders(range(100, 1200)))}), RULE)
    assert finding.confidence == "possible"


def test_near_miss_a_pool_whose_members_come_and_go(tmp_path):
    files = two_dumps(senders(range(100, 250)), senders(range(1000, 1450)))
    assert not found(load(tmp_path, files), RULE)


def test_near_miss_a_queue_behind_a_lock(tmp_path):
    queues = ([holder(), *map(waiter, range(100, end))] for end in (250, 550))
    assert not found(load(tmp_path, two_dumps(*queues)), RULE)


FORMS = ["leaks.txt", "leaks.grouped.txt", "leaks.pb.gz"]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_the_leak_profile_gives_one_confirmed_finding(form):
    (finding,) = analyzer.load(CAPTURES / "leak_profiles/result_unread" / form).findings
    assert (finding.rule, finding.confidence) == (RULE, "confirmed")
    assert finding.title == "1 goroutine can never wake, in probe.func1"


def test_all_forms_together_are_still_one_finding():
    (finding,) = analyzer.load(CAPTURES / "leak_profiles/result_unread").findings
    assert finding.facts["goroutines"] == 1


@pytest.mark.parametrize("form", FORMS)
def test_a_leak_profile_with_no_leak_is_clear(form):
    case = analyzer.load(CAPTURES / "leak_profiles/idle_workqueue" / form)
    assert (check(case, RULE).status, case.problems) == ("clear", [])


@pytest.mark.parametrize("form", FORMS)
def test_near_miss_a_main_that_ends_in_an_empty_select(form):
    assert not alarms(analyzer.load(CAPTURES / "leak_profiles/idle_pipeline" / form), RULE)


def test_a_leak_profile_clears_no_lock_rule():
    case = analyzer.load(CAPTURES / "leak_profiles/result_unread/leaks.grouped.txt")
    assert check(case, "lock-contention").status == "not_checked"


def test_hit_on_response_bodies_that_are_never_closed():
    (finding,) = analyzer.load(captured("unclosed_bodies")).findings
    assert (finding.confidence, finding.facts["counts"]) == ("probable", [142, 291, 451])
    assert "resp.Body" in finding.advice.now[0].text


@pytest.mark.parametrize(
    ("function", "confidence"),
    [
        ("k8s.io/client-go/util/workqueue.(*Type).updateUnfinishedWorkLoop", "probable"),
        ("net/http.(*conn).serve", "possible"),  # The server may have gained clients.
    ],
)
def test_an_idle_stack_that_keeps_growing(tmp_path, function, confidence):
    def waiting(count):
        return [goroutine(100 + each, "select", frame(function, 9)) for each in range(count)]

    files = {named(100 * step): dump(*waiting(100 * step)) for step in (1, 2, 3)}
    (finding,) = found(load(tmp_path, files), RULE)
    assert finding.confidence == confidence


@pytest.mark.parametrize(("count", "leads"), [(3000, 1), (900, 0)])
def test_thousands_in_one_stack_of_one_profile_are_a_lead(tmp_path, count, leads):
    lines = [
        f"goroutine profile: total {count}",
        f"{count} @ 0x43e1 0x52c0",
        "#\t0x52bf\texample.test/app/feed.follow+0x3f\t/src/app/feed.go:19",
    ]
    findings = found(load(tmp_path, {"profile": lines}), RULE)
    assert [each.confidence for each in findings] == ["possible"] * leads


def test_healthy(tmp_path):
    assert check(load(tmp_path, two_dumps([], [])), RULE).status == "clear"


def test_one_dump_cannot_rule_out_a_leak(tmp_path):
    assert check(load(tmp_path, {"dump": dump()}), RULE).status == "not_checked"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE).status == "not_checked"
