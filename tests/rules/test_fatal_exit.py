"""Inputs are synthetic, except the healthy sample."""

import json

import pytest
from manifests import ended, gather, node, pod, running
from support import SAMPLES, alarms, check, found, journal, klog, load, pod_log

import analyzer

RULE = "fatal-exit"
SWAP = "failed to run Kubelet: running with swap on is not supported"
POD_LOG = "namespaces/shop/pods/cart-0/app/app/logs/current.log"


def analyse(folder, files):
    return load(folder, files, rules=[RULE])


def restarts(times, wrap=journal, message=SWAP):
    lines = []
    for pid, time in enumerate(times, 100):
        run = [klog(time, "starting", pid=pid), klog(time + 1, message, "F", pid=pid)]
        lines += [wrap(time, line, pid=pid) if wrap else line for line in run]
    return lines


@pytest.mark.parametrize(
    "last",
    [
        klog(9, "no store: disk full", "F"),
        klog(9, '"no store" err="disk full"', "F"),
        '{"level":"fatal","ts":"2024-03-05T10:00:09Z","msg":"no store","error":"disk full"}',
        'time="2024-03-05T10:00:09Z" level=fatal msg="no store: disk full"',
    ],
)
def test_hit(tmp_path, last):
    [finding] = alarms(analyse(tmp_path, {"etcd.log": [klog(0, "starting"), last]}), RULE)
    assert finding.title == "etcd exited: no store: disk full"
    assert finding.evidence["line"].to_list() == [2]


@pytest.mark.parametrize("wrap", [journal, None])
def test_it_keeps_restarting(tmp_path, wrap):
    starting = [klog(50 + i / 100, "starting", pid=7) for i in range(60)]
    lines = restarts(range(0, 50, 10), wrap) + [wrap(50, x) if wrap else x for x in starting]
    [finding] = alarms(analyse(tmp_path, {"kubelet.log": lines}), RULE)
    assert (finding.facts["exits"], finding.facts["message"]) == (5, SWAP)
    assert (finding.severity, finding.ongoing) == ("high", True)


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([klog(9, "leaderelection lost", "F")], id="lease"),
        pytest.param([klog(9, "watch: context canceled", "F")], id="shutdown"),
        pytest.param(["panic: nil map"], id="panic"),
        pytest.param([klog(9, "no store", "E")], id="error"),
        pytest.param([*restarts([1, 11, 21, 31]), journal(900, "synced")], id="recovered"),
        pytest.param(
            [x for t in range(4) for x in [klog(t, "quoted", "F"), *[klog(t, "synced")] * 20]],
            id="quoted by an operator",
        ),
        pytest.param([journal(9, "ValueError: x", tag="cloud-init")], id="a script in a journal"),
    ],
)
def test_near_miss(tmp_path, lines):
    routine = [klog(second, "synced") for second in range(-600, 1, 60)]
    case = analyse(tmp_path, {"a.log": [*routine, *lines]})
    assert check(case, RULE).status == "clear"


def test_a_long_series_that_ended_is_low(tmp_path):
    lines = [*restarts(range(0, 4000, 100)), journal(9000, "synced")]
    [finding] = found(analyse(tmp_path, {"journal.log": lines}), RULE)
    assert (finding.severity, finding.ongoing) == ("low", False)


@pytest.mark.parametrize(
    "last", ["2024-03-05 10:00:09 UTC [7] FATAL:  role does not exist", "KeyError: 'DB_URL'"]
)
def test_other_last_words_are_a_lead(tmp_path, last):
    [finding] = found(analyse(tmp_path, {"a.log": [klog(0, "starting"), last]}), RULE)
    assert finding.confidence == "possible"


@pytest.mark.parametrize(
    ("items", "now", "count"),
    [
        pytest.param([], 20, 1, id="not listed"),
        pytest.param([], 9000, 0, id="not listed, long ago"),
        pytest.param([pod("cart-0", running(10), ended(0, 9), restarts=1)], 20, 0, id="restarted"),
        pytest.param([pod("cart-0", ended(0, 9), phase="Failed")], 20, 1, id="failed for good"),
    ],
)
def test_a_pods_state_decides(tmp_path, items, now, count):
    files = {**gather(now, *items), POD_LOG: [pod_log(9, klog(9, "no store", "F"))]}
    assert len(alarms(analyse(tmp_path, files), RULE)) == count


def test_the_error_of_a_pasted_command_is_no_exit(tmp_path):
    lines = [
        "$ etcdctl endpoint health",
        '{"level":"warn","ts":"2024-03-05T10:00:09Z","msg":"retrying of unary invoker failed"}',
        "https://10.0.0.3:2379 is unhealthy: failed to commit proposal: context deadline exceeded",
        "Error: unhealthy cluster",
    ]
    assert not found(analyse(tmp_path, {"health.txt": lines}), RULE)


def test_an_excerpt_does_not_pass_a_gate_on_the_checks_for_crashes(tmp_path):
    case = load(tmp_path, {"a.log": [klog(0, "syncing"), klog(1, "synced")]})
    assert [each.rule for each in case.checks if each.status == "clear"] == []


def test_two_pods_in_an_export_of_one_line(tmp_path):
    entries = [
        {"message": line, "kubernetes": {"pod_name": name, "container_name": name}}
        for name in ("cart", "web")
        for line in (klog(0, "starting"), klog(9, "no store", "F"))
    ]
    assert len(found(analyse(tmp_path, {"a.json": json.dumps(entries)}), RULE)) == 2


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(analyse(tmp_path, gather(0, node("w1"))), RULE).status == "not_checked"


def test_a_pasted_log_with_no_times_is_a_lead(tmp_path):
    lines = ["$ kubectl logs cart-0", "exec /app: exec format error"]
    [finding] = found(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.title == "cart-0 may have exited: exec /app: exec format error"


def test_an_exit_in_two_journals_counts_once(tmp_path):
    lines = restarts(range(0, 50, 10))
    files = {"kubelet.log": lines, "journal.log": [journal(0, "Accepted", tag="sshd"), *lines]}
    assert [each.facts["exits"] for each in found(analyse(tmp_path, files), RULE)] == [5]


def test_a_long_title_keeps_the_cause(tmp_path):
    error = "cannot trim the journal: open /var/lib/store/segments/000017/index: permission denied"
    [finding] = found(analyse(tmp_path, {"etcd.log": [klog(0, "up"), klog(9, error, "F")]}), RULE)
    assert finding.title == "etcd exited: cannot trim the journal: permission denied"


@pytest.mark.parametrize(("name", "is_alarm"), [("cart-0", True), ("installer-4-master-0", False)])
def test_a_pod_that_is_retried_under_another_name_is_only_a_lead(tmp_path, name, is_alarm):
    log = [pod_log(0, klog(0, "starting")), pod_log(9, klog(9, "no store: disk full", "F"))]
    [finding] = found(analyse(tmp_path, {POD_LOG.replace("cart-0", name): log}), RULE)
    assert finding.is_alarm is is_alarm


@pytest.mark.parametrize(
    ("error", "kept"),
    [
        (f"{SWAP}, turn it off! /proc/swaps contained: [Filename Type Size]", "swap on"),
        (f"Failed to start the manager: inotify_add_watch /sys/{'x' * 60}: no space left", "inotify_add_watch: no space"),
    ],
)  # fmt: skip
def test_a_long_title_drops_advice_and_paths(tmp_path, error, kept):
    [finding] = alarms(analyse(tmp_path, {"kubelet.log": [klog(9, error, "F")]}), RULE)
    assert kept in finding.title
