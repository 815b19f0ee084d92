"""Which nodes a pod may use, and how much room they have.

Each answer is computed once for all pods that ask the same, so thousands of pods stay cheap.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import TypeAlias

from analyzer.kinds import selectors
from analyzer.signals.placement.pods import (
    PLAIN_LABEL,
    amounts,
    by_label,
    requests_of,
    spec_value,
)
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

Nodes: TypeAlias = frozenset[KubeObject]

CORDON = "node.kubernetes.io/unschedulable:NoSchedule"
NOT_READY = "node.kubernetes.io/not-ready:NoSchedule"
_KEY = re.compile(r"(?:^|,| or )(?!metadata\.name)([\w./-]+)(?![^(]*\))")
_ONE_NODE = re.compile(r"metadata\.name in \(([^,()]+)\)")


class NodeIndex:
    """The nodes of the input, looked up by label, taint and free room."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.all: Nodes = frozenset(snapshot.listed("Node"))
        self.shows_labels = all(each.shows("labels") for each in self.all)
        self.shows_taints = all(each.shows("taints") for each in self.all)
        self._by_label = by_label(self.all)
        self.meeting = cache(self._meeting)
        self.by_taints = cache(self._by_taints)
        self.roomiest = cache(self._roomiest)
        self.largest = cache(self._largest)
        self.near = cache(self._near)
        self.spread = cache(self._spread)
        self._values_of = cache(self._find_values)
        self.in_order = cache(self._in_order)

    def matching(self, requirements: Iterable[str]) -> Nodes:
        """Return the nodes whose labels meet every requirement."""
        sets = sorted(map(self.meeting, requirements), key=len) or [self.all]
        return sets[0].intersection(*sets[1:]) if sets[1:] else sets[0]

    def matching_any(self, terms: Sequence[str] | None) -> Nodes:
        """Return the nodes that meet one term of a node affinity, or all if it has none."""
        sets = [self.matching(selectors.requirements(term)) for term in terms or ()] or [self.all]
        return sets[0].union(*sets[1:]) if sets[1:] else sets[0]

    def shown_to_match(self, selector: Sequence[str]) -> Nodes:
        """Return the nodes whose labels, or columns of `get -L`, are seen to meet a selector."""
        pairs = (each.partition("=")[::2] for each in selector)
        cells = {f"{key.rpartition('/')[2].replace('-', '').upper()}={x}" for key, x in pairs}
        in_table = {each for each in self.all if cells <= set(each["label_columns"] or ())}
        return self.matching(selector) | in_table

    def selected_by(self, pod: KubeObject) -> Nodes:
        """Return the nodes that a pod's selector and affinity allow, as far as the input shows."""
        if not self.shows_labels:
            return self.all
        by_selector = self.matching(spec_value(pod, "node_selector") or ())
        by_affinity = self.matching_any(spec_value(pod, "node_affinity"))
        return by_selector if by_affinity is self.all else by_selector & by_affinity

    def labelled_like(self, selector: str) -> dict[str, tuple[KubeObject, list[str]]]:
        """For each key of a selector, return a node to cite and the values that nodes give it."""
        keys = _KEY.findall(selector) if self.all and self.shows_labels else ()
        return {key: self._values_of(key) for key in keys}

    def allocatable(self, node: KubeObject, resource: str) -> float | None:
        return self._allocatable[node].get(resource, 0) if node["allocatable"] else None

    def free(self, node: KubeObject, resource: str) -> float | None:
        """Return what is not requested yet. It is too much if the input lacks some of its pods."""
        total = self.allocatable(node, resource)
        return None if total is None else max(0, total - self._requested[node].get(resource, 0))

    def has_room(self, node: KubeObject, pod: KubeObject) -> bool:
        """Return False if the input shows that the pod's requests do not fit on the node."""
        needs = requests_of(pod).items()
        return all((free := self.free(node, name)) is None or free >= x for name, x in needs)

    def _meeting(self, requirement: str) -> Nodes:
        if PLAIN_LABEL.fullmatch(requirement):
            return frozenset(self._by_label.get(requirement, ()))
        if named := _ONE_NODE.fullmatch(requirement):  # Each pod of a DaemonSet has its own.
            return self.all & {self.snapshot.find("Node", None, named[1])}
        return frozenset(
            node
            for node in self.all
            if selectors.matches([requirement], {**node.labels, "metadata.name": node.name or ""})
        )

    def _by_taints(
        self, nodes: Nodes, tolerations: tuple[str, ...]
    ) -> dict[tuple[str, ...], Nodes]:
        """Group nodes by the taints that keep a pod off them. The key `()` has the open ones."""
        groups: dict[tuple[str, ...], set[KubeObject]] = {}
        for node in self.in_order(nodes):
            taints = (x for x in _taints(node) if not selectors.tolerates(tolerations, x))
            groups.setdefault(tuple(taints), set()).add(node)
        return {taints: frozenset(group) for taints, group in groups.items()}

    def _roomiest(self, nodes: Nodes, resource: str) -> KubeObject | None:
        """Return the node that has the most of a resource free."""
        known = [each for each in self.in_order(nodes) if each["allocatable"]]
        return max(known, key=lambda node: self.free(node, resource) or 0, default=None)

    def _largest(self, nodes: Nodes, resource: str) -> KubeObject | None:
        """Return the node that has the most of a resource, if the input shows that for all."""
        if not all(each["allocatable"] for each in nodes):
            return None
        ordered = self.in_order(nodes)
        return max(ordered, key=lambda node: self.allocatable(node, resource) or 0, default=None)

    def _near(self, key: str, pods: tuple[KubeObject, ...]) -> Nodes:
        """Return the nodes that share the value of a label with the node of one of the pods."""
        names = {pod["node"] for pod in pods}
        values = {node.labels.get(key) for node in self.all if node.name in names} - {None}
        return frozenset(node for node in self.all if node.labels.get(key) in values)

    def _spread(
        self, key: str, nodes: Nodes, pods: tuple[KubeObject, ...]
    ) -> list[tuple[str, int]]:
        """Count the pods for each value of a node label, the emptiest first."""
        domains = {node.name: node.labels[key] for node in nodes if key in node.labels}
        counts = Counter(domains.get(pod["node"]) for pod in pods)
        return sorted({(x, counts[x]) for x in domains.values()}, key=lambda pair: pair[::-1])

    def _find_values(self, key: str) -> tuple[KubeObject, list[str]]:
        nodes = [node for node in self.in_order(self.all) if key in node.labels]
        return (nodes or self.in_order(self.all))[0], sorted({node.labels[key] for node in nodes})

    def _in_order(self, nodes: Nodes) -> list[KubeObject]:
        return sorted(nodes, key=lambda node: node.name or "")

    @cached_property
    def _allocatable(self) -> dict[KubeObject, dict[str, float]]:
        return {node: amounts(node["allocatable"]) for node in self.all}

    @cached_property
    def _requested(self) -> dict[KubeObject, dict[str, float]]:
        return {node: _requested(node) for node in self.all}


@remembered
def node_index(snapshot: Snapshot) -> NodeIndex:
    return NodeIndex(snapshot)


def pods_on(node: KubeObject) -> list[KubeObject]:
    """Return the pods that take up room on a node."""
    return [each for each in node.referred_by("node", "Pod") if not each.has_finished]


def _taints(node: KubeObject) -> list[str]:
    """Return the taints that bar new pods, and those implied by a table that shows none."""
    taints = [each for each in node["taints"] or () if not each.endswith(":PreferNoSchedule")]
    if node["unschedulable"]:
        taints.append(CORDON)
    if not node.shows("taints") and node["ready"] not in ("True", None):
        taints.append(NOT_READY)
    return sorted(set(taints))


def _requested(node: KubeObject) -> dict[str, float]:
    if node["requested"]:
        return {**amounts(node["requested"]), "pods": node["pod_count"] or 0}
    total: Counter[str] = Counter()
    for pod in pods_on(node):
        total.update(requests_of(pod))
    return dict(total)
