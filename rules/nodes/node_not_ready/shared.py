"""Find what the nodes that failed together have in common, and the other nodes lack."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from analyzer.rulekit import MACHINES, NODES, Row, Tables
from analyzer.signals.objects import current

EVERY_NODE = "every node"
_LABELS = {
    "zone": ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"),
    "node pool": (
        *("eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool"),
        *("kubernetes.azure.com/agentpool", "karpenter.sh/nodepool"),
    ),
}
# Some members of a failed zone or subnet may have been gone already, or came back in time.
_LEAST_SHARE = 0.75


def shared_by(tables: Tables, failed: Collection[str]) -> list[str]:
    """Return phrases such as `the zone eu-1a`, or only `EVERY_NODE`."""
    if len(failed) < 2:
        return []
    nodes = current(tables, NODES).to_dicts()
    if not {*failed} <= {node["name"] for node in nodes}:
        return []
    if len(failed) == len(nodes):
        # Two nodes may be all that someone pasted.
        return [EVERY_NODE] if len(nodes) > 2 else []
    machine_sets = dict(current(tables, MACHINES).select("node", "machine_set").rows())
    members: defaultdict[str, set[str]] = defaultdict(set)
    for node in nodes:
        for trait in _traits(node, machine_sets.get(node["name"])):
            members[trait].add(node["name"])
    return [
        trait
        for trait, names in members.items()
        if {*failed} <= names and _LEAST_SHARE * len(names) <= len(failed)
        if len(names) < len(nodes)
    ]


def _traits(node: Row, machine_set: str | None) -> Iterator[str]:
    labels = dict(each.partition("=")[::2] for each in node["labels"] or ())
    for noun, keys in _LABELS.items():
        yield from (f"the {noun} {labels[key]}" for key in keys if labels.get(key))
    if machine_set:
        yield f"the machine set {machine_set}"
    for address in (node["addresses"] or ())[:1]:
        if network := re.fullmatch(r"(\d+\.\d+\.\d+)\.\d+", address):
            yield f"addresses in {network[1]}.0/24"
    if node["roles"]:
        yield f"the role {','.join(node['roles'])}"
    if node["kubelet_version"]:
        yield f"the kubelet version {node['kubelet_version']}"
