"""What each kind gives, in each format. All objects here are synthetic."""

import pytest
from parsing import (
    FORMATS,
    as_json,
    as_minified,
    as_yaml,
    event,
    listed,
    machine,
    node,
    parse,
    pod,
    resource,
)
from support import at, iso

from analyzer.kinds import (
    CSRS,
    MACHINE_CONFIG_POOLS,
    MACHINES,
    NODES,
    OBJECTS,
    POD_DISRUPTION_BUDGETS,
    PODS,
)
from analyzer.schema.objects import ALERTS, CLUSTERS, CONDITIONS, CONTAINERS, EVENTS, VERSIONS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.rollouts import NODE_REVISIONS, REVISIONS

CONFIG = "config.openshift.io/v1"
BIG_ID = 0xFEDCBA9876543211


@pytest.fixture(params=FORMATS)
def read(request):
    return lambda *items: parse(request.param(listed(*items)))


def without_kind(value):
    return {key: each for key, each in value.items() if key not in ("kind", "apiVersion")}


def test_old_style_event(read):
    parsed = read(event(first=5, last=65, count=3))
    assert parsed.rows(EVENTS, "kind name reason component count first_time time form") == [
        ("Node", "worker-1", "NodeNotReady", "node-controller", 3, at(5), at(65), "object")
    ]


def test_new_style_event_has_its_series(read):
    new = event(
        firstTimestamp=None,
        lastTimestamp=None,
        count=None,
        source={},
        eventTime="2024-03-05T10:00:01.500000Z",
        series={"count": 7, "lastObservedTime": iso(99)},
        reportingComponent="default-scheduler",
        reportingInstance="default-scheduler-kube-scheduler-6d5f7c9b8d-9lm2z",
    )
    assert read(new).rows(EVENTS, "first_time time count component host") == [
        (at(1.5), at(99), 7, "default-scheduler", None)
    ]


def test_events_api_spelling(read):
    fields = {
        "regarding": {"kind": "Pod", "name": "web-1"},
        "note": "Pulled",
        "eventTime": "null",
        "deprecatedCount": 2,
        "deprecatedFirstTimestamp": iso(1),
        "deprecatedLastTimestamp": iso(2),
        "deprecatedSource": {"component": "kubelet", "host": "worker-1"},
    }
    parsed = read(resource("events.k8s.io/v1", "Event", "e", "shop", **fields))
    assert parsed.rows(EVENTS, "name message count first_time time host") == [
        ("web-1", "Pulled", 2, at(1), at(2), "worker-1")
    ]


def test_event_with_no_times_falls_back_on_its_creation(read):
    parsed = read(event(firstTimestamp=None, lastTimestamp="0001-01-01T00:00:00Z"))
    assert parsed.rows(EVENTS, "first_time time") == [(at(0), at(0))]


@pytest.mark.parametrize(
    "message",
    ["word " * 60 + "end", "a: b\n- c\nvolumes:\n- d", "\x1b[31m é", "x - *ptr\n", "1e999"],
)
def test_awkward_messages_come_through_whole(read, message):
    assert read(event(message=message)).rows(EVENTS, "message") == [(message,)]


def test_quotes_that_a_mail_program_curled_are_not_part_of_a_value(read):
    parsed = read(node(ready="\u201cTrue\u201d"))
    assert parsed.rows(NODES, "ready") == [("True",)]


def test_node_and_its_conditions(read):
    parsed = read(node(ready="Unknown"))
    assert parsed.rows(NODES, "name roles addresses ready kubelet_version boot_id") == [
        ("worker-1", ["worker"], ["192.0.2.1"], "Unknown", "v1.23.3", "boot-a")
    ]
    assert parsed.rows(CONDITIONS, "kind name type status time heartbeat") == [
        ("Node", "worker-1", "Ready", "Unknown", at(30), at(90))
    ]


def test_pod_and_both_runs_of_its_container(read):
    parsed = read(pod())
    assert parsed.rows(PODS, "namespace name node restarts") == [("shop", "web-1", "worker-1", 4)]
    assert parsed.rows(CONTAINERS, "previous state reason exit_code finished") == [
        (False, "waiting", "CrashLoopBackOff", None, None),
        (True, "terminated", "OOMKilled", 137, at(20)),
    ]


def test_machines(read):
    owner = [{"kind": "MachineSet", "name": "pool-a"}]
    parsed = read(machine(deletionTimestamp=iso(9), ownerReferences=owner), machine("new-1", None))
    assert parsed.rows(MACHINES, "phase deleted machine_set api") == [
        ("Running", at(9), "pool-a", "machine.openshift.io"),
        (None, None, None, "machine.openshift.io"),
    ]


def test_kinds_of_other_groups_are_not_ours(read):
    parsed = read(
        resource("longhorn.io/v1beta1", "Node", "disk-1"),
        resource("audit.k8s.io/v1", "Event", "a", reason="x"),
    )
    assert list(parsed.frames) == [OBJECTS]
    assert parsed.rows(OBJECTS, "kind group") == [("Node.longhorn.io", "longhorn.io")]


def test_cluster_version_and_infrastructure(read):
    history = [
        {"version": "4.11.0", "state": "Partial", "startedTime": iso(60), "completionTime": None},
        {"version": "4.10.3", "state": "Completed", "completionTime": iso(30)},
    ]
    platform = {"infrastructureName": "demo-x", "platformStatus": {"type": "AWS"}}
    parsed = read(
        resource(
            CONFIG,
            "ClusterVersion",
            "version",
            spec={"clusterID": "c1"},
            status={"history": history},
        ),
        resource(CONFIG, "Infrastructure", "cluster", status=platform),
    )
    assert parsed.rows(VERSIONS, "version state started completed") == [
        ("4.11.0", "Partial", at(60), None),
        ("4.10.3", "Completed", None, at(30)),
    ]
    assert parsed.rows(CLUSTERS, "id infrastructure platform") == [
        ("c1", None, None),
        (None, "demo-x", "aws"),
    ]


def test_objects_that_steer_a_rollout(read):
    degraded = [{"type": "Degraded", "status": "True"}]
    nodes = [{"nodeName": "master-0", "currentRevision": 3, "targetRevision": 4}]
    parsed = read(
        resource("v1", "ConfigMap", "revision-status-4", "openshift-etcd", data={"reason": "why"}),
        resource("operator.openshift.io/v1", "Etcd", "cluster", status={"nodeStatuses": nodes, "latestAvailableRevision": 5}),
        resource("policy/v1", "PodDisruptionBudget", "db", "shop", status={"disruptionsAllowed": 0, "desiredHealthy": 2}),
        resource("certificates.k8s.io/v1", "CertificateSigningRequest", "csr-1", spec={"username": "system:node:a"}),
        resource("machineconfiguration.openshift.io/v1", "MachineConfigPool", "worker", status={"machineCount": 3, "conditions": degraded}),
        resource(CONFIG, "ClusterOperator", "etcd", status={"conditions": degraded}),
    )  # fmt: skip
    assert parsed.rows(REVISIONS, "namespace revision reason") == [("openshift-etcd", 4, "why")]
    assert parsed.rows(NODE_REVISIONS, "kind node current target latest") == [("Etcd", "master-0", 3, 4, 5)]  # fmt: skip
    assert parsed.rows(POD_DISRUPTION_BUDGETS, "name allowed needed") == [("db", 0, 2)]
    assert parsed.rows(CSRS, "requester state") == [("system:node:a", "Pending")]
    assert parsed.rows(MACHINE_CONFIG_POOLS, "name machines paused") == [("worker", 3, False)]
    assert parsed.rows(CONDITIONS, "kind") == [("MachineConfigPool",), ("ClusterOperator",)]


def test_typed_list_lends_its_kind_to_its_items():
    bare = {"metadata": {"name": "worker-1"}}
    parsed = parse(as_minified({"kind": "NodeList", "apiVersion": "v1", "items": [bare]}))
    assert parsed.rows(NODES, "name") == [("worker-1",)]


@pytest.mark.parametrize("write", FORMATS)
def test_items_with_no_kind_are_known_by_shape(write):
    parsed = parse(
        write({"items": [without_kind(each) for each in (node(), pod(), event(), machine())]})
    )
    assert [len(parsed[table]) for table in (NODES, PODS, EVENTS, MACHINES)] == [1, 1, 1, 1]


def test_bare_array_and_self_link():
    items = [
        {"metadata": {"name": "a", "selfLink": "/api/v1/nodes/a"}},
        {"metadata": {"name": "b", "selfLink": "/apis/metrics.k8s.io/v1beta1/nodes/b"}},
    ]
    assert parse(as_minified(items)).rows(NODES, "name") == [("a",)]


def test_old_internal_form():
    item = {
        "name": "worker-1",
        "Spec": {"Unschedulable": True},
        "Status": {"NodeInfo": {"KubeletVersion": "v1.7.6"}, "Conditions": [{"Type": "Ready", "Status": "False"}]},
    }  # fmt: skip
    parsed = parse(as_json({"selfLink": "/api/v1/nodes", "Items": [item]}))
    assert parsed.rows(NODES, "name unschedulable kubelet_version ready") == [
        ("worker-1", True, "v1.7.6", "False")
    ]


def test_insights_compacted_events():
    item = {"namespace": "shop", "lastTimestamp": "2024-03-05T12:00:07+02:00", "reason": "Failed"}
    parsed = parse(as_json({"items": [item]}))
    assert parsed.rows(EVENTS, "namespace reason time kind") == [("shop", "Failed", at(7), None)]


@pytest.mark.parametrize("write", [as_minified, as_json, lambda value: "---\n" + as_yaml(value)])
def test_watch_stream(write):
    states = [{"type": "MODIFIED", "object": node(ready=ready)} for ready in ("True", "Unknown")]
    assert parse("".join(map(write, states))).rows(NODES, "ready") == [("True",), ("Unknown",)]


def test_one_line_object_with_its_keys_in_another_order():
    assert len(parse(as_minified(dict(reversed(node().items()))))[NODES]) == 1


def test_etcd_ids_keep_all_64_bits_and_dummy_endpoints_are_dropped():
    status = {"header": {"member_id": BIG_ID}, "leader": BIG_ID, "raftTerm": 9, "dbSize": 4096}
    members = [{"ID": BIG_ID, "name": "m0", "clientURLs": ["unixs://192.0.2.1:0", "https://[2001:db8::1]:2379"]}]  # fmt: skip
    answers = [
        {"header": {"cluster_id": 1}, "members": members},
        [{"Endpoint": "https://192.0.2.1:2379", "Status": status}],
        [{"endpoint": "unixs://192.0.2.1:0", "health": False}],
        {"header": {"cluster_id": 1}, "alarms": [{"memberID": float(BIG_ID), "alarm": 1}]},
    ]
    parsed = parse("".join(map(as_minified, answers)))
    assert parsed.rows(ETCD_MEMBERS, "id address healthy leader term alarm") == [
        ("fedcba9876543211", "2001:db8::1", None, None, None, None),
        ("fedcba9876543211", "192.0.2.1", True, True, 9, None),
        (None, None, None, None, None, "NOSPACE"),
    ]


@pytest.mark.parametrize(
    ("value", "versions"),
    [
        ({"info": {"major": "1", "gitVersion": "v1.31.2"}}, [("Kubernetes", "v1.31.2")]),
        ({"major": "1", "gitVersion": "v1.8.4"}, [("Kubernetes", "v1.8.4")]),
        ({"clientVersion": {"gitVersion": "v1.30.0"}}, []),
        (
            {"clientVersion": {}, "serverVersion": {"gitVersion": "v1.23.3"}, "openshiftVersion": "4.10.3"},
            [("Kubernetes", "v1.23.3"), ("OpenShift", "4.10.3")],
        ),
    ],
)  # fmt: skip
def test_only_the_servers_version_counts(value, versions):
    assert parse(as_minified(value)).rows(VERSIONS, "product version") == versions


def test_only_firing_alerts_count():
    def alert(name, state):
        return {"labels": {"alertname": name, "severity": "critical"}, "state": state, "activeAt": iso(3)}  # fmt: skip

    rules = [{"alerts": [alert("etcdNoLeader", "firing"), alert("Soon", "pending")]}]
    prometheus = {"status": "success", "data": {"groups": [{"rules": rules}]}}
    alertmanager = [{"labels": {"alertname": "Watchdog"}, "startsAt": iso(4)}]
    assert parse(as_minified(prometheus) + as_json(alertmanager)).rows(ALERTS, "name severity time") == [
        ("etcdNoLeader", "critical", at(3)),
        ("Watchdog", None, at(4)),
    ]  # fmt: skip


def test_only_a_series_may_be_half_an_hour_behind(read):
    about = {"kind": "Pod", "name": "web-1", "uid": "u1", "fieldPath": "spec.containers{web}"}
    fields = {"regarding": about, "eventTime": iso(1), "series": {"count": 2, "lastObservedTime": iso(5)}}  # fmt: skip
    parsed = read(resource("events.k8s.io/v1", "Event", "e", "shop", **fields), event(count=9))
    assert parsed.rows(EVENTS, "count time lag_seconds object_uid container") == [
        (2, at(5), 1800, "u1", "web"),
        (9, at(0), None, None, None),
    ]


def test_an_oauth_token_is_not_an_object_since_its_name_is_the_token(read):
    parsed = read(resource("oauth.openshift.io/v1", "OAuthAccessToken", "planted"))
    assert (parsed.frames, parsed.kinds) == ({}, {"secret"})
