"""Inputs are synthetic, except `STOPPED`, which was captured in a lab."""

import pytest
from manifests import listing, table
from node_inputs import chatter, event, node, outage
from support import DATA, at, klog, load

import analyzer
from analyzer.schema.outages import NODE_OUTAGES
from analyzer.signals.nodes import restarts

STOPPED = DATA / "captured/kubelet-stopped/input"
ONLY = {"rules": ["node-not-ready"]}


def outages(folder, files, *columns):
    return load(folder, files, **ONLY).node_outages.select(columns).rows()


def restarts_in(folder, files):
    return restarts(load(folder, files, **ONLY)._tables).select("node", "kind", "time").rows()


@pytest.mark.parametrize(
    ("pattern", "restart"),
    [
        ("*", "kubelet"),
        ("events.yaml", "kubelet"),
        ("get-events.txt", "kubelet"),
        ("describe-node.txt", "kubelet"),
        ("*.log", "kubelet"),
        ("kube-controller-manager.log", None),
    ],
)
def test_every_source_gives_the_one_outage(pattern, restart):
    frame = analyzer.load(*sorted(STOPPED.glob(pattern)), **ONLY).node_outages
    [row] = frame.to_dicts()
    assert (row["node"], row["ongoing"], row["restart"]) == ("worker-4", False, restart)
    assert row["duration_seconds"] == pytest.approx(882, abs=5 + row["rounding_seconds"])
    assert frame.schema == NODE_OUTAGES.schema


def test_counted_events_do_not_make_one_long_outage(tmp_path):
    events = listing(
        event("NodeReady", 9100, first=0, count=6), event("NodeNotReady", 9000, first=1000, count=5)
    )
    found = outages(tmp_path, {"events.json": events}, "start", "duration_seconds", "ongoing")
    assert found == [(at(1000), None, False), (at(9000), 100, False)]


def test_the_controller_and_the_kubelet_both_report_one_reboot(tmp_path):
    events = [*outage(0, 200), event("Rebooted", 188), event("NodeNotReady", 190, by="kubelet")]
    found = outages(tmp_path, {"events.json": listing(*events)}, "duration_seconds", "restart")
    assert found == [(200, "reboot")]


def test_a_later_heartbeat_ends_an_outage_without_measuring_it(tmp_path):
    objects = listing(event("NodeNotReady", 100), node("True", 0, heartbeat=900))
    assert outages(tmp_path, {"o.json": objects}, "duration_seconds", "ongoing") == [(None, False)]


def test_old_controller_manager_log(tmp_path):
    log = [
        klog(0, "Recording status change NodeNotReady event message for node worker-1"),
        klog(0, "Node worker-1 is unresponsive as of 2024-03-05. Adding it to the Taint queue."),
        klog(400, "Node worker-1 is healthy again, removing all taints"),
    ]
    found = outages(tmp_path, {"kcm.log": log}, "node", "duration_seconds", "status")
    assert found == [("worker-1", 400, "Unknown")]


def controller(seconds, reason):
    return klog(seconds, f'"Recording event message for node" node="worker-1" event="{reason}"')


def test_a_repeated_change_in_a_log_is_not_one_long_outage(tmp_path):
    log = [
        controller(0, "NodeNotReady"),
        controller(9000, "NodeNotReady"),
        controller(9100, "NodeReady"),
    ]
    assert outages(tmp_path, {"a.log": log}, "duration_seconds") == [(None,), (100,)]


def test_the_first_loss_is_not_paired_with_the_last_recovery(tmp_path):
    events = listing(
        event("NodeReady", 9000, first=-9000, count=6),
        event("NodeNotReady", 9100, first=0, count=6),
    )
    assert outages(tmp_path, {"e.json": events}, "duration_seconds") == [(None,), (None,)]


@pytest.mark.parametrize(("started", "lengths"), [([], [None, 60]), ([("5m", "Starting")], [9960])])
def test_two_rows_of_get_events_are_one_outage_only_over_a_restart(tmp_path, started, lengths):
    rows = [("170m", "NodeNotReady"), *started, ("5m", "NodeNotReady"), ("4m", "NodeReady")]
    lines = table(
        ("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"),
        *((age, "Normal", reason, "node/worker-1", f"{reason} kubelet") for age, reason in rows),
    )
    assert outages(tmp_path, {"e.txt": lines}, "duration_seconds") == [(x,) for x in lengths]


@pytest.mark.parametrize(
    ("changes", "ongoing"),
    [
        ([(900, "NodeReady")], False),
        ([(25000, "NodeReady")], True),
        ([(0, "NodeNotReady"), (25000, "NodeReady")], False),
    ],
    ids=["soon", "perhaps in another zone", "its clock agrees"],
)
def test_a_log_with_no_zone_ends_a_listed_outage_only_if_it_fits(tmp_path, changes, ongoing):
    files = {"n.json": listing(node("Unknown", 0)), "a.log": [controller(*x) for x in changes]}
    assert outages(tmp_path, files, "ongoing") == [(ongoing,)]


def test_an_old_event_is_not_the_start_of_the_present_outage(tmp_path):
    objects = listing(event("NodeNotReady", 0), node("Unknown", 9000))
    found = outages(tmp_path, {"o.json": objects}, "start", "ongoing")
    assert found == [(at(0), False), (at(9000), True)]


@pytest.mark.parametrize("shift", [28800, -18000])
def test_one_outage_in_two_zones_counts_once(tmp_path, shift):
    log = [controller(shift, "NodeNotReady"), controller(shift + 400, "NodeReady")]
    files = {"a.log": log, "events.json": listing(*outage(1, 401))}
    assert outages(tmp_path, files, "start", "duration_seconds") == [(at(1), 400)]


def test_restarts_count_once_and_leave_out_the_first_start():
    [row] = restarts(analyzer.load(STOPPED, **ONLY)._tables).to_dicts()
    assert (row["node"], row["kind"], f"{row['time']:%H:%M}") == ("worker-4", "kubelet", "05:45")


def test_a_new_process_id_is_a_restart(tmp_path):
    files = {
        "journal": chatter(0, 100) + chatter(300, 400, pid=950),
        "n.json": listing(node("True", 0)),
    }
    assert restarts_in(tmp_path, files) == [("worker-1", "kubelet", at(300))]


def test_a_new_boot_id_is_a_reboot(tmp_path):
    files = {
        "before.json": listing(node("True", 0, bootID="aaaa")),
        "after.json": listing(node("True", 700, bootID="bbbb")),
    }
    assert restarts_in(tmp_path, files) == [("worker-1", "reboot", at(700))]


def test_kube_proxy_starting_is_no_restart(tmp_path):
    proxy = event("Starting", 500, by="kube-proxy", message="Starting kube-proxy.")
    assert restarts_in(tmp_path, {"e.json": listing(event("Starting", 0), proxy)}) == []
