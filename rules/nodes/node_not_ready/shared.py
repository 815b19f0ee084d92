"""Find what the nodes that failed together have in common, and the other nodes lack."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from analyzer.rulekit import MACHINES, Limits, Row, Tables
from analyzer.signals.nodes.node_objects import nodes_by_name
from analyzer.signals.objects import current

EVERY_NODE = "every node"
_LABELS = {
    "zone": ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"),
    "node pool": (
        *("eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool"),
        *("kubernetes.azure.com/agentpool", "karpenter.sh/nodepool"),
    ),
}


def shared_by(tables: Tables, failed: Collection[str], limits: Limits) -> list[str]:
    """Return phrases such as `the zone eu-1a`, or only `EVERY_NODE`."""
    if len(failed) < 2:
        return []
    nodes = nodes_by_name(tables)
    if not nodes.keys() >= {*failed}:
        return []
    if len(failed) == len(nodes):
        # Two nodes may be all that someone pasted.
        return [EVERY_NODE] if len(nodes) > 2 else []
    machine_sets = dict(current(tables, MACHINES)["node", "machine_set"].rows())
    members: defaultdict[str, set[str]] = defaultdict(set)
    for node in nodes.values():
        for trait in _traits(node, machine_sets.get(node["name"])):
            members[trait].add(node["name"])
    return [
        trait
        for trait, names in members.items()
        if {*failed} <= names and len(names) < len(nodes)
        if 100 * len(failed) / len(names) >= limits["shared_percent"]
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
