"""Whose logs and dumps are read, and that the analysis knows whose they are."""

import pytest
from fake_cluster import DUMP, LONG_AGO, node, pod
from support import alarms, check, journal, klog, pod_log

from analyzer.collect import logs, plan

LISTING = '<pre>\n<a href="pods/">pods/</a>\n</pre>\n'


def test_logs_are_read_of_unhealthy_pods_and_of_the_control_plane(fake):
    agent = [{"kind": "DaemonSet", "name": "etcd-agent"}]
    fake.lists(
        "pods",
        pod("fine"),
        pod("web", "crashing"),
        pod("slow", "not-ready"),
        pod("new", "creating"),
        pod("etcd-beta", "not-ready", namespace="kube-system", on="beta", container="etcd"),
        pod("etcd-agent-1", namespace="kube-system", ownerReferences=agent),
    )
    fake.answer("*/log[?]*", pod_log(0, "serving") + "\n")
    fake.answer("*/web/log[?]*", pod_log(0, "panic: no database") + "\n")

    case = fake.case()

    assert sorted(each.partition("/pods/")[2] for each in fake.requested(r"/log\?")) == [
        "etcd-beta/log?container=etcd&timestamps=true&tailLines=20000",
        "slow/log?container=app&timestamps=true&tailLines=2000",
        "web/log?container=app&timestamps=true&tailLines=2000&previous=true",
    ]
    origins = case.logs.select("node", "namespace", "pod", "container").collect().rows()
    assert ("beta", "kube-system", "etcd-beta", "etcd") in origins
    assert ("alpha", "shop", "web", "app") in origins
    assert "no database" in str(alarms(case, "crash-loop")[0].citations)


def test_the_limit_drops_replicas_before_workloads(fake, monkeypatch):
    monkeypatch.setitem(plan.MAX_PODS, "pod-logs", 2)
    owner = [{"kind": "ReplicaSet", "name": "a"}]
    replicas = [pod(f"a-{n}", "crashing", ownerReferences=owner) for n in range(3)]
    fake.lists("pods", *replicas, pod("z", "crashing"))

    [cut] = fake.collect().failed

    assert sorted(each.split("/")[6] for each in fake.requested(r"/log\?")) == ["a-0", "z"]
    assert (cut.outcome, cut.message) == ("over-limit", "2 of 4 pods were read")


def test_a_large_log_keeps_its_last_lines(fake, monkeypatch):
    monkeypatch.setattr(logs, "MAX_LOG_BYTES", 9)
    fake.lists("pods", pod("web", "not-ready"))
    fake.answer("*/log[?]*", "first\nsecond\nthird\n")

    fake.collect()

    assert fake.files()["namespaces/shop/pods/web/app/app/logs/current.log"] == "third\n"


def test_two_dumps_are_taken_of_named_not_ready_and_stuck_nodes(fake):
    fake.lists("nodes", node("fine"), node("down", "Unknown"), node("named"))
    fake.lists(
        "pods",
        pod("a", "creating", on="slow"),
        pod("b", on="held", deletionTimestamp=LONG_AGO),
        pod("c", "crashing", on="fine"),
    )
    fake.answer("*/debug/pprof/*", DUMP)

    case = fake.case(nodes=["node/named"], interval=0)

    dumps = case.sql("select node, count(distinct time) from dumps group by 1 order by 1").rows()
    assert dumps == [("down", 2), ("held", 2), ("named", 2), ("slow", 2)]
    assert check(case, "throttled-lock").status == "clear"


def test_a_refused_dump_is_the_reason_and_is_not_waited_for(fake):
    fake.fail("*/proxy/*", "Forbidden", "cannot get nodes/proxy")

    case = fake.case(nodes=["alpha"], interval=3600)

    assert check(case, "throttled-lock").reason == (
        "no goroutine dump: collecting the first goroutine dump of alpha was refused "
        "(cannot get nodes/proxy)"
    )


@pytest.mark.parametrize(
    ("groups", "served"),
    [
        (["config.openshift.io"], "*/logs/journal[?]unit=kubelet*"),
        ([], "*/logs/[?]query=kubelet*"),
        ([], "*/logs/kubelet.log"),
    ],
)
def test_the_kubelets_log_is_read_where_it_is_served(fake, groups, served):
    fake.serve_groups(*groups)
    fake.answer("*/logs/*", LISTING.replace("pods/", "kubelet.log"))
    fake.answer(served, klog(0, "Starting kubelet") + "\n")

    case = fake.case(nodes=["alpha"])

    assert case.logs.select("node", "component").collect().rows() == [("alpha", "kubelet")]


def test_a_journal_with_a_warning_above_it_is_a_log(fake):
    fake.answer("*/logs/*", f"-- Journal begins --\n{journal(0, 'Started', host='alpha')}\n")

    fake.collect(nodes=["alpha"])

    assert "nodes/alpha/alpha_logs_kubelet" in fake.files()


@pytest.mark.parametrize(
    "body", [LISTING, "", "-- No entries --\n", "\nlog not found for kubelet\n"]
)
def test_a_kubelet_that_serves_no_log_is_the_reason_and_no_problem(fake, body):
    fake.answer("*/logs/*", body)

    case = fake.case(nodes=["alpha"])

    assert "this kubelet does not serve its log" in check(case, "stuck-connection").reason
    assert not case.problems


@pytest.mark.parametrize("name", ["..", "../../x", "--token=x", "a/exec?command=x", "a b", "a\n"])
def test_a_name_from_the_cluster_becomes_no_option_url_or_path(fake, name):
    fake.serve_groups(name, "apps", versions=(name, "v1"))
    fake.lists("nodes", node(name, "False"))
    fake.lists(
        "pods",
        pod(name, "crashing"),
        pod("a", "crashing", namespace=name),
        pod("b", "crashing", container=name),
        pod("c", "creating", on=name),
    )

    fake.collect()

    assert [each for each in [*fake.commands, *fake.files()] if name in each] == []
    assert fake.requested(r"/log\?|/proxy/") == []
