"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from cluster_objects import chain_of, notes, pool_node
from manifests import condition, event, gather, node, resource, table
from support import SAMPLES, alarms, at, check, found, iso, klog, load

import analyzer

RULE = "machine-not-joined"
QUOTA = "error launching instance: You have requested more vCPU capacity than your limit allows"


def new_machine(name, phase, api="machine.openshift.io/v1beta1", provider=None, **status):
    owners = {"ownerReferences": [{"kind": "MachineSet", "name": "pool"}]}
    namespace = "openshift-machine-api" if "openshift" in api else "fleet"
    spec, status = {"providerID": provider}, {"phase": phase, **status}
    return resource(api, "Machine", name, namespace, 0, owners, spec=spec, status=status)


def request(created):
    user = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
    spec = {"username": user, "signerName": "kubernetes.io/kube-apiserver-client-kubelet"}
    api, kind = "certificates.k8s.io/v1", "CertificateSigningRequest"
    return resource(api, kind, "csr-a", None, created, spec=spec, status={})


def run(folder, *objects, seconds=1800):
    return load(folder, gather(seconds, *objects), rules=[RULE])


def test_hit_failed_machines_of_one_set_are_one_finding(tmp_path):
    machines = [new_machine(f"pool-{x}", "Failed", errorMessage=QUOTA) for x in "ab"]
    [finding] = alarms(run(tmp_path, *machines, seconds=30), RULE)
    assert finding.title == "2 machines of pool have failed"
    assert QUOTA in notes(finding)


@pytest.mark.parametrize(
    ("provider", "seconds", "count"),
    [("aws:///i-1", 400, 0), ("aws:///i-1", 1800, 1), ("baremetalhost:///a/b", 1800, 0)],
)
def test_near_miss_a_machine_that_still_boots(tmp_path, provider, seconds, count):
    case = run(tmp_path, new_machine("pool-a", "Provisioned", provider=provider), seconds=seconds)
    assert len(found(case, RULE)) == count


def test_healthy(tmp_path):
    running = new_machine("pool-a", "Running", nodeRef={"name": "w1"})
    assert check(run(tmp_path, running, new_machine("pool-b", "Deleting")), RULE).status == "clear"
    assert not found(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE)


def test_missing_input(tmp_path):
    assert check(run(tmp_path, node("w1")), RULE).status == "not_checked"


def test_a_machine_whose_node_is_listed_has_joined(tmp_path):
    assert not found(run(tmp_path, new_machine("pool-a", "Provisioned"), node("pool-a")), RULE)


@pytest.mark.parametrize(("created", "cause"), [(300, "certificate-request"), (-900, "no-node")])
def test_a_request_counts_if_it_came_after_the_machine(tmp_path, created, cause):
    case = run(tmp_path, new_machine("pool-a", "Provisioned"), request(created))
    [finding] = alarms(case, RULE)
    assert finding.facts["cause"] == cause
    assert ("CertificateSigningRequest/csr-a" in chain_of(finding)) == (created > 0)


@pytest.mark.parametrize("source", ["status", "event", "log"])
def test_the_clouds_error_is_quoted(tmp_path, source):
    refused = condition("MachineCreation", "False", 5, QUOTA, "MachineCreationFailed")
    status = {"providerStatus": {"conditions": [refused]}} if source == "status" else {}
    events = [event(500, "FailedCreate", QUOTA, "Machine/pool-a", "openshift-machine-api")]
    machine = new_machine("pool-a", "Provisioning", **status)
    files = gather(600, machine, *(events if source == "event" else ()))
    if source == "log":
        files["controller.log"] = [klog(500, f"pool-a: failed to create machine: {QUOTA}", "W")]
    [finding] = alarms(load(tmp_path, files, rules=[RULE]), RULE)
    assert (finding.facts["cause"], finding.confidence) == ("no-instance", "confirmed")
    assert QUOTA in notes(finding)


def test_a_log_line_alone_is_a_lead(tmp_path):
    files = {"controller.log": [klog(0, f"pool-a: failed to create machine: {QUOTA}", "W")]}
    [finding] = found(load(tmp_path, files, rules=[RULE]), RULE)
    assert (finding.confidence, finding.subject.name) == ("possible", "pool-a")


@pytest.mark.parametrize(
    ("phase", "unmet", "cause"),
    [
        ("Pending", "BootstrapReady", "no-bootstrap-data"),
        ("Provisioning", "BootstrapConfigReady", "no-bootstrap-data"),
        ("Provisioning", "InfrastructureReady", "no-instance"),
        ("Provisioned", "NodeHealthy", "no-node"),
    ],
)
def test_cluster_api(tmp_path, phase, unmet, cause):
    conditions = [condition(unmet, "False", 0, "still waiting")]
    machine = new_machine("pool-a", phase, "cluster.x-k8s.io/v1beta1", conditions=conditions)
    [finding] = alarms(run(tmp_path, machine), RULE)
    assert finding.facts["cause"] == cause
    assert f"{unmet}: still waiting" in notes(finding)
    assert finding.advice.confirm[0].command.startswith("kubectl -n fleet ")


def test_the_infrastructure_machine_gives_the_error(tmp_path):
    owners = {"ownerReferences": [{"kind": "Machine", "name": "pool-a"}]}
    status = {"conditions": [condition("Ready", "False", 5, QUOTA, "InstanceProvisionFailed")]}
    api = "infrastructure.cluster.x-k8s.io/v1beta2"
    instance = resource(api, "AWSMachine", "pool-a", "fleet", 0, owners, status=status)
    machine = new_machine("pool-a", "Provisioning", "cluster.x-k8s.io/v1beta1")
    case = load(tmp_path, gather(1800, machine, instance), rules=[RULE, "resource-not-ready"])
    [finding] = case.findings
    assert (finding.rule, f"AWSMachine: {QUOTA}" in notes(finding)) == (RULE, True)


def test_a_pasted_table(tmp_path):
    rows = table(
        ("NAME", "PHASE", "TYPE", "REGION", "ZONE", "AGE"),
        ("red-pool-bx7kq", "Provisioned", "e2", "east", "east-b", "47m"),
        ("red-pool-c5wzt", "Provisioned", "e2", "east", "east-b", "2m"),
        ("red-pool-d9hvn", "Running", "e2", "east", "east-b", "3d"),
    )
    [finding] = alarms(load(tmp_path, {"paste.txt": rows}, rules=[RULE]), RULE)
    assert finding.title == "Machine red-pool-bx7kq has an instance, but no node"


def test_a_failed_machine_explains_its_silent_node(tmp_path):
    gone = {"errorMessage": "can't find created instance", "lastUpdated": iso(90000)}
    machine = new_machine("pool-a", "Failed", nodeRef={"name": "w1"}, **gone)
    files = gather(91000, machine, pool_node("w1", ready="Unknown", since=90020))
    failed, silent = load(tmp_path, files, rules=[RULE, "node-not-ready"]).findings
    assert (failed.start, list(silent.caused_by)) == (at(90000), [failed.id])


def test_a_pending_request_explains_it(tmp_path):
    files = gather(1800, new_machine("pool-a", "Provisioned"), request(300))
    pending, machine = load(tmp_path, files, rules=[RULE, "csr-pending"]).findings
    assert list(machine.caused_by) == [pending.id]
