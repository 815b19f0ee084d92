"""Find nodes that have registered, and wait for a network plugin to become Ready."""

from collections.abc import Iterator

from analyzer.rulekit import Detection, Limits, Row, Subject, Tables, cite, span
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.nodes.evidence import quote
from analyzer.signals.nodes.groups import identity_of, with_other_nodes
from analyzer.signals.nodes.kubelet_faults import fault_episodes

_NO_PLUGIN = ("NetworkPluginNotReady", "network plugin is not ready")


def without_network(tables: Tables, limits: Limits, unregistered: set[str]) -> Iterator[Detection]:
    """Yield one finding for all such nodes, except those that fail at an earlier step."""
    waiting = [*_listed(tables, limits), *_logged(tables, limits)]
    if not (waiting := [each for each in waiting if each["node"] not in unregistered]):
        return
    first = max(waiting, key=lambda each: each["seconds"] or 0)
    nodes = sorted({each["node"] for each in waiting if each["node"]})
    who = with_other_nodes(first["node"] or "A node", len(nodes))
    length = f" after {span(first['seconds'])}" if first["seconds"] else ""
    yield Detection(
        title=f"{who} still {'have' if len(nodes) > 1 else 'has'} no network plugin{length}",
        severity="high",
        confidence="probable" if first["seconds"] else "possible",
        subject=Subject("Node", first["node"], node=first["node"]),
        evidence=[cite(first, "Kubelet", quote(first["words"]))],
        why="A node is not Ready until the plugin's pod on it has written a CNI configuration.",
        ongoing=True,
        facts={
            "cause": "no-network-plugin",
            "nodes": nodes,
            "duration_seconds": first["seconds"] and round(first["seconds"]),
        },
        tags={"no-network-plugin"},
        hosts=nodes,
        related=[Subject("Node", name) for name in nodes],
        identity=identity_of(nodes),
    )


def _listed(tables: Tables, limits: Limits) -> Iterator[Row]:
    """Yield the Ready conditions that have lacked a plugin ever since their node was created."""
    graph = blocker_graph(tables)
    for node in graph.snapshot.listed("Node"):
        ready = node.condition("Ready", "False")
        if not ready or not any(words in (ready["message"] or "") for words in _NO_PLUGIN):
            continue
        # If the plugin's pod is seen failing, its own rule says why.
        if node in graph.waits and graph.waits[node].on:
            continue
        seconds = node.seconds_in(ready) if node.is_timed else None
        was_ready = seconds and node.age and node.age - seconds > limits["joining_seconds"]
        if not was_ready and (seconds is None or seconds >= limits["joining_seconds"]):
            yield {**ready, "node": node.name, "seconds": seconds, "words": ready["message"]}


def _logged(tables: Tables, limits: Limits) -> Iterator[Row]:
    """Yield the kubelets that still lack a plugin, where their Node is not in the input."""
    listed = {node.name for node in blocker_graph(tables).snapshot.listed("Node")}
    for row in fault_episodes(tables).iter_rows(named=True):
        goes_on = row["fault"] == "network not ready" and row["ongoing"] and not row["recovered"]
        if goes_on and row["seconds"] >= limits["joining_seconds"] and row["node"] not in listed:
            yield {**row, "words": row["text"]}
