"""Faults whose evidence is spread over several objects or forms. All inputs are synthetic."""

from collections import Counter

import pytest
from manifests import condition, event, listing, node, resource, table
from starting_pods import NOW, analyse, pod, waiting, warning
from support import alarms, found, iso, load

BY_HAND = "kubernetes.io/no-provisioner"
PODS = ("NAME", "READY", "STATUS", "RESTARTS", "AGE")


def described(*lines):
    head = "Name:  web-0", "Namespace:  shop", "Node:  worker-1/192.0.2.1"
    return [*head, *lines, "QoS Class:  BestEffort", "Tolerations:  <none>", "Events:  <none>"]


def test_a_volume_that_is_tied_to_a_node_that_is_gone(tmp_path):
    refused = condition("PodScheduled", "False", 0, 'nodeinfo not found for node name "old-1"')
    spec = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    status = {"phase": "Pending", "conditions": [refused]}
    case = analyse(tmp_path, resource("v1", "Pod", "db-0", "shop", 0, spec=spec, status=status))
    assert case.findings[0].facts["cause"] == "volume-affinity"


def test_a_volume_with_no_known_holder_waits_for_the_one_node_that_is_down(tmp_path):
    silent = node("worker-2") | {"status": {"conditions": [condition("Ready", "Unknown", 0)]}}
    error = (
        'Multi-Attach error for volume "data" Volume is already exclusively attached to one node'
    )
    stuck = pod(waiting("ContainerCreating")), warning("FailedAttachVolume", error)
    assert analyse(tmp_path, silent, *stuck).findings[0].rule == "node-not-ready"


def test_a_described_readiness_gate(tmp_path):
    paste = described(
        *("Status:  Running", "Containers:", "  app:", "    State:  Running", "    Ready:  True"),
        *("Readiness Gates:", "  Type                 Status", "  example.com/healthy  <none>"),
        *("Conditions:", "  Type              Status", "  Ready             False"),
        "  ContainersReady   True",
    )
    pods = table(PODS, ("web-0", "1/1", "Running", 0, "9m"))
    [finding] = alarms(load(tmp_path, {"paste.txt": [*pods, "", *paste]}), "probe-failing")
    assert finding.facts["cause"] == "readiness-gate"


@pytest.mark.parametrize(("age", "count"), [("5s", 0), ("9m", 1)])
def test_a_claim_that_only_an_event_shows_is_as_young_as_its_pod(tmp_path, age, count):
    volume = "Volumes:", "  data:", "    Type:  PersistentVolumeClaim", "    ClaimName:  data"
    pending = described("Status:  Pending", "Containers:", "  app:", "    Image:  web", *volume)
    pending[2] = "Node:  <none>"
    waits = "Waiting for a volume to be created either by the external provisioner 'example.com'"
    events = table(
        ("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"),
        ("5s", "Normal", "ExternalProvisioning", "persistentvolumeclaim/data", waits),
    )
    paste = [*table(PODS, ("web-0", "0/1", "Pending", 0, age)), "", *pending, "", *events]
    assert len(alarms(load(tmp_path, {"paste.txt": paste}), "claim-unbound")) == count


def test_an_age_in_a_table_dates_the_yaml_beside_it(tmp_path):
    yaml = (
        *("$ kubectl get pod web-0 -n shop -o yaml", "apiVersion: v1", "kind: Pod", "metadata:"),
        *("  name: web-0", "  namespace: shop", f'  creationTimestamp: "{iso(0)}"'),
        *(f'  deletionTimestamp: "{iso(60)}"', "  finalizers: [example.com/flush]"),
    )
    pods = table(PODS, ("web-0", "0/1", "Terminating", 0, "30m"))
    assert alarms(load(tmp_path, {"paste.txt": [*pods, *yaml]}), "deletion-stuck")


def test_a_stateful_set_shows_the_size_that_its_claim_asks_for(tmp_path):
    columns = "NAME", "STATUS", "VOLUME", "CAPACITY", "ACCESS MODES", "STORAGECLASS", "AGE"
    claims = table(columns, ("data-db-0", "Pending", "", "", "", "local", "9m"))
    template = {
        "metadata": {"name": "data"},
        "spec": {"resources": {"requests": {"storage": "9Gi"}}},
    }
    spec = {"capacity": {"storage": "1Gi"}, "storageClassName": "local"}
    case = analyse(
        tmp_path,
        resource(
            "apps/v1", "StatefulSet", "db", "shop", 0, spec={"volumeClaimTemplates": [template]}
        ),
        resource(
            "v1", "PersistentVolume", "disk", None, 0, spec=spec, status={"phase": "Available"}
        ),
        resource("storage.k8s.io/v1", "StorageClass", "local", None, 0, provisioner=BY_HAND),
        files={"claims.txt": claims},
    )
    assert [each.facts["cause"] for each in found(case, "claim-unbound")] == ["capacity"]


def test_events_without_their_pods_give_a_few_leads_and_no_alarm(tmp_path):
    errors = {
        "FailedScheduling": "0/3 nodes are available: 3 Insufficient cpu.",
        "Failed": 'Failed to pull image "registry.example/app:9": manifest unknown',
        "Unhealthy": "Readiness probe failed: HTTP probe failed with statuscode: 503",
    }
    events = [
        event(0, reason, error, f"Pod/{reason.lower()}{app}-5d8f7c9b64-x7k2{replica}", until=NOW)
        for reason, error in errors.items()
        for app in range(20)
        for replica in "bcd"
    ]
    findings = load(tmp_path, {"events.json": listing(*events)}).findings
    assert not any(each.is_alarm for each in findings)
    assert findings[0].title.startswith("Pods of 20 workloads cannot be scheduled")
    assert Counter(each.rule for each in findings) == {
        "pod-unschedulable": 1,
        "image-pull": 5,
        "probe-failing": 5,
    }


REPLICAS = [f"web-7d4b9c8f6d-{each}" for each in ("bb2vz", "hh2vz", "zz2vz")]
FAULTS = [
    ("Pending", "FailedScheduling", "0/3 nodes are available: 3 Too many pods.", "too-many-pods"),
    ("ImagePullBackOff", "Failed", 'Failed to pull image "web:9": manifest unknown', "not-found"),
    ("CreateContainerConfigError", "Failed", 'Error: secret "db" not found', "missing-secret"),
    ("Running", "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503", "failing"),
    ("ContainerCreating", "FailedMount", 'MountVolume.SetUp failed for volume "nfs" : mount failed: exit status 32', "mount-failed"),
]  # fmt: skip


def unready(status, *names, age="40m"):
    return table(PODS, *((name, "0/1", status, 0, age) for name in names))


def described_events(*events):
    rows = ((type, reason, "52s (x38 over 39m)", "kubelet", said) for type, reason, said in events)
    lines = table(("Type", "Reason", "Age", "From", "Message"), *rows)
    return ["Events:", *(f"  {line}" for line in lines)]


def listed_events(*rows):
    return table(("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"), *rows)


def causes(tmp_path, *paste):
    findings = load(tmp_path, {"paste.txt": [*paste]}).findings
    return [(each.facts.get("cause"), each.is_alarm) for each in findings]


@pytest.mark.parametrize("head", [[""], [f"$ kubectl describe pod {REPLICAS[1]}", "..."]])
@pytest.mark.parametrize(("status", "reason", "message", "cause"), FAULTS)
def test_one_replicas_events_explain_all(tmp_path, head, status, reason, message, cause):
    events = described_events(("Warning", reason, message))
    assert causes(tmp_path, *unready(status, *REPLICAS), *head, *events) == [(cause, True)]


@pytest.mark.parametrize(
    ("status", "names"), [("ErrImagePull", ["db-0", "web-0"]), ("Pending", ["web-0"])]
)
def test_unnamed_events_go_to_no_pod_if_several_or_none_fit(tmp_path, status, names):
    events = described_events(("Warning", *FAULTS[1][1:3]))
    assert ("not-found", False) in causes(tmp_path, *unready(status, *names), "", *events)


def test_unnamed_events_go_to_the_pod_that_the_scheduler_names(tmp_path):
    scheduled = "Normal", "Scheduled", "Successfully assigned shop/web-0 to worker-1"
    events = described_events(scheduled, ("Warning", *FAULTS[1][1:3]))
    paste = [*unready("ErrImagePull", "db-0", "web-0"), "", *events]
    findings = load(tmp_path, {"paste.txt": paste}).findings
    assert {x.facts["pod"]: x.facts["cause"] for x in findings} == {
        "web-0": "not-found",
        "db-0": None,
    }


def test_why_answers_for_a_replica_with_the_finding_of_the_described_one(tmp_path):
    events = described_events(("Warning", *FAULTS[1][1:3]))
    case = load(tmp_path, {"paste.txt": [*unready("ImagePullBackOff", *REPLICAS), "", *events]})
    answer = case.why(f"pod/{REPLICAS[2]}")
    assert (answer.status, answer.findings[0].facts["cause"]) == ("stuck", "not-found")


def test_unnamed_containers_go_with_their_events(tmp_path):
    state = "    State:  Waiting", "      Reason:  ImagePullBackOff", "    Ready:  False"
    cut = "Containers:", "  web:", *state, *described_events(("Warning", *FAULTS[1][1:3]))
    paste = *unready("ImagePullBackOff", "web-0"), "", *cut
    assert causes(tmp_path, *paste) == [("not-found", True)]


def test_a_replica_in_another_state_is_a_fault_of_its_own(tmp_path):
    pods = table(
        PODS, ("web-0", "0/1", "ErrImagePull", 0, "40m"), ("web-1", "0/1", "Pending", 0, "40m")
    )
    events = described_events(("Warning", *FAULTS[1][1:3]))
    assert causes(tmp_path, *pods, "", *events) == [("not-found", True), (None, True)]


@pytest.mark.parametrize(
    ("head", "is_alarm"),
    [
        (["Name:  web-0", "Node:  {node}", "Status:  {phase}"], True),
        (["$ kubectl describe pod web-0", "Name:  web-0", "Status:  {phase}"], True),
        (["$ kubectl describe pod web-0"], False),
    ],
)
@pytest.mark.parametrize("fault", FAULTS)
def test_events_stand_for_containers_that_were_cut_out(tmp_path, head, is_alarm, fault):
    status, reason, message, cause = fault
    phase = "Running" if status == "Running" else "Pending"
    on = "<none>" if status == "Pending" else "worker-1/192.0.2.1"
    lines = [each.format(phase=phase, node=on) for each in head]
    events = described_events(("Warning", reason, message))
    assert causes(tmp_path, *lines, "[snip]", *events) == [(cause, is_alarm)]


def test_a_cut_description_of_a_pod_that_started_after_all(tmp_path):
    head = "Name:  web-0", "Node:  worker-1/192.0.2.1", "Status:  Running", "..."
    warnings = (("Warning", reason, message) for _, reason, message, _ in FAULTS)
    events = described_events(*warnings, ("Normal", "Started", "Started container web"))
    assert not causes(tmp_path, *head, *events)


def test_nodes_that_are_closed_in_two_ways_are_both_named(tmp_path):
    said = (
        "0/5 nodes are available: 1 node(s) had untolerated taint(s), 1 node(s) were "
        "unschedulable, 3 node(s) didn't match Pod's node affinity/selector."
    )
    [finding] = load(tmp_path, {"paste.txt": [said]}).findings
    assert "are cordoned or tainted, or there are none" in finding.title


def test_the_last_repeat_of_an_event_does_not_make_a_fault_new(tmp_path):
    columns = "NAME", "STATUS", "VOLUME", "CAPACITY", "ACCESS MODES", "STORAGECLASS", "AGE"
    claim, quota = "persistentvolumeclaim/data", 'pods "db-0" is forbidden: exceeded quota: team'
    paste = (
        *(*unready("Running", "web-0"), "", "$ kubectl get pvc"),
        *table(columns, ("data", "Pending", "", "", "", "fast", "40m")),
        *("$ kubectl get sts", *table(("NAME", "READY", "AGE"), ("db", "0/1", "40m")), ""),
        *listed_events(
            ("39m", "Normal", "WaitForFirstConsumer", claim, "waiting for first consumer"),
            ("9s", "Warning", "ProvisioningFailed", claim, "failed to provision volume: no quota"),
            ("9s", "Warning", "Unhealthy", "pod/web-0", FAULTS[3][2]),
            ("9s", "Warning", "FailedCreate", "statefulset/db", quota),
        ),
    )
    wanted = {"failing", "provisioning-failed", "quota"}
    assert set(causes(tmp_path, *paste)) == {(cause, True) for cause in wanted}


def test_the_recent_event_of_a_new_object_is_new(tmp_path):
    refused = 'pods "db-0" is forbidden: error looking up service account shop/db'
    paste = (
        *(*unready("Running", "web-0", age="9s"), "", "$ kubectl get sts"),
        *(*table(("NAME", "READY", "AGE"), ("db", "0/1", "3s")), ""),
        *listed_events(
            ("2s", "Warning", "Unhealthy", "pod/web-0", FAULTS[3][2]),
            ("2s", "Warning", "FailedCreate", "statefulset/db", refused),
        ),
    )
    assert not causes(tmp_path, *paste)


@pytest.mark.parametrize(("others", "is_alarm"), [([], True), (["loose"], False)])
def test_a_wide_listing_shows_that_a_service_selects_no_pod(tmp_path, others, is_alarm):
    pods = ((f"pod/{name}", "1/1", "Running", 0, "9m") for name in (REPLICAS[0], *others))
    paste = (
        *("$ kubectl get all -n shop -o wide", *table(PODS, *pods), ""),
        "NAME          TYPE        CLUSTER-IP     EXTERNAL-IP   PORT(S)   AGE   SELECTOR",
        "service/web   ClusterIP   198.51.100.4   <none>        80/TCP    9m    app=webb",
        "",
        "NAME                  READY   UP-TO-DATE   AVAILABLE   AGE   CONTAINERS   IMAGES   SELECTOR",
        "deployment.apps/web   1/1     1            1           9m    web          web:1    app=web",
    )
    assert causes(tmp_path, *paste) == [("selector", is_alarm)]


def test_the_worst_lead_of_events_alone_is_first_on_the_screen(tmp_path):
    full = "0/3 nodes are available: 3 Insufficient cpu."
    events = listed_events(
        ("9s", "Warning", "BackOff", "pod/web-0", "Back-off restarting failed container"),
        *(("9s", "Warning", "FailedScheduling", f"pod/{x}-0", full) for x in ("a", "b", "c")),
    )
    leads = [x for x in load(tmp_path, {"e.txt": events}).render().splitlines() if "Lead: " in x]
    assert "HIGH" in leads[0]
