import pytest
from dumps import (
    CACHE,
    GET,
    OTHER,
    READ,
    captured,
    dump,
    frame,
    goroutine,
    holder,
    locking,
    named,
    waiter,
)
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
    ("later", "confidence"),
    [
        ([waiter(20, 0)], "possible"),
        ([waiter(20, 1)], "probable"),
        ([waiter(20, 0), waiter(21, 0)], "probable"),
    ],
)
def test_workers_can_be_back_at_a_lock_of_unknown_holder_by_chance(tmp_path, later, confidence):
    files = {named(0): dump(waiter(20, 0), uptime=0), named(90): dump(*later, uptime=0)}
    assert [each.confidence for each in found(load(tmp_path, files), RULE)] == [confidence]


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
    assert finding.facts["candidates"] == [7]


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


def test_candidates_come_before_a_missing_unlock():
    (finding,) = alarms(analyzer.load(captured("caller_owned_lock")), RULE)
    notes = [each.note for each in finding.citations]
    assert notes[1].startswith("perhaps goroutine")
    assert [each.label for each in finding.citations[2:4]] == ["Candidate", "Candidate"]
    assert finding.advice.now[0].text.startswith("Read the source at each candidate's line")


def test_with_no_candidate_a_missing_unlock_is_one_of_two_explanations(tmp_path):
    (finding,) = alarms(load(tmp_path, {"dump": dump(waiter(20), waiter(21))}), RULE)
    assert finding.facts["reason"].endswith("may hold it, or a function returned without unlocking")


def test_a_holder_on_a_channel_may_wait_for_its_own_waiter():
    (finding,) = analyzer.load(captured("send_to_waiter")).findings
    assert "waiting for each other" in finding.why
    assert "in flush" in next(each.note for each in finding.citations if each.label == "Other end")


def test_a_queue_of_callers_is_not_the_other_end_of_the_channel(tmp_path):
    text = dump(holder(7, "chan send", "", minutes=9), waiter(20), waiter(21))
    (finding,) = alarms(load(tmp_path, {"dump": text}), RULE)
    assert "each other" not in finding.why


def test_a_panic_with_all_goroutines_is_a_dump(tmp_path):
    case = load(tmp_path, {"crash": f"panic: oops\n\n{STUCK}"})
    assert alarms(case, RULE)
    assert check(case, "deadlock").status == "clear"


@pytest.mark.parametrize("others", ["", holder(7)], ids=["one goroutine", "no main"])
def test_a_part_of_a_panic_says_why_it_is_not_enough(tmp_path, others):
    text = f"panic: oops\n\n{goroutine(9, 'running', frame(GET, 44))}\n{others}"
    result = check(load(tmp_path, {"crash": text}), RULE)
    assert (result.status, result.reason) == (
        "not_checked",
        "the dump has only some of the goroutines",
    )


@pytest.mark.parametrize(
    ("entry", "version", "command"),
    [
        ("k8s.io/kubernetes/pkg/kubelet.(*Kubelet).syncLoop", None, "kubectl get --raw /api/v1/nodes/"),
        ("k8s.io/kubernetes/pkg/kubelet.(*Kubelet).syncLoop", "4.14.1", "oc get --raw /api/v1/nodes/"),
        ("github.com/cri-o/cri-o/server.(*Server).monitorExits", None, "ssh NODE sudo pkill -USR1 -x crio"),
        ("example.test/app/api.serve", "4.14.1", "curl -s 'http://HOST:PORT/debug/pprof/"),
    ],
)  # fmt: skip
def test_the_command_for_another_dump_fits_the_program(tmp_path, entry, version, command):
    text = f"{STUCK}\n{goroutine(3, 'select', frame(entry, 1))}"
    (finding,) = alarms(load(tmp_path, {"dump": text}, cluster_version=version), RULE)
    (step,) = finding.advice.confirm
    assert step.command.startswith(command)


def test_it_does_not_ask_for_another_dump_when_there_are_several(tmp_path):
    (finding,) = alarms(load(tmp_path, {named(0): STUCK, named(120): STUCK}), RULE)
    assert not finding.advice.confirm
    assert not any("dumps" in step.text for step in finding.advice.now)


def test_a_wait_that_has_ended_needs_no_restart(tmp_path):
    (finding,) = found(load(tmp_path, {named(0): STUCK, named(120): dump(uptime=32)}), RULE)
    assert finding.ongoing is False
    assert finding.advice.now
    assert not any("restart" in step.text for step in finding.advice.now)


def test_a_file_name_is_never_the_subject_or_the_program(tmp_path):
    files = {"my-paste/billing.log": f"panic: oops\n\n{STUCK}"}
    findings = load(tmp_path, files).findings
    assert {each.subject.name for each in findings} == {"store.Cache mutex", None}
    assert {each.facts["program"] for each in findings} == {None}


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE).status == "not_checked"
