"""Periods of planned change. Input that is not from `sample_dumps` is synthetic."""

import pytest
from manifests import (
    cluster_version,
    condition,
    event,
    gather,
    installed,
    node,
    operator,
    operator_event,
    pool,
)
from support import SAMPLES, at, journal, load

import analyzer
from analyzer.schema.objects import ALERTS
from analyzer.signals.context import context
from analyzer.signals.drains import drains
from analyzer.signals.installs import installs
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables

READERS = ["revision-storm", "drain-blocked"]
DAY = 86400


def tables_of(folder, *items, **files):
    return load(folder, {**gather(9 * DAY, *items), **files}, rules=READERS)._tables


def explanation(tables, start, end, *where, **options):
    return rollouts(tables).explains(at(start), at(end), *where, **options)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (-300, 600, "the install"),
        (1700, 3000, None),
        (DAY + 60, DAY + 900, "the upgrade to 4.12.3"),
        (2 * DAY + 60, 2 * DAY + 900, "the upgrade to 4.12.9"),
        (3 * DAY, 3 * DAY + 60, None),
    ],
)
def test_the_history_explains_what_lies_within_it(tmp_path, start, end, expected):
    history = [("4.12.1", 0, 1800), ("4.12.3", DAY, DAY + 4000), ("4.12.9", 2 * DAY, None)]
    assert explanation(tables_of(tmp_path, cluster_version(*history)), start, end) == expected


def test_trouble_with_no_end_is_never_explained(tmp_path):
    tables = tables_of(tmp_path, cluster_version(("4.12.1", 0, 1800)))
    assert rollouts(tables).explains(at(60), None) is None


def test_a_revision_explains_only_its_node_and_operand(tmp_path):
    tables = tables_of(tmp_path, installed(0, 7, "cp-a", "kube-apiserver"))
    assert explanation(tables, 5, 200) == "a kube-apiserver revision rollout"
    assert explanation(tables, 5, 200, "cp-a") == "a kube-apiserver revision rollout"
    assert explanation(tables, 5, 200, "cp-b") is None
    assert explanation(tables, 5, 200, "cp-a", operands=["etcd"]) is None
    assert explanation(tables, 5, 900, "cp-a") is None


@pytest.mark.parametrize(("nodes", "expected"), [("abc", "the install"), ("a", None)])
def test_first_revisions_on_several_nodes_are_an_install(tmp_path, nodes, expected):
    message = 'Updating node "cp-{}" from revision 0 to 2 because static pod not found'
    events = [
        operator_event(200 * i, "NodeTargetRevisionChanged", message.format(name))
        for i, name in enumerate(nodes)
    ]
    assert explanation(tables_of(tmp_path, *events), -200, 100, "worker-1") == expected


def test_a_reboot_lasts_until_the_node_is_done(tmp_path):
    tables = tables_of(
        tmp_path,
        node("w1"),
        event(0, "Reboot", "Node will reboot into config rendered-worker-1", "Node/w1"),
        event(240, "NodeDone", "Setting node w1 to Done", "Node/w1"),
    )
    assert explanation(tables, 40, 200, "w1") == "the machine config reboot of w1"
    assert explanation(tables, 40, 600, "w1") is None
    assert explanation(tables, 40, 200) is None


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("Attempting to register node", "the first minutes of w1"),
        ("was previously registered", None),
    ],
)
def test_a_restarted_kubelet_is_not_a_new_node(tmp_path, before, expected):
    said = [before, "Successfully registered node", "Starting to sync"]
    tables = tables_of(tmp_path, kubelet=[journal(0, line, "w1") for line in said])
    assert explanation(tables, 0, 60, "w1") == expected


def test_the_first_control_plane_node_starts_the_cluster(tmp_path):
    tables = tables_of(tmp_path, node("cp-a", 0, "control-plane"), node("w1", DAY))
    assert explanation(tables, 0, 90) == "the cluster's start"
    assert explanation(tables, DAY, DAY + 90) is None


def test_an_install_counts_once_and_cites_its_completion():
    rows = installs(analyzer.load(SAMPLES / "revision-storm", rules=READERS)._tables)
    assert rows.filter(node="master-0")["revision"].to_list() == [2, 3, 4, 5, 6, 7]
    assert rows["time"].equals(rows["completed"])
    assert (rows["started"] < rows["completed"]).all()


def test_attempts_at_one_drain_are_one_row():
    rows = drains(analyzer.load(SAMPLES / "serialized-drain", rules=READERS)._tables)
    assert rows["failures"].to_list() == [2, 1, 1, 1, 1, 1, 1, 1, 1]
    assert set(rows["outcome"]) == {"failing"}


def test_context_names_the_upgrade_and_what_is_sick(tmp_path):
    degraded = condition("Degraded", "True", 0)
    tables = tables_of(
        tmp_path,
        cluster_version(("4.12.1", 0, 1800), ("4.12.3", 9 * DAY - 5400, None)),
        operator("dns", degraded),
        operator("console", degraded, condition("Available", "False", 0)),
        pool("worker", degraded, condition("Updating", "True", 0), updated=1),
    )
    assert context(tables) == (
        "An upgrade from 4.12.1 to 4.12.3 has been under way for 1h30m.",
        "Unavailable operator: console.",
        "Degraded operators: console and dns.",
        "Degraded machine config pool: worker (1 of 3 nodes updated).",
    )


def test_context_leaves_out_alerts_that_always_fire():
    alerts = [("Watchdog", "none"), ("KubePodNotReady", "warning"), ("etcdNoLeader", "critical")]
    rows = ALERTS.frame({"name": name, "severity": severity} for name, severity in alerts)
    assert context(Tables({ALERTS: rows}, {})) == (
        "Firing alerts: etcdNoLeader and KubePodNotReady.",
    )


def test_the_context_of_a_healthy_cluster_says_so():
    install, now = context(analyzer.load(SAMPLES / "healthy", rules=READERS)._tables)
    assert install == "The install completed at 2023-05-16 08:31 UTC."
    assert now.endswith("operators are healthy, and no listed object is stuck.")
