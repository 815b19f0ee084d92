"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import condition, event, gather, listing, machine, resource, table
from support import alarms, check, found, iso, klog, load

RULE = "deletion-stuck"
NOW = 3600
CLEANUP = "data.example.com/cleanup"
PROTECTION = "kubernetes.io/pvc-protection"


def deleted(at=0, *finalizers, **more):
    return {"deletionTimestamp": iso(at), "finalizers": list(finalizers), **more}


def bucket(name="assets", at=0, finalizer=CLEANUP, **metadata):
    api = "data.example.com/v1"
    return resource(api, "Bucket", name, "shop", -9000, deleted(at, finalizer, **metadata))


def pod(name="db-0", metadata=None, *, claim=None, node="worker-1", phase="Running", waiting=None):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else []
    ready = phase == "Running" and not waiting
    state = {"waiting": waiting} if waiting else {"running": {"startedAt": iso(-9000)}}
    status = {
        "phase": phase,
        "conditions": [condition("Ready", str(ready), -9000)],
        "containerStatuses": [{"name": "app", "ready": ready, "state": state}],
    }
    spec = {"nodeName": node, "containers": [{"name": "app"}], "volumes": volumes}
    return resource("v1", "Pod", name, "shop", -9000, metadata, spec=spec, status=status)


def claim(at=0):
    metadata, status = deleted(at, PROTECTION), {"phase": "Bound"}
    return resource("v1", "PersistentVolumeClaim", "data", "shop", -9000, metadata, status=status)


def namespace(*finalizers, **messages):
    conditions = [condition(f"Namespace{x}", "True", 5, text) for x, text in messages.items()]
    status = {"phase": "Terminating", "conditions": conditions}
    metadata, spec = deleted(0, *finalizers), {"finalizers": ["kubernetes"]}
    return resource("v1", "Namespace", "shop", None, -9000, metadata, spec=spec, status=status)


def warning(reason, message, about, until=NOW - 30):
    return {**event(10, reason, message, about, "shop", until=until, count=9), "type": "Warning"}


def only(tmp_path, *objects, files=None):
    [finding] = found(load(tmp_path, gather(NOW, *objects) | (files or {})), RULE)
    return finding


def chain(finding):
    return [f"{each.kind}/{each.name}" for each in finding.chain]


LEFT = {
    "ContentRemaining": "Some resources are remaining: buckets.data.example.com has 1 resource instances",
    "FinalizersRemaining": f"Some content in the namespace has finalizers remaining: {CLEANUP} in 1 resource instances",
}


def test_a_namespace_is_followed_to_the_object_with_the_finalizer(tmp_path):
    operator = resource(
        "apps/v1",
        "Deployment",
        "bucket-operator",
        "ops",
        spec={"replicas": 0},
        status={},
        created=-9000,
    )
    finding = only(tmp_path, namespace(**LEFT), bucket(), operator)
    assert finding.is_alarm
    assert (finding.facts["cause"], finding.facts["finalizer"]) == ("finalizer", CLEANUP)
    assert chain(finding) == ["Namespace/shop", "Bucket/assets"]
    assert finding.citations[-1].inferred
    assert (
        "bucket-operator, named like its controller, is scaled to zero"
        in finding.citations[-1].note
    )
    safe, last_resort = finding.advice.now
    assert not safe.risk
    assert last_resort.command == "kubectl -n shop edit bucket.data.example.com assets"
    assert "left behind" in last_resort.risk


def test_content_that_the_input_lacks_is_fetched_first(tmp_path):
    finding = only(tmp_path, namespace(**LEFT))
    assert finding.facts["cause"] == "finalizer"
    assert finding.advice.now[0].command == "kubectl -n shop get bucket -o yaml"


def test_a_namespace_can_have_a_finalizer_of_its_own(tmp_path):
    assert only(tmp_path, namespace("example.com/auth")).facts["finalizer"] == "example.com/auth"


def test_an_unavailable_api_is_the_root_of_a_namespace(tmp_path):
    message = (
        "Discovery failed for some groups, 1 failing: unable to retrieve the complete list of"
        " server APIs: metrics.k8s.io/v1beta1: stale GroupVersion discovery: metrics.k8s.io/v1beta1"
    )
    stuck = namespace(DeletionDiscoveryFailure=message)
    status = {"conditions": [condition("Available", "False", 0, "gone", "ServiceNotFound")]}
    api = resource(
        "apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", status=status
    )
    case = load(tmp_path / "with", gather(NOW, stuck, api))
    assert not found(case, RULE)
    assert chain(*alarms(case, "api-service-unavailable"))[0] == "Namespace/shop"
    assert only(tmp_path / "without", stuck).facts["cause"] == "api-unavailable"


def test_a_conversion_webhook_that_fails_is_quoted_and_followed(tmp_path):
    message = (
        "Failed to delete all resource types, 1 remaining: conversion webhook for a.example.com/v1,"
        ' Kind=A failed: Post "https://convert.ops.svc:443/convert": service "convert" not found'
    )
    finding = only(tmp_path, namespace(DeletionContentFailure=message))
    assert finding.facts["cause"] == "teardown-failed"
    assert finding.citations[0].note == message
    assert chain(finding) == ["Namespace/shop", "Service/convert"]


def test_a_webhook_that_blocks_the_deletion_of_content_is_the_root(tmp_path):
    message = (
        "Failed to delete all resource types, 1 remaining: Internal error occurred: failed calling"
        ' webhook "check.example.com": failed to call webhook: Post "https://check.ops.svc:443/":'
        ' service "check" not found'
    )
    case = load(tmp_path, gather(NOW, namespace(DeletionContentFailure=message)))
    assert not found(case, RULE)
    assert chain(*alarms(case, "webhook-failing"))[0] == "Namespace/shop"


def test_a_machine_is_judged_only_once_its_node_is_drained(tmp_path):
    draining = machine("a", "Deleting", -9000, deleted=0)
    drained = machine("b", "Deleting", -9000, 0, [condition("Drained", "True", 60)])
    assert only(tmp_path, draining, drained).subject.name == "b"


def test_objects_with_one_finalizer_are_one_finding(tmp_path):
    finding = only(tmp_path, *(bucket(f"b{n}") for n in range(30)))
    assert "27 more" in finding.citations[-1].note
    assert finding.advice.confirm[0].command.endswith("bucket.data.example.com b0")


@pytest.mark.parametrize(("ago", "expected"), [(30, []), (200, ["possible"]), (400, ["probable"])])
def test_a_cleanup_gets_time(tmp_path, ago, expected):
    case = load(tmp_path, gather(NOW, bucket(at=NOW - ago)))
    assert [each.confidence for each in found(case, RULE)] == expected


@pytest.mark.parametrize("phase", ["Running", "Succeeded"])
def test_a_claim_waits_for_any_pod_on_a_node(tmp_path, phase):
    unscheduled = pod("new", claim="data", node=None, phase="Pending")
    finding = only(tmp_path, claim(), pod(claim="data", phase=phase), unscheduled)
    assert (finding.facts["cause"], finding.confidence) == ("in-use", "confirmed")
    assert finding.title.endswith("in use by pod db-0")
    assert chain(finding)[-1] == "Pod/db-0"


def test_a_pods_own_fault_does_not_explain_why_it_keeps_a_claim(tmp_path):
    waiting = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "a"'}
    finding = only(tmp_path, claim(), pod(claim="data", phase="Pending", waiting=waiting))
    assert (finding.facts["cause"], finding.facts["user"]) == ("in-use", "db-0")


def test_a_claim_without_its_pods_asks_for_them(tmp_path):
    first = only(tmp_path, claim()).advice.now[0]
    assert first.command == "kubectl -n shop describe pvc data"


def test_nothing_is_stuck_while_a_pod_is_in_a_long_grace_period(tmp_path):
    leaving = pod(metadata=deleted(NOW + 900, deletionGracePeriodSeconds=4500), claim="data")
    case = load(tmp_path, gather(NOW, namespace(), claim(), leaving))
    assert check(case, RULE).status == "clear"
    assert case.why("ns/shop").status == "waiting"


def test_a_volume_waits_for_its_claim_and_then_for_its_storage(tmp_path):
    def volume(phase, metadata=None):
        spec = {"claimRef": {"namespace": "shop", "name": "data"}}
        return resource(
            "v1",
            "PersistentVolume",
            "pv-1",
            None,
            -9000,
            metadata,
            spec=spec,
            status={"phase": phase},
        )

    bound = only(tmp_path / "a", volume("Bound", deleted(0, "kubernetes.io/pv-protection")))
    assert bound.facts["cause"] == "in-use"
    assert "delete its claim shop/data" in bound.advice.now[0].text
    failed = warning("VolumeFailedDelete", "rpc error: access denied", "PersistentVolume/pv-1")
    assert only(tmp_path / "b", volume("Released"), failed).facts["cause"] == "teardown-failed"


def test_a_load_balancer_that_cannot_be_deleted(tmp_path):
    metadata = deleted(0, "service.kubernetes.io/load-balancer-cleanup")
    message = "Error syncing load balancer: failed to delete load balancer: AccessDenied"
    finding = only(
        tmp_path,
        resource("v1", "Service", "web", "shop", -9000, metadata, spec={"type": "LoadBalancer"}),
        warning("SyncLoadBalancerFailed", message, "Service/web"),
    )
    assert (finding.facts["cause"], finding.citations[0].note) == ("teardown-failed", message)


SANDBOX = 'failed to "KillPodSandbox" for "u-1" with KillPodSandboxError: "rpc error: code = Unknown desc = {}"'
CONTAINER = 'failed to "KillContainer" for "app" with KillContainerError: "rpc error: code = DeadlineExceeded"'


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (SANDBOX.format("failed to destroy network for sandbox: no token"), "network"),
        (SANDBOX.format("failed to destroy network for pod sandbox k8s_db-0: no token"), "network"),
        (SANDBOX.format("networkPlugin cni failed to teardown pod: no token"), "network"),
        (CONTAINER, "runtime"),
    ],
)
def test_a_pod_that_cannot_be_stopped(tmp_path, error, words):
    failed = warning("FailedKillPod", f"error killing pod: {error}", "Pod/db-0")
    finding = only(tmp_path, pod(metadata=deleted()), failed)
    assert (finding.facts["cause"], finding.subject.node) == ("teardown-failed", "worker-1")
    assert words in finding.title
    assert "second copy" in finding.advice.now[-1].risk


def test_an_old_failure_to_stop_a_running_pod_is_no_finding(tmp_path):
    case = load(tmp_path, gather(NOW, pod(), warning("FailedKillPod", CONTAINER, "Pod/db-0")))
    assert check(case, RULE).status == "clear"


def test_the_kubelets_log_names_a_volume_that_cannot_be_unmounted(tmp_path):
    line = (
        'Error: UnmountVolume.TearDown failed for volume "data" (UniqueName: "kubernetes.io/nfs/u-1")'
        ' pod "u-1" (UID: "u-1") : device is busy'
    )
    files = {"kubelet.log": [klog(NOW - 20, line, "E")]}
    finding = only(tmp_path, pod(metadata=deleted(uid="u-1")), files=files)
    assert finding.citations[0].note.endswith("device is busy")


def test_a_log_line_alone_is_a_lead(tmp_path):
    escaped = CONTAINER.replace('"', r"\"")
    line = f'"Error syncing pod, skipping" err="{escaped}" pod="shop/db-0" podUID="u-1"'
    [finding] = found(load(tmp_path, {"kubelet.log": [klog(0, line, "E")]}), RULE)
    assert (finding.subject.name, finding.confidence) == ("db-0", "possible")
    assert finding.citations[0].note == CONTAINER


def test_pods_that_one_kubelet_does_not_finish_are_one_finding(tmp_path):
    finding = only(tmp_path, *(pod(name, deleted()) for name in ("a", "b", "c")))
    assert (finding.subject.kind, finding.subject.name) == ("Node", "worker-1")
    assert finding.facts["cause"] is None


def test_a_node_that_is_down_is_the_root_unless_the_kubelet_had_finished(tmp_path):
    status = {"conditions": [condition("Ready", "Unknown", -400, reason="NodeStatusUnknown")]}
    node = resource("v1", "Node", "worker-1", None, -9000, status=status)
    finished = pod("done", deleted(0, CLEANUP, deletionGracePeriodSeconds=0))
    assert only(tmp_path, node, pod(metadata=deleted()), finished).subject.name == "done"


def test_a_foreground_deletion_is_followed_to_the_dependent(tmp_path):
    owner = {"apiVersion": "data.example.com/v1", "kind": "Bucket", "name": "parent"}
    parent = bucket("parent", finalizer="foregroundDeletion")
    finding = only(tmp_path, parent, bucket(ownerReferences=[owner]))
    assert chain(finding) == ["Bucket/parent", "Bucket/assets"]


def test_a_table_alone_is_a_lead_that_asks_for_the_object(tmp_path):
    rows = table(["NAME", "STATUS", "AGE"], ["shop", "Terminating", "41d"])
    [finding] = found(load(tmp_path, {"paste.txt": ["$ kubectl get ns", *rows]}), RULE)
    assert (finding.confidence, finding.facts["cause"]) == ("possible", None)
    assert finding.advice.now[0].command == "kubectl get namespace shop -o yaml"


def test_yaml_with_no_time_of_listing_is_a_lead(tmp_path):
    [finding] = found(load(tmp_path, {"a.json": listing(bucket())}), RULE)
    assert (finding.confidence, finding.facts["cause"]) == ("possible", "finalizer")


def test_a_table_that_cannot_show_a_deletion_clears_nothing(tmp_path):
    rows = table(["NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE"], ["web", "1/1", 1, 1, "4d"])
    assert check(load(tmp_path, {"paste.txt": rows}), RULE).status == "not_checked"
