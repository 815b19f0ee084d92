"""Judge a pod's node selector and node affinity.

The scheduler looks at a node's cordon and taints before its labels. So `didn't match Pod's node
affinity/selector` does not show that no node matches: the right one may be among the closed ones.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from analyzer.kinds import selectors
from analyzer.signals.placement.nodes import Nodes, node_index, only_control_plane
from analyzer.signals.placement.obstacle import Obstacle
from analyzer.signals.placement.pods import spec_value
from analyzer.signals.placement.scheduler import Reason
from analyzer.signals.placement.taints import (
    TaintKind,
    taint_in_message,
    taint_kind,
    taint_of_nodes,
)
from analyzer.signals.snapshot import KubeObject

_USUAL_CONTROL_PLANE_NODES = 3


def unmet_labels(pod: KubeObject) -> Obstacle:
    """Name the part of the selector or affinity that no node meets."""
    index = node_index(pod.snapshot)
    cause, required = "node-selector", spec_value(pod, "node_selector") or []
    if index.matching(required):
        terms = spec_value(pod, "node_affinity")
        if len(terms) > 1:
            return Obstacle("node-affinity", " or ".join(terms))
        cause, required = "node-affinity", [*selectors.requirements(terms[0]), *required]
    unmet = [each for each in required if not index.meeting(each)]
    return Obstacle(cause, ",".join(unmet or required))


def avoided_workers(pod: KubeObject) -> Obstacle | None:
    """Blame an affinity such as `pool notin (a)` that leaves the pod only the control plane."""
    index = node_index(pod.snapshot)
    for each in filter(_is_negative, _affinity_requirements(pod)):
        if (left := index.meeting(each)) != index.all and only_control_plane(left):
            return Obstacle("node-affinity", each)
    return None


def labels_or_taint(pod: KubeObject, reasons: Sequence[Reason], *, has_nodes: bool) -> Obstacle:
    """Choose between the labels and a taint, where the pod or the nodes are shown only in part.

    Args:
        has_nodes: Whether the input lists all the nodes that the scheduler counted.
    """
    index, selector = node_index(pod.snapshot), spec_value(pod, "node_selector")
    closed = [each for each in reasons if each.filter != "labels"]
    wanted = index.shown_to_match(selector) if selector else frozenset()
    if wanted and (found := _closed_among(pod, wanted, closed)):
        return found
    if has_nodes and (unmet := [each for each in selector or () if index.columns_rule_out(each)]):
        return Obstacle("node-selector", ",".join(unmet))
    if dedicated := _named_in_spec(pod, closed):
        return Obstacle("taint", dedicated[0].detail, rival=reasons[-1])

    blamed = _selector_or_affinity(pod, is_selector_met=has_nodes and index.shows_labels)
    rivals = [each for each in closed if not _is_about_other_nodes(pod, each, has_nodes)]
    # Newer releases do not name a taint, and most clusters have one on their control plane.
    usual = len(index.control_plane) if has_nodes else _USUAL_CONTROL_PLANE_NODES
    of_workers = [x for x in rivals if x.detail or "taint" not in x.text or x.count > usual]
    if of_workers:
        return Obstacle(
            "labels-or-closed", blamed.detail, rival=max(of_workers, key=lambda x: x.count)
        )
    return replace(blamed, rival=next(iter(rivals), None))


def _closed_among(pod: KubeObject, wanted: Nodes, closed: Sequence[Reason]) -> Obstacle | None:
    """Blame a cordon or a taint of the nodes that are seen to meet the pod's selector."""
    index = node_index(pod.snapshot)
    groups = index.by_taints(pod, wanted)
    if () not in groups:
        found = taint_of_nodes(groups)
        return found if any(each.filter == found.cause for each in closed) else None
    # A table shows no taints, but the scheduler counts more than those of the control plane.
    tainted = [each for each in closed if each.filter == "taint"]
    expected = wanted | {x for x in index.control_plane if not x["unschedulable"]}
    if index.shows_taints or sum(each.count for each in tainted) < len(expected):
        return None
    return replace(taint_in_message(_named_in_spec(pod, tainted) or tainted), nodes=wanted)


def _named_in_spec(pod: KubeObject, reasons: Sequence[Reason]) -> list[Reason]:
    """Return the taints that share a word with a label that the pod asks for.

    A dedicated node usually has a label and a taint with the same key, or the same value.
    """
    required = [*(spec_value(pod, "node_selector") or ()), *_affinity_requirements(pod)]
    asked = " ".join(each for each in required if not _is_negative(each))
    words = set(re.findall(r"[\w./-]+", asked)) - {"true", "false", "yes"}
    return [each for each in reasons if not words.isdisjoint(re.split("[=:]", each.detail or ""))]


def _selector_or_affinity(pod: KubeObject, *, is_selector_met: bool) -> Obstacle:
    selector, affinity = spec_value(pod, "node_selector"), spec_value(pod, "node_affinity")
    if selector and not affinity and not is_selector_met:
        return Obstacle("node-selector", ",".join(selector))
    if selector == [] or (selector and is_selector_met):
        return Obstacle("node-affinity", " or ".join(affinity or ()) or None)
    return Obstacle("labels")


def _is_about_other_nodes(pod: KubeObject, reason: Reason, has_nodes: bool) -> bool:
    """Return True if a reason is seen to close no worker that the pod may select."""
    if taint_kind(reason.detail) == TaintKind.CONTROL_PLANE:
        return True
    if not has_nodes:
        return False
    index = node_index(pod.snapshot)
    groups = index.by_taints(pod, index.selected_by(pod))
    closed = (nodes for taints, nodes in groups.items() if taints)
    if index.shows_taints:
        return all(map(only_control_plane, closed))
    cordoned = sum(bool(each["unschedulable"]) for each in index.control_plane)
    return reason.filter == "cordoned" and reason.count <= cordoned


def _affinity_requirements(pod: KubeObject) -> list[str]:
    terms = spec_value(pod, "node_affinity") or ()
    return [each for term in terms for each in selectors.requirements(term)]


def _is_negative(requirement: str) -> bool:
    return requirement.startswith("!") or " notin " in requirement
