"""Faults that are young, or whose evidence is spread over several objects. All are synthetic."""

import pytest
from manifests import condition, ended, event, node, resource, running, table
from starting_pods import NOW, POD, analyse, database, pod, waiting, warning
from support import alarms, found, iso, load, pod_log

BACK_OFF = waiting("CrashLoopBackOff")
LOG = f"namespaces/shop/pods/{POD}/app/app/logs/previous.log"
PORTS = {"ports": [{"containerPort": 8080}]}
BY_HAND = "kubernetes.io/no-provisioner"
NO_IMAGE = waiting("ImagePullBackOff")


def crashing(restarts=5, **more):
    return pod(BACK_OFF, last=ended(NOW - 40, NOW - 20), restarts=restarts, **more)


@pytest.mark.parametrize(
    ("error", "service"),
    [
        ("Caused by: java.net.ConnectException: Connection refused", "db"),
        ("FATAL: cannot connect to api.example.com:443", None),
        ("FATAL: the setting `mode` is missing", None),
    ],
)
def test_a_failure_to_connect_that_names_no_host_waits_for_the_database(tmp_path, error, service):
    case = analyse(
        tmp_path, crashing(), *database(NO_IMAGE), files={LOG: [pod_log(NOW - 21, error)]}
    )
    [finding] = found(case, "crash-loop")
    assert finding.facts["service"] == service
    assert not service or case.findings[0].rule == "image-pull"


def test_several_programs_that_crash_with_no_log_wait_for_the_database(tmp_path):
    both = crashing(), crashing(name="cart-6d5f7c9b8d-2xk4q")
    case = analyse(tmp_path, *both, *database(NO_IMAGE))
    assert case.findings[0].rule == "image-pull"
    assert all("inferred" in each.why for each in found(case, "crash-loop"))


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


PODS = ("NAME", "READY", "STATUS", "RESTARTS", "AGE")


def described(*lines):
    head = "Name:  web-0", "Namespace:  shop", "Node:  worker-1/192.0.2.1"
    return [*head, *lines, "QoS Class:  BestEffort", "Tolerations:  <none>", "Events:  <none>"]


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
