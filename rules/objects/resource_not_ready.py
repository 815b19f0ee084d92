"""A resource is not ready, and no other rule explains why.

It is a custom resource that says so itself, or a workload that has long lacked pods.

Evidence: `Stalled=True`; `Ready`, `Available` or the like that is not `True`; `Degraded` and the
other types for which `True` is known to be bad; an `observedGeneration` that is behind; a phase
such as `Pending`. Other conditions are quoted and not judged. The chain goes on to the objects that
it owns; if one of those is stuck, that is reported instead.

Look-alikes: a resource that is still being created; one that is suspended or stopped on purpose; a
build or a pipeline that has ended. A resource that is degraded but ready is only a lead.
"""

import re
from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    CONDITIONS,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Row,
    Tables,
    cite,
    kinds,
    root_rule,
    span,
)
from analyzer.signals.blockers import generic
from analyzer.signals.blockers.pod_state import containers
from analyzer.signals.controllers import stopped_controller
from analyzer.signals.object_evidence import cite_warning, quote_condition, resource_name
from analyzer.signals.object_state import is_active
from analyzer.signals.snapshot import WORKLOAD_KINDS

_IN_PROGRESS = re.compile(
    "Creating|Provisioning|Progressing|InProgress|Reconciling|Pending|Initiali[sz]ing|Updating"
)
_MOST_CONDITIONS = 3


def describe(root: Root, limits: Limits) -> Detection:
    resource, condition = root.object, root.wait.row
    is_workload = resource.kind in WORKLOAD_KINDS
    pods = _unready_pods(resource) if is_workload else []
    evidence = [_cite_state(root), *(_cite_pod(pods[0]) if pods else ())]
    if not is_workload:
        evidence += [*stopped_controller(resource), *_other_conditions(resource, condition)]
    evidence += cite_warning(resource)
    is_sure = root.wait.seconds is not None if is_workload else _has_failed(root, limits)
    verdict = " is stuck" if is_workload else " is not ready" if is_sure else ""
    tags = {
        "workload": is_workload,
        "pods-missing": is_workload and not any(each["form"] != "table" for each in pods),
        "unobserved": generic.is_unobserved(resource),
        "cluster-scoped": not is_workload and not resource.namespace,
    }
    return Detection(
        title=f"{resource}{verdict}: {root.wait.state}",
        severity=root.severity if is_workload else "medium" if condition else "low",
        confidence="probable" if is_sure else "possible",
        subject=resource.subject,
        evidence=evidence,
        why="The input does not show why its pods are not ready." if is_workload else None,
        facts={
            "resource": resource_name(resource),
            "condition": condition and condition["type"],
            "reason": condition and condition["reason"],
            "pod": pods[0].name if pods else None,
        },
        tags=[tag for tag, applies in tags.items() if applies],
    )


def _has_failed(root: Root, limits: Limits) -> bool:
    """Return True if a resource has said for long enough that it does not work."""
    condition, ready = root.wait.row, generic.ready_condition(root.object)
    if not condition:
        return False
    if condition["type"] == "Stalled":
        return not generic.is_unobserved(root.object)
    if condition is not ready and condition["type"] != "NotReady":
        return False
    is_busy = condition["status"] == "Unknown" or _IN_PROGRESS.search(condition["reason"] or "")
    return (root.wait.seconds or 0) >= limits["progress_seconds" if is_busy else "grace_seconds"]


def _cite_state(root: Root) -> Evidence:
    resource, condition, seconds = root.object, root.wait.row, root.wait.seconds
    if condition:
        own = resource.seconds_in(condition)
        return cite(
            condition, "Says", quote_condition(condition, f" for {span(own)}" if own else "")
        )
    if generic.is_unobserved(resource):
        observed, generation = resource["observed_generation"], resource["generation"]
        return root.cite("State", f"its spec is generation {generation}, its status {observed}")
    is_dated = seconds and resource.kind in WORKLOAD_KINDS
    return root.cite("State", root.wait.state + (f" for {span(seconds or 0)}" if is_dated else ""))


def _other_conditions(resource: KubeObject, shown: Row | None) -> list[Evidence]:
    """Quote the bad conditions, then any other that has a message, without judging those."""
    bad = generic.bad_conditions(resource)
    rest = [each for each in resource.rows(CONDITIONS) if each not in bad and each["message"]]
    rest.sort(key=lambda each: each["status"] == "True")
    others = [each for each in (*bad, *rest) if each is not shown]
    return [cite(each, "Also says", quote_condition(each)) for each in others[:_MOST_CONDITIONS]]


def _unready_pods(workload: KubeObject) -> list[KubeObject]:
    pods = (each for each in workload.pods if each.row and is_active(each))
    return [x for x in pods if x["phase"] == "Pending" or x["ready_count"] != x["container_count"]]


def _cite_pod(pod: KubeObject) -> Iterator[Evidence]:
    unready = next((each for each in containers(pod) if not each["ready"]), None)
    note = f"{pod.name} is {pod['status'] or pod['phase']} and not ready"
    if unready:
        note += f"; container {unready['name']} is {unready['reason'] or unready['state']}"
    yield pod.cite("Pod", note)
    yield from cite_warning(pod)


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    is_custom = ~pl.col("kind").is_in(sorted(generic.KNOWN_KINDS))
    is_workload = pl.col("kind").is_in(("Deployment", "StatefulSet", "DaemonSet"))
    return [
        tables.where(CONDITIONS, is_custom, pl.col("type").is_in(generic.READY_TYPES)),
        tables.where(kinds.OBJECTS, is_workload, pl.col("form") != "manifest"),
    ]


RULE = root_rule("resource-not-ready", (), describe, looks_at=looks_at)
