"""OpenShift's cluster operators, and the objects that they wait for."""

import re
from collections.abc import Iterator

from analyzer.schema.table import Row
from analyzer.signals.object_state import down_nodes, is_unready, lacks_ready_pods
from analyzer.signals.snapshot import KubeObject

_WORKLOADS = ("Deployment", "DaemonSet", "StatefulSet")
# Many operators list these as related, and none owns what runs there.
_SHARED_NAMESPACES = ("default", "kube-system", "openshift", "openshift-config")
_WORD = re.compile(r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
_UNSCHEDULED_POD = re.compile(r'Pod "([a-z0-9.-]+)" cannot be scheduled')
# A line that starts another controller's report, or one of ingress's `Type=False (Reason: ...)`.
_NEXT_REPORT = re.compile(r"\n(?=\w+(?:Degraded|Available|Progressing): )|(?<=\)), (?=\w+=\w+ \()")
# Words with which a message only passes on another.
_WRAPPER = re.compile(
    r"(?s).*(?:status conditions indicate [a-z ]+: |syncRequiredMachineConfigPools: .*?"
    r"(?=(?:the |error )?(?:required )?(?:MachineConfigPool|pool) \S+ (?:is|has|was) ))"
)
# Reports that say that something is missing, and not why.
_ONLY_A_SYMPTOM = re.compile(
    r"\d+(?:/| of )\d+ (?:of replicas|requested instances|members)|0 replicas available"
    r"|context deadline exceeded$|MinimumReplicasUnavailable"
)


def operator_faults(operator: KubeObject) -> list[Row]:
    """Return the conditions that say that an operator is unavailable or degraded, in that order."""
    found = (operator.condition("Available", "False"), operator.condition("Degraded", "True"))
    return [each for each in found if each]


def main_report(message: str) -> str:
    """Return the part of an operator's message that is likeliest to say why, in full."""
    inner = _WRAPPER.sub("", message, count=1)
    reports = [" ".join(each.split()) for each in _NEXT_REPORT.split(inner)]
    best = min(reports, key=lambda each: bool(_ONLY_A_SYMPTOM.search(each)))
    return best.rstrip("]") if "[" not in best else best


def related_namespaces(operator: KubeObject) -> list[str]:
    """Return the namespaces in which an operator and its operands run."""
    related = (each.split("/") for each in operator["related"] or ())
    names = [parts[-1] for parts in related if parts[0] == "namespaces"]
    usual = [f"openshift-{operator.name}", f"openshift-{operator.name}-operator"]
    return [name for name in dict.fromkeys(names or usual) if name not in _SHARED_NAMESPACES]


def suspects(operator: KubeObject, message: str) -> dict[KubeObject, str | None]:
    """Return the failing objects that a message names, or else those of the operator's namespaces.

    A state comes with each one that the operator reports as failing and the input does not show.
    """
    snapshot, words = operator.snapshot, set(_WORD.findall(message))
    own = [
        each
        for namespace in related_namespaces(operator)
        for kind in ("Pod", *_WORKLOADS)
        for each in snapshot.listed(kind, namespace)
        if each.namespace and _is_failing(each)
    ]
    named = [each for each in (*down_nodes(snapshot), *own) if each.name in words]
    unlisted = (snapshot.get("Pod", None, name) for name in _UNSCHEDULED_POD.findall(message))
    reported = {pod: "cannot be scheduled" for pod in unlisted if not pod.row}
    pools = list(_pools(operator, words))
    if named or reported or pools:
        return {**dict.fromkeys([*pools, *named]), **reported}
    return dict.fromkeys(own)


def _pools(operator: KubeObject, words: set[str]) -> Iterator[KubeObject]:
    """Yield the pools that the machine config operator waits for: `master`, and degraded ones."""
    if operator.name != "machine-config":
        return
    for pool in operator.snapshot.listed("MachineConfigPool"):
        is_required = pool.name in {"master", *words} or any(
            label.endswith("/required-for-upgrade") for label in pool.labels
        )
        is_behind = pool.condition("Updated", "False") or pool["updated"] != pool["machines"]
        if pool.condition("Degraded", "True") or (is_required and is_behind):
            yield pool


def _is_failing(each: KubeObject) -> bool:
    return is_unready(each) if each.kind == "Pod" else lacks_ready_pods(each)
