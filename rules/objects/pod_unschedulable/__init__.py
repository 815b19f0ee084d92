"""A pod has no node: every node refuses it, a gate holds it, or no scheduler looks at it.

A node reports only the first filter that it fails, so most of the scheduler's reasons are about
nodes that the pod was never meant for. This rule gives the reason of the nodes that came closest,
and names the taint, the label or the shortfall. Workloads with the same obstacle are one finding.

Evidence: the `PodScheduled` condition, a `FailedScheduling` event or the scheduler's log; the
pod's spec; the labels, taints and free room of the nodes. Without the nodes' labels, a selector
that matches no node cannot be told from one that matches only cordoned or tainted nodes.

Look-alikes: a pod that waits for a claim (`claim-unbound`) or for a node that is down
(`node-not-ready`). A pod that waits for an autoscaler, a preemption or a node update, or in a
batch queue, is `low` at first.
"""

import re
from collections import defaultdict

from analyzer.rulekit import Detection, KubeObject, Limits, Root, Subject, kinds, root_rule, span
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.placement.diagnosis import find_obstacle
from analyzer.signals.snapshot import Snapshot
from analyzer.signals.snapshot.memo import remembered

from .causes import explain
from .explanation import Explanation

_RULE_ID = "pod-unschedulable"
_NEW_NODE_EVENTS = ("TriggeredScaleUp", "Nominated")  # From the cluster autoscaler and Karpenter.
_STARTUP_TAINT = re.compile("not-ready|uninitialized|unregistered|network-unavailable")


def describe(root: Root, limits: Limits) -> Detection | None:
    pod, seconds = root.object, root.wait.seconds
    if not (pod.row or pod.workload.row) and root.wait.is_shorter_than(limits["change_seconds"]):
        return None  # Events alone do not show whether an old pod is about to make room.
    found = explain(pod)
    sharing = len(_workloads_by_obstacle(pod.snapshot).get(found.shared, ())) if found.shared else 1
    is_expected = root.wait.is_shorter_than(_normal_wait(pod, found, limits))
    is_shown = found.cause or root.wait.row or (seconds or 0) >= limits["change_seconds"]
    own = str(pod.workload) if pod.name else "A pod"
    who = f"Pods of {sharing} workloads" if sharing > 1 else own
    state = f"has waited {span(seconds)}" if seconds and pod.is_timed else "is Pending"
    return Detection(
        title=f"{who} {found.problem}",
        severity="low" if is_expected else "high" if sharing > 2 else root.severity,
        confidence="confirmed" if found.is_confirmed else "probable" if is_shown else "possible",
        subject=Subject("Cluster") if sharing > 1 else pod.workload.subject,
        identity=found.shared if sharing > 1 else None,
        evidence=[*found.evidence, pod.cite("Pod", f"{pod.name or 'it'} {state}")],
        facts={
            "cause": found.cause,
            "pod": pod.name,
            "pod_namespace": pod.namespace,
            "detail": found.detail,
            "node": found.nodes[0].name if found.nodes else None,
            "workloads": sharing,
        },
        tags=found.tags,
        related=[each.subject for each in found.nodes],
    )


def _normal_wait(pod: KubeObject, found: Explanation, limits: Limits) -> float:
    """Return how long a wait is normal, because something is under way that will end it."""
    is_batch = pod.workload.kind in ("Job", "CronJob") and "needs-node" in found.tags
    if is_batch or (found.detail or "").startswith("kueue.x-k8s.io/"):
        return limits["queue_seconds"]
    if found.cause == "scheduling-gate":
        return limits["gate_seconds"] if pod.is_timed else 0
    nodes = [*found.nodes, *find_obstacle(pod).spares]
    is_changing = (
        pod["nominated_node"]
        or pod.event(*_NEW_NODE_EVENTS, ended_by=["NotTriggerScaleUp", "FailedScaleUp"])
        or any(each["config_state"] == "Working" for each in nodes)
        or any(_is_joining(each, found, limits) for each in nodes)
        or ("needs-node" in found.tags and _has_leaving_pod(pod.workload))
    )
    return limits["change_seconds"] if is_changing else 0


def _is_joining(node: KubeObject, found: Explanation, limits: Limits) -> bool:
    is_new = node.age is not None and node.age < limits["change_seconds"]
    return is_new and bool(_STARTUP_TAINT.search(found.detail or ""))


@remembered
def _has_leaving_pod(owner: KubeObject) -> bool:
    """Return True if a pod of a workload is terminating, and so will make room."""
    return any(each["terminating"] for each in owner.pods)


@remembered
def _workloads_by_obstacle(snapshot: Snapshot) -> dict[str | None, set[tuple[str | None, str]]]:
    """Return the namespaces and names of the workloads that each shared obstacle holds up."""
    found = defaultdict(set)
    for root in blocker_graph(snapshot.tables).roots[_RULE_ID]:
        workload = root.object.workload
        found[explain(root.object).shared].add((workload.namespace, workload.shared_name))
    return dict(found)


RULE = root_rule(_RULE_ID, (kinds.PODS,), describe)
