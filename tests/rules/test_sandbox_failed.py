"""Synthetic pods, with errors reconstructed from the runtimes' and network plugins' wordings."""

import pytest
from manifests import node, running, table
from starting_pods import NOW, POD, analyse, notes, pod, waiting, warning
from support import alarms, check, found, journal, klog, load

RULE = "sandbox-failed"
CREATING = waiting("ContainerCreating")
CONTAINERD = 'failed to setup network for sandbox "9a1b": '
CRIO = f"failed to create pod network sandbox k8s_{POD}_shop_1f_0(9a1b): "
FULL = f"{CONTAINERD}failed to allocate for range 0: no IP addresses available in range set"
CALICO = (
    f'{CONTAINERD}plugin type="calico" failed (add): stat /var/lib/calico/nodename: no such file'
)


def failed(error, name=POD, **times):
    message = f"Failed to create pod sandbox: rpc error: code = Unknown desc = {error}"
    return warning("FailedCreatePodSandBox", message, name, **times)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (FULL, "no-address"),
        (f"{CONTAINERD}add cmd: failed to assign an IP address to container", "no-address"),
        (f"{CONTAINERD}postIpamFailure all CIDR ranges are exhausted", "no-address"),
        (f"{CONTAINERD}postIpamFailure No more IPs available", "no-address"),
        (f"{CONTAINERD}cni plugin not initialized", "no-network-plugin"),
        (f"{CRIO}No CNI configuration file in /etc/kubernetes/cni/net.d/", "no-network-plugin"),
        (f"{CRIO}still waiting for readinessindicatorfile", "no-network-plugin"),
        (CALICO, "plugin-error"),
        ('networkPlugin cni failed to set up pod "web" network: Unauthorized', "plugin-error"),
        ('failed to get sandbox image "pause:3.9": network is unreachable', "sandbox-image"),
        ("dial unix /run/containerd/containerd.sock: connect: connection refused", "runtime-down"),
        ('failed to get sandbox runtime: no runtime for "runsc" is configured', "runtime-class"),
        ("failed to create shim task: too many open files", None),
    ],
)
def test_the_error_gives_the_cause(tmp_path, error, cause):
    [finding] = alarms(analyse(tmp_path, pod(CREATING), failed(error)), RULE)
    assert (finding.facts["cause"], finding.subject.name) == (cause, "worker-1")
    assert error[-20:] in notes(finding)


def test_pods_are_grouped_by_node(tmp_path):
    places = {"web-0": "worker-1", "cart-0": "worker-1", "mail-0": "worker-2"}
    pods = [pod(CREATING, name=name, spec={"nodeName": on}) for name, on in places.items()]
    case = analyse(tmp_path, *pods, *(failed(FULL, name) for name in places))
    assert sorted(each.subject.name for each in found(case, RULE)) == ["worker-1", "worker-2"]


def test_a_reserved_name_does_not_hide_the_error_before_it(tmp_path):
    retried = failed("error reserving pod name k8s_web for id 9a: name is reserved", ago=2)
    [finding] = alarms(analyse(tmp_path, pod(CREATING), failed(CALICO), retried), RULE)
    assert finding.facts["cause"] == "plugin-error"


@pytest.mark.parametrize(("on", "rules"), [("worker-1", []), ("worker-2", [RULE])])
def test_the_stuck_network_pod_of_that_node_is_the_root(tmp_path, on, rules):
    state, spec = waiting("ImagePullBackOff"), {"nodeName": on}
    plugin = pod(state, name="calico-node-x7k2p", namespace="kube-system", spec=spec)
    case = analyse(tmp_path, pod(CREATING), failed(CALICO), plugin)
    assert sorted(each.rule for each in case.findings) == ["image-pull", *rules]
    assert (POD in [each.name for each in found(case, "image-pull")[0].chain]) == (not rules)


@pytest.mark.parametrize(
    "items",
    [
        [pod(running(NOW - 100), ready=True), failed(FULL, ago=120)],
        [pod(CREATING, age=20), failed(FULL, over=5)],
        [pod(CREATING, age=20)],
    ],
    ids=["started since", "first attempt", "new"],
)
def test_passing_trouble_is_clear(tmp_path, items):
    assert check(analyse(tmp_path, *items), RULE).status == "clear"


def test_a_new_node_is_only_a_lead(tmp_path):
    items = pod(CREATING, age=90), failed(CALICO, over=70), node("worker-1", created=NOW - 100)
    assert [each.confidence for each in found(analyse(tmp_path, *items), RULE)] == ["possible"]


@pytest.mark.parametrize(("age", "confidence"), [("2m", "possible"), ("5h2m", "probable")])
def test_a_pod_with_no_reason_is_not_silent(tmp_path, age, confidence):
    row = [POD, "0/1", "ContainerCreating", 0, age]
    rows = table(["NAME", "READY", "STATUS", "RESTARTS", "AGE"], row)
    [finding] = found(load(tmp_path, {"paste.txt": rows}), RULE)
    assert (finding.confidence, finding.facts["cause"]) == (confidence, None)
    assert f"describe pod {POD}" in finding.advice.now[0].command


@pytest.mark.parametrize(("goes_on", "leads"), [(0, 1), (600, 0)])
def test_a_line_of_the_kubelet_is_a_lead_while_it_is_recent(tmp_path, goes_on, leads):
    message = (
        r'"Error syncing pod, skipping" err="failed to \"CreatePodSandbox\" for \"web_shop(1f)\"'
        r" with CreatePodSandboxError: \"Failed to create sandbox for pod \\\"web_shop(1f)\\\":"
        r' no IP addresses available in range set\"" pod="shop/web"'
    )
    log = [journal(0, klog(0, message, "E")), journal(goes_on, klog(goes_on, "SyncLoop"))]
    findings = found(load(tmp_path, {"a.log": log}), RULE)
    assert [(x.facts["cause"], x.subject.name) for x in findings] == [
        ("no-address", "worker-1")
    ] * leads


def test_pods_of_one_node_with_no_reason_are_one_finding(tmp_path):
    pods = [pod(CREATING, name=f"{each}-0") for each in ("web", "cart", "mail")]
    [finding] = alarms(analyse(tmp_path, *pods), RULE)
    assert (finding.subject.name, finding.facts["cause"]) == ("worker-1", None)


def test_a_pod_that_its_kubelet_never_took_points_at_the_kubelet(tmp_path):
    [finding] = alarms(analyse(tmp_path, pod(CREATING, status={"containerStatuses": []})), RULE)
    assert "has not reported on it" in finding.why
    assert "journalctl -u kubelet" in finding.advice.now[0].command
