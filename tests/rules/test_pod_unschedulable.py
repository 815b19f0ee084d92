"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import listing, resource, table
from placement_inputs import (
    CONTROL_PLANE,
    NOW,
    chain,
    claim,
    control_plane,
    findings,
    happened,
    node,
    node_terms,
    notes,
    pending,
    started,
    volume,
)
from support import check, found, iso, klog, load

RULE = "pod-unschedulable"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TAINTS = "node(s) had untolerated taint(s)"
LABELS = "node(s) didn't match Pod's node affinity/selector"
CORDONED = "node(s) were unschedulable"
RESERVED = "1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }"
NODES = [control_plane(), node("a", {"disk": "ssd"}), node("b", {"disk": "hdd"})]
WEB = {"labels": {"app": "web"}}
NEAR_WEB = {
    "topologyKey": "kubernetes.io/hostname",
    "labelSelector": {"matchLabels": WEB["labels"]},
}


def only(folder, *objects):
    [finding] = findings(folder, RULE, *objects)
    return finding


def pasted(folder, *lines):
    return found(load(folder, {"paste.txt": list(lines)}), RULE)


@pytest.mark.parametrize(
    ("reasons", "cause"),
    [
        (f"{RESERVED}, 2 Insufficient cpu", "insufficient-cpu"),
        ("1 Insufficient cpu, 3 Insufficient memory", "insufficient-memory"),
        (f"2 Insufficient example.com/fpga, 1 {LABELS}", "insufficient-resource"),
        ("1 node(s) had untolerated taint {team: a}", "taint"),
        ("3 Too many pods", "too-many-pods"),
        ("3 Insufficient pods", "too-many-pods"),
        (f"{RESERVED}, 2 node(s) were unschedulable", "cordoned"),
        ("3 node(s) had taint {team: a}, that the pod didn't tolerate", "taint"),
        ("3 node(s) had taints that the pod didn't tolerate", "taint"),
        ("3 node(s) didn't have free ports for the requested pod ports", "host-port"),
        ("3 node(s) had volume node affinity conflict", "volume-affinity"),
        ("3 node(s) didn't match PersistentVolume's node affinity", "volume-affinity"),
        ("3 node(s) exceed max volume count", "volume-limit"),
        ("3 node(s) did not have enough free storage", "volume-capacity"),
        (
            "3 node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod "
            "access mode",
            "volume-in-use",
        ),
        ("3 node(s) didn't match pod affinity rules", "pod-affinity"),
        ("3 node(s) didn't satisfy existing pods anti-affinity rules", "pod-anti-affinity"),
        (
            "3 node(s) didn't match pod affinity/anti-affinity, "
            "3 node(s) didn't match pod anti-affinity rules",
            "pod-anti-affinity",
        ),
        (
            "3 node(s) didn't match pod topology spread constraints (missing required label)",
            "topology-spread",
        ),
        (
            f"3 {TAINTS}. no new claims to deallocate, preemption: 0/3 nodes are available: "
            "3 Insufficient cpu.",
            "taint",
        ),
        (f"{RESERVED}, 2 refused by a plugin of our own", None),
    ],
)
def test_the_message_alone_gives_the_cause(tmp_path, reasons, cause):
    finding = only(tmp_path, pending("web-0", reasons))
    assert (finding.facts["cause"], finding.is_alarm) == (cause, True)
    assert "preemption" not in notes(finding)


def test_a_shortfall_compares_the_request_with_what_is_free(tmp_path):
    others = [
        started("x", "a", requests={"cpu": "3"}),
        started("y", "b", requests={"cpu": "2500m"}),
    ]
    pod = pending("web-0", f"1 {TAINTS}, 2 Insufficient cpu", requests={"cpu": "2"})
    finding = only(tmp_path, *NODES, *others, pod)
    assert "b has the most room: 1.5 cpu free of 4 cpu" in notes(finding)


def test_room_is_not_claimed_when_the_input_lacks_the_nodes_other_pods(tmp_path):
    pod = pending("web-0", f"1 {TAINTS}, 2 Insufficient cpu", requests={"cpu": "2"})
    assert "not all pods of a are in the input" in notes(only(tmp_path, *NODES, pod))


def test_the_resource_that_no_empty_node_has_is_the_cause(tmp_path):
    reasons = f"1 {TAINTS}, 2 Insufficient cpu, 2 Insufficient memory"
    finding = only(
        tmp_path, *NODES, pending("web-0", reasons, requests={"cpu": 1, "memory": "64Gi"})
    )
    assert finding.facts["cause"] == "insufficient-memory"
    assert "64Gi memory, more than any usable node has" in finding.title


@pytest.mark.parametrize(
    ("selector", "affinity", "cause", "detail"),
    [
        ({"disk": "nvme", "kubernetes.io/hostname": "a"}, None, "node-selector", "disk=nvme"),
        ({}, ("disk", "In", "nvme"), "node-affinity", "disk in (nvme)"),
        ({"disk": "ssd"}, ("zone", "Exists"), "node-affinity", "zone"),
        ({"disk": "nvme"}, ("disk", "Exists"), "node-selector", "disk=nvme"),
        ({}, ("disk", "NotIn", "ssd", "hdd"), "node-affinity", "disk notin (ssd,hdd)"),
    ],
)
def test_the_spec_tells_the_selector_from_the_affinity(tmp_path, selector, affinity, cause, detail):
    required = {"nodeAffinity": {REQUIRED: node_terms(*affinity)}} if affinity else {}
    pod = pending("web-0", f"1 {TAINTS}, 2 {LABELS}", nodeSelector=selector, affinity=required)
    facts = only(tmp_path, *NODES, pod).facts
    assert (facts["cause"], facts["detail"]) == (cause, detail)


def test_the_taint_of_the_selected_node_is_named_where_the_message_hides_it(tmp_path):
    gpu = node("g", {"pool": "gpu"}, taints=["dedicated=ml:NoSchedule", "old:PreferNoSchedule"])
    pod = pending("web-0", f"2 {TAINTS}, 2 {LABELS}", nodes=4, nodeSelector={"pool": "gpu"})
    facts = only(tmp_path, *NODES, gpu, pod).facts
    assert (facts["cause"], facts["detail"]) == ("taint", "dedicated=ml:NoSchedule")


@pytest.mark.parametrize(
    ("closed", "selector", "cause", "confidence"),
    [
        (RESERVED, {"pool": "x"}, "node-selector", "confirmed"),
        (RESERVED, {CONTROL_PLANE: ""}, "taint", "probable"),
        (f"1 {TAINTS}", {"pool": "x"}, "node-selector", "probable"),
        (f"9 {TAINTS}", {"pool": "x"}, None, "probable"),
        ("1 node(s) had untolerated taint {team: a}", {"pool": "x"}, None, "probable"),
        ("1 node(s) had untolerated taint {team: x}", {"pool": "x"}, "taint", "probable"),
        (f"1 {CORDONED}", {"pool": "x"}, None, "probable"),
    ],
)
def test_without_the_nodes_the_selector_may_be_met_by_a_closed_one(
    tmp_path, closed, selector, cause, confidence
):
    finding = only(tmp_path, pending("web-0", f"{closed}, 2 {LABELS}", nodeSelector=selector))
    assert (finding.facts["cause"], finding.confidence) == (cause, confidence)


@pytest.mark.parametrize(
    "others",
    [
        "node is filtered out by the prefilter result",
        "node(s) didn't satisfy plugin(s) [NodeAffinity]",
    ],
)
def test_a_pod_that_names_its_node_gets_the_reason_of_that_node(tmp_path, others):
    reasons = f"1 node(s) had untolerated taint {{team: a}}, 2 {others}"
    assert only(tmp_path, pending("agent-x7k2p", reasons)).facts["cause"] == "taint"


def test_many_workloads_behind_cordoned_nodes_are_one_finding(tmp_path):
    nodes = [control_plane(), node("a", cordoned=True), node("b", cordoned=True)]
    reasons = f"1 {TAINTS}, 2 node(s) were unschedulable"
    finding = only(tmp_path, *nodes, *(pending(f"{x}-0", reasons) for x in ("web", "db", "api")))
    assert (finding.facts["workloads"], finding.severity) == (3, "high")
    assert finding.advice.now[0].command == "kubectl uncordon a"


@pytest.mark.parametrize("reasons", [f"3 {TAINTS}", f"2 {TAINTS}, 1 Insufficient cpu"])
def test_a_pod_waits_for_a_node_that_is_down(tmp_path, reasons):
    down = node("a", ready="Unknown", taints=["node.kubernetes.io/unreachable:NoSchedule"])
    other = node("b", cpu="1", taints=[] if "cpu" in reasons else ["team=a:NoSchedule"])
    objects = [control_plane(), down, other, pending("web-0", reasons, requests={"cpu": 2})]
    assert findings(tmp_path, RULE, *objects) == []
    assert len(findings(tmp_path, "node-not-ready", *objects)) == 1


def test_a_node_that_is_down_is_not_blamed_if_the_pod_would_not_fit_on_it(tmp_path):
    down = node("a", ready="Unknown", taints=["node.kubernetes.io/unreachable:NoSchedule"])
    pod = pending("web-0", f"2 {TAINTS}, 1 Insufficient cpu", requests={"cpu": 64})
    assert chain(only(tmp_path, control_plane(), down, node("b"), pod)) == ["Pod/web-0"]


def test_anti_affinity_names_the_pods_in_the_way(tmp_path):
    peers = [started(f"web-{n}", on, metadata=WEB) for n, on in enumerate("ab")]
    reasons = f"1 {TAINTS}, 2 node(s) didn't match pod anti-affinity rules"
    pod = pending("web-2", reasons, affinity={"podAntiAffinity": {REQUIRED: [NEAR_WEB]}})
    assert "web-0 on a, and 1 more pod" in notes(only(tmp_path, *NODES, *peers, pod))


@pytest.mark.parametrize(("has_peer", "cause"), [(True, "too-many-pods"), (False, "pod-affinity")])
def test_a_pod_tied_to_a_peer_gets_the_reason_of_the_peers_node(tmp_path, has_peer, cause):
    reasons = f"1 {TAINTS}, 1 Too many pods, 1 node(s) didn't match pod affinity rules"
    pod = pending("cache-0", reasons, affinity={"podAffinity": {REQUIRED: [NEAR_WEB]}})
    peer = started("web-0", "a", metadata=WEB if has_peer else None)
    assert only(tmp_path, *NODES, peer, pod).facts["cause"] == cause


@pytest.mark.parametrize(("zone", "cause"), [("east", "cordoned"), ("north", "volume-affinity")])
def test_a_pod_tied_to_a_volume_gets_the_reason_of_the_volumes_node(tmp_path, zone, cause):
    nodes = [node("a", {"zone": "east"}, cordoned=True), node("b", {"zone": "west"})]
    disk = volume(phase="Bound", nodeAffinity={"required": node_terms("zone", "In", zone)})
    reasons = "1 node(s) had volume node affinity conflict, 1 node(s) were unschedulable"
    pod = pending("db-0", reasons, nodes=2, claims=["data"])
    finding = only(tmp_path, *nodes, disk, claim(phase="Bound", volumeName="pv-1"), pod)
    assert finding.facts["cause"] == cause


def test_a_host_port_names_its_user(tmp_path):
    ports = [{"containerPort": 80, "hostPort": 8080}]
    pod = pending("web-0", f"1 {TAINTS}, 2 node(s) didn't have free ports", ports=ports)
    finding = only(tmp_path, *NODES, started("proxy", "a", ports=ports), pod)
    assert (finding.facts["detail"], "proxy on a" in notes(finding)) == ("8080/TCP", True)


def test_a_spread_shows_the_count_in_each_domain(tmp_path):
    spread = {**NEAR_WEB, "topologyKey": "disk", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    reasons = f"1 {TAINTS}, 2 node(s) didn't match pod topology spread constraints"
    pod = pending("web-1", reasons, topologySpreadConstraints=[spread])
    finding = only(tmp_path, *NODES, started("web-0", "a", metadata=WEB), pod)
    assert "now 0 in hdd and 1 in ssd" in notes(finding)


def test_a_gate_is_named(tmp_path):
    facts = only(tmp_path, pending("web-0", schedulingGates=[{"name": "example.com/x"}])).facts
    assert (facts["cause"], facts["detail"]) == ("scheduling-gate", "example.com/x")


@pytest.mark.parametrize(("name", "about_default"), [("default-scheduler", True), ("own", False)])
def test_a_pod_without_a_condition_has_no_scheduler(tmp_path, name, about_default):
    finding = only(tmp_path, *NODES, pending("web-0", schedulerName=name))
    assert (finding.facts["cause"], finding.facts["detail"]) == ("no-scheduler", name)
    assert ("kube-scheduler" in finding.advice.now[0].text) == about_default


def test_waits_that_are_expected_raise_no_alarm(tmp_path):
    full = "3 Insufficient cpu"
    job = {"ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "report"}]}
    results = findings(
        tmp_path,
        RULE,
        pending("new-0", full, age=10),
        pending("report-x2x4z", full, metadata=job),
        pending("queued-0", schedulingGates=[{"name": "kueue.x-k8s.io/admission"}]),
        pending("scaled-0", full, age=200),
        happened("Pod/scaled-0", "TriggeredScaleUp", "pod triggered scale-up"),
        pending("deleted-0", full, metadata={"deletionTimestamp": iso(NOW)}),
    )
    assert [each.severity for each in results] == ["low", "low"]


def test_an_old_warning_of_a_pod_that_runs_is_clear(tmp_path):
    old = happened("Pod/web-0", "FailedScheduling", "0/3 nodes are available: 3 Insufficient cpu.")
    assert findings(tmp_path, RULE, started("web-0", "a"), old) == []


@pytest.mark.parametrize(("ready", "leads"), [(2, 0), (1, 1)])
def test_an_event_alone_is_stale_if_the_workload_is_whole(tmp_path, ready, leads):
    status = {"readyReplicas": ready, "updatedReplicas": 2}
    web = resource("apps/v1", "Deployment", "web", "shop", 0, spec={"replicas": 2}, status=status)
    message = "0/3 nodes are available: 3 Insufficient cpu."
    refused = happened("Pod/web-6d5f7c9b8d-2xk4q", "FailedScheduling", message)
    assert len(findings(tmp_path, RULE, web, refused)) == leads


def test_the_schedulers_log_gives_a_lead_unless_the_pod_was_bound_later(tmp_path):
    error = 'err="0/3 nodes are available: 3 Insufficient memory."'
    refused = [
        klog(1, f'"Unable to schedule pod; no fit; waiting" pod="shop/{name}" {error}')
        for name in ("web-0", "db-0")
    ]
    bound = klog(9, '"Successfully bound pod to node" pod="shop/db-0" node="a"')
    [lead] = pasted(tmp_path, *refused, bound)
    assert (lead.subject.name, lead.facts["cause"]) == ("web-0", "insufficient-memory")
    assert lead.confidence == "possible"


PODS = table(
    ("NAME", "READY", "STATUS", "RESTARTS", "AGE"), ("web-0", "0/1", "Pending", "0", "25m")
)


def test_a_message_without_a_name_belongs_to_the_only_pending_pod(tmp_path):
    [finding] = pasted(tmp_path, *PODS, "", "0/3 nodes are available: 3 Insufficient cpu.")
    assert (finding.subject.name, finding.facts["cause"]) == ("web-0", "insufficient-cpu")


def test_a_table_alone_asks_for_the_reason(tmp_path):
    [finding] = pasted(tmp_path, "$ kubectl get pods -n shop", *PODS)
    assert finding.facts["cause"] is None
    assert finding.advice.now[0].command == "kubectl get pod web-0 -n shop -o yaml"


def test_without_pods_nothing_is_checked(tmp_path):
    case = load(tmp_path, {"a.json": listing(*NODES)})
    assert check(case, RULE).status == "not_checked"


def test_a_reason_that_is_not_known_still_has_advice(tmp_path):
    [finding] = pasted(tmp_path, "0/3 nodes are available: 3 node(s) failed a custom plugin.")
    assert finding.facts["cause"] is None
    assert finding.advice.now


def described_beside(folder, selector, closed, *node_rows):
    """A pod as `describe` prints it, after a table of nodes. Reconstructed."""
    message = f"0/3 nodes are available: {closed}, 2 {LABELS}."
    header = ("NAME", "STATUS", "ROLES", "AGE", "VERSION", "NODE-POOL")
    rows = [(name, status, role, "9d", "v1.29.4", *more) for name, status, role, *more in node_rows]
    [finding] = pasted(
        folder,
        *table(header[: len(rows[0])], *rows),
        "",
        *("Name:  web-0", "Namespace:  shop", "Node:  <none>", "Status:  Pending"),
        *("Containers:", "  app:", "    Image:  web", "QoS Class:  BestEffort"),
        *(f"Node-Selectors:  {selector}", "Tolerations:  <none>", "Events:"),
        "  Type     Reason            Age  From               Message",
        f"  Warning  FailedScheduling  9m   default-scheduler  {message}",
    )
    return finding


@pytest.mark.parametrize(
    ("status", "reason", "pool", "cause"),
    [
        ("Ready,SchedulingDisabled", CORDONED, "old", "cordoned"),
        ("Ready", TAINTS, "old", "taint"),
        ("Ready,SchedulingDisabled", CORDONED, "new", "node-selector"),
    ],
)
def test_label_columns_show_whether_the_selector_is_met(tmp_path, status, reason, pool, cause):
    nodes = ("a", status, "<none>", pool), *((name, "Ready", "<none>", "new") for name in "bc")
    finding = described_beside(tmp_path, "example.com/node-pool=old", f"1 {reason}", *nodes)
    assert finding.facts["cause"] == cause


@pytest.mark.parametrize(
    ("selector", "role", "cause"),
    [
        ("pool=old", "<none>", None),
        ("<none>", "<none>", None),
        ("pool=old", "control-plane", "node-selector"),
        ("kubernetes.io/hostname=a", "<none>", "cordoned"),
        ("node-role.kubernetes.io/infra=", "infra", "cordoned"),
    ],
)
def test_a_table_without_labels_cannot_clear_a_cordoned_worker(tmp_path, selector, role, cause):
    nodes = ("a", "Ready,SchedulingDisabled", role), *((x, "Ready", "<none>") for x in "bc")
    finding = described_beside(tmp_path, selector, f"1 {CORDONED}", *nodes)
    assert (finding.facts["cause"], finding.is_alarm) == (cause, True)
    assert cause or finding.title.endswith("are cordoned, or there are none")
