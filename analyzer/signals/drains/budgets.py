"""Match pod disruption budgets to pods by their selectors."""

from collections import defaultdict
from collections.abc import Sequence

from analyzer.kinds import POD_DISRUPTION_BUDGETS, PODS, selectors
from analyzer.schema.table import Row
from analyzer.signals.objects import current
from analyzer.tables import Tables, signal

# A drain leaves a DaemonSet's pods and static pods.
_LEFT_BY_DRAIN = ("DaemonSet/", "Node/")
# The API server evicts these pods without asking a budget.
_UNPROTECTED_PHASES = ("Succeeded", "Failed", "Pending", "Completed", "Evicted")


class Budgets:
    """The budgets and pods as last listed."""

    def __init__(self, listed: Sequence[Row], pods: Sequence[Row]) -> None:
        self.all = listed
        self.exhausted = tuple(
            row for row in listed if row["allowed"] == 0 and row["expected"] != 0
        )
        """The budgets that select some pod and allow no eviction."""
        self._pods_named, self._pods_on = _grouped(pods, "name"), _grouped(pods, "node")
        in_namespace = _grouped(pods, "namespace")
        self._nodes = {
            (row["namespace"], row["name"]): _nodes_of(row, in_namespace[row["namespace"]])
            for row in self.exhausted
        }

    def pod(self, namespace: str | None, name: str | None) -> Row | None:
        """Return the only pod that has this name in the namespace, or in any if that is None."""
        found = [row for row in self._pods_named[name] if _may_be_same(namespace, row["namespace"])]
        return found[0] if len(found) == 1 else None

    def pods_to_evict(self, node: str | None) -> list[Row]:
        """Return the pods of a node for whose eviction a budget would be asked."""
        return list(filter(_needs_budget, self._pods_on[node])) if node else []

    def is_elsewhere(self, budget: Row, node: str | None) -> bool:
        """Return True if all pods of an exhausted budget are listed, and are on other nodes."""
        nodes = self._nodes[budget["namespace"], budget["name"]]
        return node is not None and nodes is not None and node not in nodes


@signal()
def budgets(tables: Tables) -> Budgets:
    """Return the budgets and pods of a case."""
    listed, pods = (
        current(tables, kind).sort("namespace", "name") for kind in (POD_DISRUPTION_BUDGETS, PODS)
    )
    return Budgets(listed.rows(named=True), pods.rows(named=True))


def selects(budget: Row, pod: Row | None) -> bool | None:
    """Return whether a budget selects a pod, or None if the input does not show it."""
    if pod is None:
        return None
    if not _may_be_same(budget["namespace"], pod["namespace"]):
        return False
    if "selector" in budget["not_shown"] or "labels" in pod["not_shown"]:
        return None
    labels = dict(each.partition("=")[::2] for each in pod["labels"] or ())
    return budget["selector"] is not None and selectors.matches(budget["selector"], labels)


def _nodes_of(budget: Row, pods: Sequence[Row]) -> set[str] | None:
    """Return the nodes of a budget's pods, or None unless the input shows all of them."""
    nodes = [pod["node"] for pod in pods if selects(budget, pod)]
    is_complete = budget["expected"] is not None and len(nodes) >= budget["expected"]
    return set(nodes) if is_complete and None not in nodes else None


def _needs_budget(pod: Row) -> bool:
    is_left = any(owner.startswith(_LEFT_BY_DRAIN) for owner in pod["owners"] or ())
    return not is_left and pod["deleted"] is None and pod["phase"] not in _UNPROTECTED_PHASES


def _grouped(pods: Sequence[Row], column: str) -> defaultdict[str | None, list[Row]]:
    groups = defaultdict(list)
    for pod in pods:
        groups[pod[column]].append(pod)
    return groups


def _may_be_same(one: str | None, other: str | None) -> bool:
    return None in (one, other) or one == other
