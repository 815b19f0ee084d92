"""An object was deleted and does not go away: it hangs in `Terminating`.

The cause is `finalizer` (a controller has not finished its cleanup), `in-use` (a pod names the
claim, or a claim is bound to the volume), `teardown-failed` (the runtime, the network plugin, the
storage or the cloud returns an error) or `api-unavailable` (a namespace cannot be listed).

Evidence: the deletion time and finalizers; a namespace's conditions; the events `FailedKillPod`,
`VolumeFailedDelete` and `SyncLoadBalancerFailed`; the kubelet's log. The chain goes from a
namespace to what is left in it, and from an owner to its dependents. A node that is down or an API
that is unavailable is reported by its own rule.

Look-alikes: a pod within a long grace period; a cleanup that takes a few minutes; a Machine whose
node is being drained. Where the input does not show how long it has lasted, it is only a lead.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Subject,
    Tables,
    cite,
    kinds,
    listed,
    root_rule,
    span,
)
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.deletion import FOREGROUND, Obstacle, obstacle_of
from analyzer.signals.controllers import stopped_controller
from analyzer.signals.object_evidence import cite_warning, message_of, resource_name
from analyzer.signals.snapshot import Snapshot
from analyzer.signals.snapshot.memo import remembered

_RULE_ID = "deletion-stuck"
_SHOWN_IN_TABLES = ("Pod", "Namespace", "PersistentVolumeClaim", "PersistentVolume")


class _SharedCause(NamedTuple):
    subject: Subject
    what: str


def describe(root: Root, limits: Limits) -> Detection | None:
    deleted, seconds = root.object, root.wait.seconds
    obstacle = obstacle_of(deleted)
    is_young = root.wait.is_shorter_than(limits["grace_seconds"])
    if not obstacle or (is_young and (deleted.is_timed or deleted["deleted_seconds"])):
        return None
    shared = _shared_cause(deleted, obstacle)
    if _count_by_cause(deleted.snapshot)[shared] < 2:
        shared = None
    name = str(deleted) if deleted.name else f"A {deleted.kind}"
    user = next(iter(obstacle.users), None)
    remaining = next((x for x in obstacle.on if x.namespace and x.namespace == deleted.name), None)
    return Detection(
        title=f"{name} is {root.wait.state}",
        severity=root.severity if root.blocked else "medium",
        confidence=_confidence(obstacle, seconds or 0, limits),
        subject=shared.subject if shared else deleted.subject,
        identity=f"{shared.subject.namespace}/{shared.what}" if shared else None,
        hosts=[deleted["node"]] if deleted["node"] else (),
        evidence=list(_evidence(root, obstacle)),
        facts={
            "cause": obstacle.cause,
            "resource": resource_name(deleted),
            "name": deleted.name,
            "namespace": deleted.namespace,
            "finalizer": next(iter(obstacle.finalizers), None),
            "user": user and user.name,
            "user_namespace": user and user.namespace,
            "remaining": remaining and resource_name(remaining),
            "duration_seconds": seconds,
        },
        tags=[tag for tag, applies in _tags(deleted, obstacle, remaining).items() if applies],
    )


def _confidence(obstacle: Obstacle, seconds: float, limits: Limits) -> Confidence:
    if any(not each["terminating"] for each in obstacle.users):
        return "confirmed"  # No time is needed: this does not end by itself.
    has_error = obstacle.cause in ("teardown-failed", "api-unavailable")
    if seconds < limits["grace_seconds" if has_error else "cleanup_seconds"]:
        return "possible"
    return "confirmed" if has_error and (obstacle.row or {}).get("name") else "probable"


def _shared_cause(deleted: KubeObject, obstacle: Obstacle) -> _SharedCause | None:
    """Return what other objects may wait for too: the same finalizer, or the same kubelet."""
    if obstacle.finalizers:
        return _SharedCause(Subject(deleted.kind, None, deleted.namespace), obstacle.finalizers[0])
    if deleted.kind == "Pod" and (node := deleted["node"]):
        return _SharedCause(Subject("Node", node, None, node), f"{node} {obstacle.reason}")
    return None


@remembered
def _count_by_cause(snapshot: Snapshot) -> Counter[_SharedCause | None]:
    objects = (each.object for each in blocker_graph(snapshot.tables).roots[_RULE_ID])
    return Counter(_shared_cause(x, obstacle) for x in objects if (obstacle := obstacle_of(x)))


def _evidence(root: Root, obstacle: Obstacle) -> Iterator[Evidence]:
    deleted, seconds = root.object, root.wait.seconds
    if obstacle.row:
        # An event that was pasted without its object is only presumed to be about this one.
        is_presumed = obstacle.row.get("name", deleted.name) != deleted.name
        words = message_of(obstacle.row) or obstacle.reason
        yield cite(obstacle.row, "Says", words, inferred=is_presumed)
    if deleted["terminating"]:
        at_least = "" if deleted.is_timed or deleted["deleted_seconds"] else "at least "
        lasted = f" for {at_least}{span(seconds)}" if seconds else ", for an unknown time"
        finalizers = listed(deleted["finalizers"] or (), most=4)
        note = f"Terminating{lasted}" + (f", with finalizer {finalizers}" if finalizers else "")
        yield deleted.cite("Deleted", note)
    for user in obstacle.users[:3]:
        owner = f" of {user.workload}" if user.workload is not user else ""
        phase = f" ({user['phase']})" if user["phase"] else ""
        yield (user if user.row else deleted).cite("Used by", f"{user}{phase}{owner}")
    content = deleted.condition("NamespaceContentRemaining", "True")
    if content and content is not obstacle.row:
        yield cite(content, "Left", message_of(content))
    if obstacle.cause == "finalizer":
        yield from cite_warning(deleted)
        yield from stopped_controller(deleted)


def _tags(
    deleted: KubeObject, obstacle: Obstacle, remaining: KubeObject | None
) -> dict[str, object]:
    is_pod, is_unknown = deleted.kind == "Pod", obstacle.cause is None
    is_unseen = is_unknown and not remaining and deleted["form"] != "object"
    return {
        "cluster-scoped": deleted.kind == "Namespace" or _is_cluster_scoped(deleted),
        "namespace": deleted.kind == "Namespace",
        "volume": deleted.kind == "PersistentVolume",
        "pod": is_pod,
        "details-missing": is_unseen,
        "content-missing": remaining and remaining["form"] != "object",
        "user-missing": obstacle.cause == "in-use" and not obstacle.users,
        "dependents": obstacle.finalizers == [FOREGROUND],
        "on-node": is_pod and obstacle.cause != "finalizer" and not is_unseen,
        "network": is_pod and "network" in obstacle.reason,
        "unexplained": is_unknown and not (is_unseen or is_pod or remaining),
    }


def _is_cluster_scoped(deleted: KubeObject) -> bool:
    declared = kinds.BUILT_IN.declared(deleted.kind)
    return not declared.namespaced if declared else not deleted.namespace


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    in_table = (pl.col("form") == "table") & pl.col("kind").is_in(_SHOWN_IN_TABLES)
    is_shown = pl.col("terminating").is_not_null() & (pl.col("form") != "manifest")
    return [tables.where(kinds.OBJECTS, is_shown | in_table | (pl.col("form") == "object"))]


RULE = root_rule(_RULE_ID, (), describe, looks_at=looks_at)
