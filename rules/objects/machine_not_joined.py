"""A machine of OpenShift or Cluster API has failed, or has not become a node.

A controller creates the machine's instance, which boots and asks for a client certificate. Once
that is approved, its kubelet registers the node. The phase shows the step: `Pending` waits for
bootstrap data, `Provisioning` for the cloud, and `Provisioned` for the node. `Failed` is final.

Evidence: the Machine, as an object or in a table; its error, its conditions and those of the
objects that it owns; `FailedCreate` events and the machine controller's log; pending requests for a
client certificate. The machines of one set that stand at one step are one finding.

Look-alikes: a machine that is minutes old, or up to an hour on bare metal; one that is being
deleted; one whose node is listed. See `serialized-drain` for machines that have no phase.
"""

from collections.abc import Iterator
from itertools import islice

from analyzer.rulekit import (
    CONDITIONS,
    Confidence,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    cite,
    counted,
    kinds,
    root_rule,
    span,
)
from analyzer.signals.blockers.machines import machine_cause, pending_requests
from analyzer.signals.object_evidence import message_of
from analyzer.signals.snapshot.memo import remembered

_PROBLEMS = {
    "failed": "failed",
    "not-handled": "not been handled by the machine controller",
    "no-bootstrap-data": "no bootstrap data",
    "no-instance": "no instance",
    "certificate-request": "not joined: a certificate request is pending",
    "no-node": "an instance, but no node",
}
_STEPS = (
    *("BootstrapConfigReady", "BootstrapReady", "InfrastructureReady"),
    *("InstanceExists", "NodeHealthy"),
)


def describe(root: Root, limits: Limits) -> Detection | None:
    machine, cause = root.object, machine_cause(root.object)
    if cause is None or not (confidence := _confidence(machine, limits)):
        return None
    alike = _stuck_in_set(machine.owner, cause, *limits.items()) if machine.owner else [machine]
    who = f"Machine {machine.name} has"
    if machine.owner and len(alike) > 1:
        who = f"{counted(len(alike), 'machine')} of {machine.owner.name} have"
    is_openshift = machine["api"] == "machine.openshift.io" or "openshift" in str(machine.namespace)
    return Detection(
        title=f"{who} {_PROBLEMS[cause]}",
        severity="medium",
        confidence=confidence,
        subject=(machine.owner or machine).subject,
        evidence=[*islice(_errors(machine), 1), *_cite_step(machine, cause)],
        facts={"cause": cause, "machine": machine.name, "machines": len(alike)},
        hosts=[each["node"] for each in alike if each["node"]],
        tags=["machine-api", "openshift"] if is_openshift else [],
    )


@remembered
def _stuck_in_set(owner: KubeObject, cause: str, *items: tuple[str, float]) -> list[KubeObject]:
    """Return the machines of a set that have stood at one step for too long."""
    limits = dict(items)
    return [x for x in owner.children if machine_cause(x) == cause and _confidence(x, limits)]


def _confidence(machine: KubeObject, limits: Limits) -> Confidence | None:
    """Return how certain it is that a machine will not join, or None if it is still early."""
    age, has_error = machine.age or 0, any(_errors(machine))
    if machine["phase"] == "Failed" or (has_error and age >= limits["error_seconds"]):
        return "confirmed"
    provider = " ".join([machine["provider_id"] or "", *(x.kind for x in machine.children)])
    if age >= limits["bare_metal_seconds" if "metal" in provider.lower() else "joining_seconds"]:
        return "probable"
    return "possible" if machine.age is None or not machine.is_timed else None


def _errors(machine: KubeObject) -> Iterator[Evidence]:
    """Yield the errors that keep a machine from being created, the most direct first."""
    if error := machine["error_message"] or machine["error_reason"]:
        yield machine.cite("Error", " ".join(error.split()))
    if machine["phase"] == "Provisioned":
        return
    if machine["provider_error"]:
        yield machine.cite("Error", " ".join(machine["provider_error"].split()))
    if event := machine.event("FailedCreate", ended_by=["Create"]):
        yield cite(event, "Error", message_of(event))
    for each in (machine, *machine.children):
        for row in each.rows(CONDITIONS):
            is_error = any(word in (row["reason"] or "") for word in ("Fail", "Error"))
            if is_error and row["status"] != "True" and row["message"]:
                yield cite(row, "Error", f"{each.kind}: {message_of(row)}")


def _cite_step(machine: KubeObject, cause: str) -> Iterator[Evidence]:
    if machine.row:
        age = f", {span(machine.age)} old" if machine.age else ""
        yield machine.cite("Machine", f"{machine.name}: {machine['phase'] or 'no phase'}{age}")
    if cause == "certificate-request":
        requests = pending_requests(machine)
        note = f"{counted(len(requests), 'request')} for a client certificate since it was created"
        yield requests[0].cite("Pending", note)
    unmet = (machine.condition(x, status) for x in _STEPS for status in ("False", "Unknown"))
    if cause != "failed" and (row := next(filter(None, unmet), None)):
        yield cite(row, "Waits", f"{row['type']}: {row['message'] or row['reason']}")


RULE = root_rule("machine-not-joined", [kinds.MACHINES], describe)
