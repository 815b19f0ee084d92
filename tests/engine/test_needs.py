"""`collect --rule`, and the hint that offers it."""

import shlex

import pytest
from fake_cluster import LONG_AGO, FakeCluster, node, pod
from gating import whystuck
from support import check, journal, klog

import analyzer
from analyzer.engine.needs import can_replace, needs_of
from analyzer.engine.registry import Registry


@pytest.mark.parametrize(
    ("rule", "wanted", "unwanted"),
    [
        ("throttled-lock", ["/debug/pprof/"], ["/log", "/deployments"]),
        ("claim-unbound", ["/persistentvolumeclaims"], ["/log", "/proxy/", "/RESOURCE"]),
        ("deletion-stuck", ["/namespaces?", "/RESOURCE"], ["/debug/pprof/"]),
        ("etcd-slow-disk", ["tailLines=20000"], ["tailLines=2000'", "/proxy/", "/RESOURCE"]),
        ("crash-loop", ["tailLines=2000&previous"], ["tailLines=20000", "/debug/pprof/"]),
        ("go-crash", ["/debug/pprof/", "previous"], ["query=kubelet"]),
        ("http-stall", ["query=kubelet", "/debug/pprof/", "/leases"], ["/log?"]),
    ],
)
def test_a_rule_narrows_the_collection(rule, wanted, unwanted):
    commands = analyzer.collect_commands(rules=[rule])

    assert [each for each in (*wanted, *unwanted) if each in commands] == wanted


@pytest.mark.parametrize("entry", list(Registry()), ids=lambda entry: entry.rule.id)
def test_every_command_that_reads_the_api_is_understood(entry):
    commands = filter(None, (entry.sheet.collect, entry.sheet.openshift_collect))

    if any(each.startswith(("kubectl", "oc ")) for each in commands):
        assert needs_of(entry).main_parts


@pytest.mark.parametrize(
    "command",
    [
        "ssh n1 sudo journalctl -u kubelet > kubelet.log",
        "kubectl get --raw '/api/v1/namespaces/NAMESPACE/pods/POD:PORT/proxy/debug/pprof/goroutine'",
        "oc adm must-gather -- /usr/bin/gather_audit_logs",
        "openshift-install gather bootstrap",
    ],
)
def test_collect_is_not_offered_for_what_it_cannot_get(command):
    assert not can_replace(command)


@pytest.fixture
def silent_node(tmp_path):
    """An OpenShift cluster, whose kubelets serve their logs."""
    fake = FakeCluster(tmp_path)
    down = node("alpha", "Unknown")
    down["status"]["conditions"][0] |= {
        "reason": "NodeStatusUnknown",
        "lastHeartbeatTime": LONG_AGO,
    }
    fake.serve_groups("config.openshift.io")
    fake.lists("nodes", down)
    fake.lists("pods", pod("web", namespace="openshift-console"))
    return fake


def test_the_hint_is_a_command_that_gets_the_data(silent_node, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    lines = [journal(x, klog(x, "SyncLoop"), host="alpha") + "\n" for x in range(0, 600, 30)]
    silent_node.answer("*/logs/journal*", "".join(lines))
    silent_node.collect(rules=["claim-unbound"])
    first = analyzer.load(silent_node.archive, rules=["node-not-ready", "stuck-connection"])

    hint = "whystuck collect more.tar.gz --rule stuck-connection --node alpha"
    assert f"Collect: {hint}\n" in first.render()
    whystuck(*shlex.split(hint)[1:], "--client", silent_node.kubectl)
    both = analyzer.load(silent_node.archive, "more.tar.gz")
    assert check(both, "stuck-connection").status == "clear"


def test_the_hint_does_not_offer_what_has_just_failed(silent_node):
    silent_node.fail("*/proxy/*", "Forbidden", "no")

    stuck = check(silent_node.case(), "stuck-connection")

    assert stuck.could_explain
    assert stuck.collect.startswith("oc adm node-logs alpha")
