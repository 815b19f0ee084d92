"""A pod cannot start because one of its volumes is not attached or not mounted.

A ReadWriteOnce volume is attached to one node at a time, so a new pod waits until the old node
lets go. This rule names the old pod and node, or quotes the error of the driver or the kubelet.

Evidence: `FailedAttachVolume` and `FailedMount` events of a pod that has not started, or the same
errors in a log; VolumeAttachments; other pods that use the claim.

Look-alikes: a short Multi-Attach error while a pod moves. A missing Secret or ConfigMap
(`container-config`). An old pod that does not terminate (`deletion-stuck`).
"""

import re
from dataclasses import replace

import polars as pl

from analyzer.rulekit import (
    EVENTS,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Tables,
    kinds,
    root_rule,
)
from analyzer.signals.object_evidence import message_of, shortened
from analyzer.signals.placement.attachments import (
    KUBELET_NOISE,
    TIMED_OUT,
    Holder,
    claims_of,
    find_holder,
    volume_named,
)

_MAY_PASS = re.compile(f"{KUBELET_NOISE}|registered CSI drivers|already exists")
_WRAPPING = re.compile(r"\(UniqueName: [^)]*\) |rpc error: code = \w+ desc = |\(UID: \S+\) ")


def describe(root: Root, limits: Limits) -> Detection | None:
    if root.object.kind == "VolumeAttachment":
        return _from_attachment(root)
    pod, event = root.object, root.wait.row
    message = _WRAPPING.sub("", message_of(event)) if event else ""
    holder, claim = find_holder(pod), _claim_of(pod, volume_named(event))
    cause, title = _cause_and_title(root, holder, claim)
    evidence = [root.cite("Error", shortened(message))] if event else []
    evidence += _cite_holder(holder) if holder else []
    is_held = bool(holder and holder.pod and holder.pod.row and not holder.is_pod_leaving)
    may_pass = (holder and not is_held) or cause is None or _MAY_PASS.search(message)
    is_early = may_pass and root.wait.is_shorter_than(limits["move_seconds"])
    if is_early and pod.is_timed:
        return None
    tags = {
        "old-pod-runs": is_held,
        "node-down": holder and holder.is_node_down,
        "waits-for-driver": cause != "mount-failed" and not is_held,
        "no-driver": "registered CSI drivers" in message,
        "no-reason": cause is None,
    }
    node = pod["node"] or (event["host"] if event and cause == "mount-failed" else None)
    if pod.row:
        evidence.append(pod.cite("Pod", f"{pod.name} waits on {node or 'its node'}"))
    old = [each for each in (holder.pod, holder.node) if each] if holder else []
    return Detection(
        title=title,
        severity=root.severity,
        confidence="possible" if is_early else "confirmed" if event and cause else "probable",
        subject=replace((claim or pod.workload).subject, node=node),
        evidence=evidence,
        facts=_facts(cause, pod, holder),
        tags=[tag for tag, applies in tags.items() if applies],
        related=[each.subject for each in old],
    )


def _cause_and_title(
    root: Root, holder: Holder | None, claim: KubeObject | None
) -> tuple[str | None, str]:
    event, who = root.wait.row, root.object.workload.name or "a pod"
    name = claim.name if claim else volume_named(event)
    volume = f"Volume {name}" if name else "A volume"
    if holder:
        where = holder.node.name if holder.node else "another node"
        return "multi-attach", f"{volume} is still attached to {where}, so {who} waits"
    if event and event["reason"] == "FailedAttachVolume":
        return "attach-failed", f"{volume} cannot be attached for {who}"
    is_timeout = event and TIMED_OUT.match(message_of(event))
    return None if is_timeout else "mount-failed", f"{volume} cannot be mounted for {who}"


def _from_attachment(root: Root) -> Detection:
    attachment = root.object
    volume = next(iter(attachment.refers_to("volume")), None)
    pod = next((each for each in root.blocked if each.kind == "Pod"), None)
    claim = _claim_of(pod, attachment["volume"]) if pod else None
    name = (claim or volume or attachment).name
    error = _WRAPPING.sub("", attachment["attach_error"])
    waiting = [pod.cite("Pod", f"{pod.name} waits for it")] if pod else []
    return Detection(
        title=f"Volume {name} cannot be attached to {attachment['node'] or 'its node'}",
        severity=root.severity,
        confidence="confirmed",
        subject=replace((claim or volume or attachment).subject, node=attachment["node"]),
        evidence=[attachment.cite("Error", shortened(error)), *waiting],
        facts=_facts("attach-failed", pod, None),
        tags=["waits-for-driver"],
    )


def _claim_of(pod: KubeObject, volume: str | None) -> KubeObject | None:
    """Return the pod's claim for the volume that an error names, or its only claim."""
    claims = claims_of(pod)
    if volume is None:
        return claims[0] if len(claims) == 1 else None
    return next((each for each in claims if each["volume"] == volume), None)


def _cite_holder(holder: Holder) -> list[Evidence]:
    evidence = []
    if holder.pod and holder.pod.row:
        state = "is terminating" if holder.is_pod_leaving else "still uses it"
        evidence.append(holder.pod.cite("Old pod", f"{holder.pod.name} {state}"))
    if holder.node and holder.is_node_down:
        evidence.append(holder.node.cite("Old node", f"{holder.node.name} is not Ready"))
    if attachment := holder.attachment:
        note = attachment["detach_error"] or f"attached to {attachment['node']}"
        evidence.append(attachment.cite("Attachment", _WRAPPING.sub("", note)))
    return evidence


def _facts(cause: str | None, pod: KubeObject | None, holder: Holder | None) -> dict[str, object]:
    return {
        "cause": cause,
        "pod": pod.name if pod else None,
        "old_pod": holder.pod.name if holder and holder.pod else None,
        "old_node": holder.node.name if holder and holder.node else None,
    }


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    """Return the pods. Only events show a mount that fails, so without them none may be waiting."""
    is_placed = (pl.col("phase") == "Pending") & pl.col("node").is_not_null()
    is_waiting = is_placed | (pl.col("phase") == "ContainerCreating")
    if tables.are_empty(EVENTS) and len(tables.where(kinds.PODS, is_waiting)):
        return []
    return [tables.where(kinds.PODS, pl.col("form") != "manifest")]


RULE = root_rule("volume-stuck", (), describe, looks_at=looks_at)
