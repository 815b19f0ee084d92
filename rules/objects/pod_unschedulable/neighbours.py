"""Explain an obstacle that lies in other pods, or in the place of a volume."""

from collections.abc import Sequence

from analyzer.rulekit import Evidence, KubeObject, cite, counted, kinds, listed
from analyzer.signals.placement.attachments import claims_of, pods_using
from analyzer.signals.placement.nodes import node_index
from analyzer.signals.placement.obstacle import Obstacle
from analyzer.signals.placement.pods import (
    affinity_terms,
    best_shown,
    bound_volumes,
    host_ports,
    peers_of,
    pods_by_host_port,
)

from .explanation import Explanation


def explain_host_port(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    ports, users = host_ports(best_shown(pod)), pods_by_host_port(pod.snapshot)
    taken = [port for port in ports if port in users] or ports
    name = ", ".join(taken)
    what = f"host port {name}" if name else "a host port"
    return Explanation(
        problem=f"{what} is taken on every usable node",
        evidence=[_cite_pods("Taken by", users[port]) for port in taken[:1] if port in users],
        detail=name or None,
    )


def explain_pod_affinity(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    is_anti = obstacle.cause == "pod-anti-affinity"
    what = "pod anti-affinity" if is_anti else "pod affinity"
    terms = affinity_terms(pod, anti=is_anti)
    # Anti-affinity fails on a term that has peers, and affinity on one that has none.
    term = max(terms, key=lambda each: bool(peers_of(pod, each)) == is_anti, default=None)
    if term is None:
        return Explanation(problem=f"{what} rules out every usable node")
    selector, peers = ",".join(term["selector"] or ()), peers_of(pod, term)
    rule = f"{'no' if is_anti else 'a'} pod with {selector} in the same {term['topology_key']}"
    evidence = [cite(term, "Requires", rule)]
    if peers:
        evidence.append(_cite_pods("Such pods", peers))
    elif not is_anti:
        evidence.append(cite(term, "Such pods", "the input shows none on a node", inferred=True))
    problem = f"{what} to {selector} rules out every usable node"
    return Explanation(problem=problem, evidence=evidence, detail=selector)


def explain_topology_spread(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    terms = [each for each in best_shown(pod).rows(kinds.TOPOLOGY_SPREADS) if each["required"]]
    index, evidence = node_index(pod.snapshot), []
    for term in terms:
        key = term["topology_key"] or ""
        note = f"a skew of at most {term['max_skew']} over {key}"
        if index.all and index.shows_labels:
            counts = index.spread(key, index.selected_by(pod), peers_of(pod, term))
            shown = listed([f"{count} in {value}" for value, count in counts], most=4)
            note += f"; now {shown}" if counts else ", a label that no usable node has"
        evidence.append(cite(term, "Requires", note))
    keys = listed([each["topology_key"] or "" for each in terms])
    over = f" over {keys}" if keys else ""
    problem = f"the topology spread{over} cannot be kept"
    return Explanation(problem=problem, evidence=evidence, detail=keys or None)


def explain_volume_affinity(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    pinned = [each for each in bound_volumes(pod) if each["node_affinity"]]
    notes = [(x, f"{x.name} needs a node with {' or '.join(x['node_affinity'])}") for x in pinned]
    return Explanation(
        problem="no usable node can reach the volume",
        evidence=[volume.cite("Volume", note) for volume, note in notes],
        detail=pinned[0].name if pinned else None,
    )


def explain_volume_in_use(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    claims = [x for x in claims_of(pod) if "ReadWriteOncePod" in (x["access_modes"] or ())]
    users = [each for claim in claims for each in pods_using(claim) if each["node"]]
    evidence = [_cite_pods("Used by", users)] if users else []
    return Explanation(problem="another pod has the volume for itself", evidence=evidence)


def _cite_pods(label: str, pods: Sequence[KubeObject]) -> Evidence:
    more = f", and {counted(len(pods) - 1, 'more pod')}" if pods[1:] else ""
    return pods[0].cite(label, f"{pods[0].name} on {pods[0]['node']}{more}")
