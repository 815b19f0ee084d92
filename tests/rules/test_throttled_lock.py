import pytest
from dumps import BACK_OFF, LIMITER, OTHER, READ, dump, goroutine, holder, named, waiter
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
