"""Which faults count in their first minutes. All inputs are synthetic."""

import pytest
from manifests import condition, ended, event, listing, node, resource, running
from starting_pods import NOW, POD, analyse, crashing, pod, warning
from support import alarms, found, iso, load

PORTS = {"ports": [{"containerPort": 8080}]}


@pytest.mark.parametrize(("is_ready", "count"), [(True, 1), (False, 0)])
def test_two_crashes_count_if_there_is_nothing_to_wait_for(tmp_path, is_ready, count):
    other = pod(running(NOW - 90), name="cart-0", age=90, ready=is_ready)
    assert len(alarms(analyse(tmp_path, crashing(2, age=90), other), "crash-loop")) == count


@pytest.mark.parametrize(("namespace", "count"), [("shop", 1), ("kube-system", 0)])
def test_a_new_cluster_excuses_only_its_own_pods_and_jobs(tmp_path, namespace, count):
    failed = condition("Failed", "True", NOW - 30, reason="BackoffLimitExceeded")
    job = resource("batch/v1", "Job", "load", namespace, NOW - 99, status={"conditions": [failed]})
    first = node("worker-1", NOW - 300, "control-plane")
    case = analyse(tmp_path, first, job, crashing(namespace=namespace, age=280))
    assert (len(alarms(case, "crash-loop")), len(alarms(case, "job-failed"))) == (count, count)


@pytest.mark.parametrize(("port", "count"), [(9090, 1), (8080, 0)])
def test_one_kill_is_enough_if_the_probe_can_never_pass(tmp_path, port, count):
    probes = {
        "livenessProbe": {"tcpSocket": {"port": port}, "initialDelaySeconds": 70},
        "readinessProbe": {"tcpSocket": {"port": 8080}, "initialDelaySeconds": 60},
    }
    last = ended(NOW - 130, NOW - 30, 143)
    once = {"ago": 30, "over": 0, "count": 1}
    case = analyse(
        tmp_path,
        pod(running(NOW - 30), age=130, last=last, restarts=1, container=PORTS | probes),
        warning("Unhealthy", f"Liveness probe failed: :{port}: connection refused", **once),
        warning("Killing", "Container app failed liveness probe, will be restarted", **once),
    )
    assert [x.facts["cause"] for x in alarms(case, "probe-failing")] == ["wrong-port"] * count


@pytest.mark.parametrize(
    ("action", "error", "cause"),
    [
        ({"tcpSocket": {"port": 8081}}, "connection refused", "wrong-port"),
        ({"httpGet": {"port": 8080}}, "HTTP probe failed with statuscode: 403", "failing"),
        ({"httpGet": {"port": 8081}}, "connection refused", None),
        ({"tcpSocket": {"port": 8080}}, "connection refused", None),
    ],
)
def test_a_young_pod_is_judged_only_if_waiting_cannot_help(tmp_path, action, error, cause):
    probe = {"readinessProbe": action | {"initialDelaySeconds": 60}}
    young = pod(running(NOW - 100), age=40, container=PORTS | probe)
    failed = warning("Unhealthy", f"Readiness probe failed: {error}", ago=2, over=38)
    findings = alarms(analyse(tmp_path, young, failed), "probe-failing")
    assert [each.facts["cause"] for each in findings] == ([cause] if cause else [])


def test_a_wrong_target_port_shows_before_the_pod_is_ready(tmp_path):
    probe = {"readinessProbe": {"tcpSocket": {"port": 8080}, "initialDelaySeconds": 60}}
    labels = {"app": "web"}
    young = pod(running(NOW - 30), age=30, container=PORTS | probe, metadata={"labels": labels})
    spec = {"selector": labels, "ports": [{"port": 8080, "targetPort": 81}]}
    case = analyse(tmp_path, young, resource("v1", "Service", "web", "shop", 0, spec=spec))
    assert [each.facts["cause"] for each in alarms(case, "service-unreachable")] == ["target-port"]


@pytest.mark.parametrize(("ago", "count"), [(60, 0), (900, 1)])
def test_a_bundle_shows_that_an_unlisted_pod_has_only_just_begun_to_wait(tmp_path, ago, count):
    message = "0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules."
    case = analyse(tmp_path, event(NOW - ago, "FailedScheduling", message, f"Pod/{POD}", "shop"))
    assert len(found(case, "pod-unschedulable")) == count


def test_a_fault_that_only_heartbeats_show_to_be_new_is_a_lead(tmp_path):
    refused = condition("PodScheduled", "False", NOW - 5, reason="Unschedulable")
    refused["message"] = "0/1 nodes are available: 1 Insufficient cpu."
    status = {"phase": "Pending", "conditions": [refused]}
    pending = resource("v1", "Pod", "web-0", "shop", NOW - 5, status=status)
    ready = condition("Ready", "True", 0) | {"lastHeartbeatTime": iso(NOW - 60)}
    worker = resource("v1", "Node", "worker-1", None, 0, status={"conditions": [ready]})

    undated = load(tmp_path / "a", {"all.json": listing(worker, pending)})
    assert [each.confidence for each in found(undated, "pod-unschedulable")] == ["possible"]
    assert not found(analyse(tmp_path / "b", worker, pending), "pod-unschedulable")
