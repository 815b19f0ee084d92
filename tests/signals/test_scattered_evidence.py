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
