"""Look up the nodes that a pod may use, and how much room they have."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from analyzer.kinds import selectors
from analyzer.signals.indexes import grouped
from analyzer.signals.object_state import is_down
from analyzer.signals.placement.pods import PLAIN_LABEL, amounts, by_label, requests_of, spec_value
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

Nodes: TypeAlias = frozenset[KubeObject]
TaintGroups: TypeAlias = dict[tuple[str, ...], Nodes]
"""Nodes by the taints that keep a pod off them. The key `()` has those that are open to it."""

CORDON = "node.kubernetes.io/unschedulable:NoSchedule"
NOT_READY = "node.kubernetes.io/not-ready:NoSchedule"
_SELECTOR_KEY = re.compile(r"(?:^|,| or )(?!metadata\.name)([\w./-]+)(?![^(]*\))")
_ONE_NODE = re.compile(r"metadata\.name in \(([^,()]+)\)")


class NodeIndex:
    """The nodes of the input, looked up by label, taint and free room.

    Each answer is computed once for all the pods that ask the same, since there may be thousands.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.all: Nodes = frozenset(snapshot.listed("Node"))
        self.shows_labels = all(each.shows("labels") for each in self.all)
        self.shows_taints = all(each.shows("taints") for each in self.all)
        self.control_plane: Nodes = frozenset(filter(is_control_plane, self.all))
        self._by_label = by_label(self.all)

    def matching(self, requirements: Iterable[str]) -> Nodes:
        """Return the nodes whose labels meet every requirement."""
        sets = sorted(map(self.meeting, requirements), key=len) or [self.all]
        # One set is returned as it is: a copy would have to be hashed again for each pod.
        return sets[0].intersection(*sets[1:]) if sets[1:] else sets[0]

    def matching_any(self, terms: Sequence[str] | None) -> Nodes:
        """Return the nodes that meet one term of a node affinity, or all if it has none."""
        sets = [self.matching(selectors.requirements(term)) for term in terms or ()] or [self.all]
        return sets[0].union(*sets[1:]) if sets[1:] else sets[0]

    def shown_to_match(self, selector: Sequence[str]) -> Nodes:
        """Return the nodes that are seen to meet a selector, even if only a table shows them."""
        return self.all.intersection(*map(self._shown_to_have, selector))

    def selected_by(self, pod: KubeObject) -> Nodes:
        """Return the nodes that a pod's selector and affinity allow, as far as the input shows."""
        if not self.shows_labels:
            return self.all
        by_selector = self.matching(spec_value(pod, "node_selector") or ())
        by_affinity = self.matching_any(spec_value(pod, "node_affinity"))
        return by_selector if by_affinity is self.all else by_selector & by_affinity

    def by_taints(self, pod: KubeObject, nodes: Nodes) -> TaintGroups:
        """Group nodes by the taints that a pod does not tolerate."""
        return self._groups(nodes, tuple(spec_value(pod, "tolerations") or ()))

    def labelled_like(self, selector: str) -> dict[str, tuple[KubeObject, list[str]]]:
        """For each key of a selector, return a node to cite and the values that nodes give it."""
        keys = _SELECTOR_KEY.findall(selector) if self.all and self.shows_labels else ()
        return {key: self._values_of(key) for key in keys}

    def allocatable(self, node: KubeObject, resource: str) -> float | None:
        """Return how much of a resource a node has in all, if the input shows that."""
        return _allocatable(node).get(resource, 0) if node["allocatable"] else None

    def free(self, node: KubeObject, resource: str) -> float | None:
        """Return what is not requested yet, or more if the input lacks some of the node's pods."""
        total = self.allocatable(node, resource)
        return None if total is None else max(0, total - _requested(node).get(resource, 0))

    def has_room(self, node: KubeObject, pod: KubeObject) -> bool:
        """Return False if the input shows that the pod's requests do not fit on the node."""
        needs = requests_of(pod).items()
        return all((free := self.free(node, name)) is None or free >= x for name, x in needs)

    @remembered
    def meeting(self, requirement: str) -> Nodes:
        """Return the nodes whose labels meet one requirement."""
        if PLAIN_LABEL.fullmatch(requirement):
            return frozenset(self._by_label.get(requirement, ()))
        if named := _ONE_NODE.fullmatch(requirement):  # Each pod of a DaemonSet has its own.
            return self.all & {self.snapshot.find("Node", None, named[1])}
        return frozenset(
            node
            for node in self.all
            if selectors.matches([requirement], {**node.labels, "metadata.name": node.name or ""})
        )

    @remembered
    def _shown_to_have(self, label: str) -> Nodes:
        """Return the nodes that have a label, by their labels or by the columns of a table."""
        in_table = {node for node in self.all if not node.shows("labels") and _row_has(node, label)}
        return self.meeting(label) | in_table

    @remembered
    def columns_rule_out(self, label: str) -> bool:
        """Return True if `get nodes -L` shows a label's key, and no node has its value."""
        title = _column_of(label).partition("=")[0]
        cells = (cell for node in self.all for cell in node["label_columns"] or ())
        return any(x.startswith(f"{title}=") for x in cells) and not self._shown_to_have(label)

    @remembered
    def _groups(self, nodes: Nodes, tolerations: tuple[str, ...]) -> TaintGroups:
        groups = grouped(
            (tuple(x for x in _taints(node) if not selectors.tolerates(tolerations, x)), node)
            for node in self.in_order(nodes)
        )
        return {taints: frozenset(group) for taints, group in groups.items()}

    @remembered
    def roomiest(self, nodes: Nodes, resource: str) -> KubeObject | None:
        """Return the node that has the most of a resource free."""
        known = [each for each in self.in_order(nodes) if each["allocatable"]]
        return max(known, key=lambda node: self.free(node, resource) or 0, default=None)

    @remembered
    def largest(self, nodes: Nodes, resource: str) -> KubeObject | None:
        """Return the node that has the most of a resource, if the input shows that for all."""
        if not all(each["allocatable"] for each in nodes):
            return None
        ordered = self.in_order(nodes)
        return max(ordered, key=lambda node: self.allocatable(node, resource) or 0, default=None)

    @remembered
    def near(self, key: str, pods: tuple[KubeObject, ...]) -> Nodes:
        """Return the nodes that share the value of a label with the node of one of the pods."""
        names = {pod["node"] for pod in pods}
        values = {node.labels.get(key) for node in self.all if node.name in names} - {None}
        return frozenset(node for node in self.all if node.labels.get(key) in values)

    @remembered
    def spread(self, key: str, nodes: Nodes, pods: tuple[KubeObject, ...]) -> list[tuple[str, int]]:
        """Count the pods for each value of a node label, the emptiest first."""
        domains = {node.name: node.labels[key] for node in nodes if key in node.labels}
        counts = Counter(domains.get(pod["node"]) for pod in pods)
        return sorted({(x, counts[x]) for x in domains.values()}, key=lambda pair: pair[::-1])

    @remembered
    def _values_of(self, key: str) -> tuple[KubeObject, list[str]]:
        nodes = [node for node in self.in_order(self.all) if key in node.labels]
        return (nodes or self.in_order(self.all))[0], sorted({node.labels[key] for node in nodes})

    @remembered
    def in_order(self, nodes: Nodes) -> list[KubeObject]:
        return sorted(nodes, key=lambda node: node.name or "")


@remembered
def node_index(snapshot: Snapshot) -> NodeIndex:
    """Return the index of a snapshot's nodes."""
    return NodeIndex(snapshot)


def is_control_plane(node: KubeObject) -> bool:
    """Return True if a node is of the control plane, and is not a worker too."""
    roles = set(node["roles"] or ())
    return "worker" not in roles and not roles.isdisjoint({"master", "control-plane"})


def only_control_plane(nodes: Nodes) -> bool:
    """Return True if none of the nodes is a worker."""
    return all(map(is_control_plane, nodes))


def _row_has(node: KubeObject, label: str) -> bool:
    """Return True if a node's row of a table shows a label: as its name, a role or a column."""
    key, _, value = label.partition("=")
    if key == "kubernetes.io/hostname" and value == node.name:
        return True
    prefix, _, role = key.partition("/")
    if prefix == "node-role.kubernetes.io" and not value:
        return role in (node["roles"] or ())
    return _column_of(label) in (node["label_columns"] or ())


def _column_of(label: str) -> str:
    """Return a label as `label_columns` has it: `NODEPOOL=a` for `example.com/node-pool=a`."""
    key, _, value = label.partition("=")
    return f"{key.rpartition('/')[2].replace('-', '').upper()}={value}"


def _taints(node: KubeObject) -> list[str]:
    """Return the taints that bar new pods, and those implied by a table that shows none."""
    taints = [each for each in node["taints"] or () if not each.endswith(":PreferNoSchedule")]
    if node["unschedulable"]:
        taints.append(CORDON)
    if not node.shows("taints") and is_down(node):
        taints.append(NOT_READY)
    return sorted(set(taints))


@remembered
def _allocatable(node: KubeObject) -> dict[str, float]:
    return amounts(node["allocatable"])


@remembered
def _requested(node: KubeObject) -> dict[str, float]:
    if node["requested"]:
        return {**amounts(node["requested"]), "pods": node["pod_count"] or 0}
    total: Counter[str] = Counter()
    for pod in node.referred_by("node", "Pod"):
        if not pod.has_finished:
            total.update(requests_of(pod))
    return dict(total)
