import pytest
from dumps import (
    BACK_OFF,
    CACHE,
    GET,
    LIMITER,
    OTHER,
    READ,
    dump,
    frame,
    goroutine,
    holder,
    named,
    waiter,
)
from support import SAMPLES, alarms, check, found, journal, klog, load

import analyzer

RULE = "throttled-lock"
SAMPLE = SAMPLES / RULE


@pytest.mark.parametrize(
    ("state", "call", "activity"),
    [("sleep", BACK_OFF, "retry sleep"), ("select", LIMITER, "rate limiter")],
)
def test_hit_names_the_holder_and_cites_no_fix_for_an_unknown_program(
    tmp_path, state, call, activity
):
    text = dump(holder(7, state, call), holder(8, state, call, OTHER), waiter(20), waiter(21))
    (finding,) = alarms(load(tmp_path, {"dump": text}), RULE)

    facts = {name: finding.facts[name] for name in ("holder", "root", "waiters", "activity")}
    assert facts == {"holder": 7, "root": 7, "waiters": 2, "activity": activity}
    assert not finding.advice.fixes


@pytest.mark.parametrize(("method", "is_in_doubt"), [("Get", False), ("Refresh", True)])
def test_a_holder_that_was_not_seen_to_lock_must_be_checked(tmp_path, method, is_in_doubt):
    sleeper = goroutine(7, "sleep", BACK_OFF, frame(GET.replace("Get", method), 44, CACHE))
    (finding,) = alarms(load(tmp_path, {"dump": dump(sleeper, waiter(20))}), RULE)
    assert ("check that its line is under the lock" in finding.why) == is_in_doubt


def profile(method):
    """Return a `debug=1` profile: waiters in Get, and a back-off in `method`."""
    return [
        "goroutine profile: total 21",
        "20 @ 0x437556 0x4481f3 0x46b1e5",
        "#\t0x4481f2\tsync.runtime_SemacquireMutex+0x24\t/go/src/runtime/sema.go:77",
        "#\t0x46b1e4\tsync.(*Mutex).lockSlow+0x164\t/go/src/sync/mutex.go:171",
        "#\t0x4b7c51\tsync.(*Mutex).Lock+0x51\t/go/src/sync/mutex.go:90",
        f"#\t0x4b7c32\t{GET}+0x32\t/src/app/store/cache.go:40",
        "",
        "1 @ 0x437556 0x460f15 0x4b7bfb",
        "#\t0x460f14\ttime.Sleep+0x134\t/go/src/runtime/time.go:195",
        "#\t0x4b7bfa\texample.test/app/cloud.retryWithBackoff+0x1a\t/src/app/cloud.go:88",
        f"#\t0x4b7d36\t{GET.replace('Get', method)}+0x16\t/src/app/store/cache.go:44",
        "",
    ]


@pytest.mark.parametrize(("method", "status"), [("Get", "clear"), ("Refresh", "not_checked")])
def test_a_guess_from_a_profile_clears_no_other_lock_rule(tmp_path, method, status):
    case = load(tmp_path, {"profile": profile(method)})
    assert [finding.confidence for finding in found(case, RULE)] == ["possible"]
    assert {check(case, rule).status for rule in ("deadlock", "lock-contention")} == {status}


def test_a_brief_wait_elsewhere_does_not_clear_a_lock_of_unknown_holder(tmp_path):
    brief = dump(holder(7, "IO wait", READ), waiter(20, 0)).replace("app/store", "other/queue")
    case = load(tmp_path, {"a/profile": profile("Refresh"), "b/dump": brief})
    assert check(case, "lock-contention").status == "not_checked"


def test_hit_in_the_kubelet_is_one_alarm_with_the_azure_fixes():
    case = analyzer.load(SAMPLE)
    (finding,) = (each for each in case.findings if each.is_alarm)

    assert (finding.rule, finding.facts["holder"]) == (RULE, 243)
    assert finding.subject.node == "worker-000003"
    assert {fix.id: fix.status for fix in finding.advice.fixes}["bugzilla-1696901"] == "missing"


def test_hit_in_several_dumps_is_one_finding_with_the_peak(tmp_path):
    files = {
        named(0): dump(holder(7, "select", LIMITER), waiter(20, 3)),
        named(300): dump(holder(7, "select", LIMITER), waiter(20, 8), waiter(21, 2), uptime=35),
    }
    (finding,) = found(load(tmp_path, files), RULE)
    assert (finding.facts["waiters"], finding.facts["dumps"]) == (2, 2)
    assert finding.confidence == "confirmed"


def test_hit_on_many_locks_says_how_many(tmp_path):
    caches = {100 + 2 * number: OTHER + 0x10000 * number for number in range(12)}
    pairs = [(holder(n, cache=cache), waiter(n + 1, cache=cache)) for n, cache in caches.items()]
    case = load(tmp_path, {"dump": dump(*(each for pair in pairs for each in pair))})

    assert len(found(case, RULE)) == 5
    assert case.findings[-1].title.startswith("8 more ")


def test_a_silent_attach_in_the_log_alone_is_a_lead():
    (finding,) = found(analyzer.load(SAMPLE / "kubelet.log"), RULE)
    assert (finding.confidence, finding.facts["duration_seconds"]) == ("possible", 900)
    assert finding.facts["holder"] is None


def test_azure_throttling_in_the_log_is_the_cause(tmp_path):
    refusal = "compute.VirtualMachinesClient#Get: Failure responding to request: StatusCode=429"
    azure = BACK_OFF.replace("example.test/app/cloud.", "github.com/Azure/go-autorest/autorest.")
    files = {
        named(600): dump(holder(call=azure), waiter(20)),
        "app.log": [klog(second, refusal, "E") for second in range(0, 600, 30)],
    }
    case = load(tmp_path, files)
    assert found(case, RULE)[0].caused_by == (found(case, "cloud-throttling")[0].id,)


def test_near_miss_a_429_and_a_sleeper_that_holds_nothing(tmp_path):
    files = {
        "dump": dump(goroutine(7, "sleep", BACK_OFF), waiter(20)),
        "app.log": [klog(0, "upload failed: 429 Too Many Requests", "E", "cloud.go:86")],
    }
    assert not found(load(tmp_path, files), RULE)


def test_near_miss_a_holder_in_a_network_read(tmp_path):
    assert not found(load(tmp_path, {"dump": dump(holder(7, "IO wait", READ), waiter(20))}), RULE)


def test_near_miss_a_queue_that_moves(tmp_path):
    files = {
        named(0): dump(holder(7), waiter(20, 0)),
        named(120): dump(holder(20), waiter(7, 0), uptime=32),
    }
    assert not found(load(tmp_path, files), RULE)


def test_near_miss_a_stale_cache_answers_at_once(tmp_path):
    volume = 'for volume "pvc-1" (UniqueName: "kubernetes.io/azure-disk/pvc-1")'
    steps = [f"entering {volume}", f"failed {volume} : Cannot find Lun for disk pvc-1"]
    lines = [
        journal(second + offset, klog(second + offset, f"MountVolume.WaitForAttach {step}"))
        for second in range(0, 900, 120)
        for offset, step in enumerate(steps)
    ]
    assert check(load(tmp_path, {"kubelet.log": lines}), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_fixed_version_is_still_reported():
    (finding,) = alarms(analyzer.load(SAMPLE, cluster_version="4.6.1"), RULE)
    assert finding.advice.fix_status == "present"


def test_missing_input(tmp_path):
    result = check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE)
    assert result.status == "not_checked"
    assert "debug=2" in result.collect
