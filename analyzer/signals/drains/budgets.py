"""Match pod disruption budgets to pods by their selectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from analyzer.kinds import POD_DISRUPTION_BUDGETS, PODS, selectors
from analyzer.schema.table import Row
from analyzer.signals.objects import current
from analyzer.tables import Tables, signal

# A drain leaves a DaemonSet's pods and static pods, and no budget protects the others.
_LEFT_BY_DRAIN = "^(?:DaemonSet|Node)/"
_UNPROTECTED_PHASES = ["Succeeded", "Failed", "Pending", "Completed", "Evicted"]


@dataclass(frozen=True)
class Budgets:
    """The budgets and pods as last listed."""

    all: Sequence[Row]
    pods: pl.DataFrame

    @property
    def exhausted(self) -> list[Row]:
        """The budgets that select some pod and allow no eviction."""
        return [row for row in self.all if row["allowed"] == 0 and row["expected"] != 0]

    def pod(self, namespace: str | None, name: str | None) -> Row | None:
        """Return the only pod that has this name in the namespace, or in any if that is None."""
        named = self.pods.filter(pl.col("name").eq_missing(name)).rows(named=True)
        found = [row for row in named if _may_be_same(namespace, row["namespace"])]
        return found[0] if len(found) == 1 else None

    def pods_to_evict(self, node: str | None) -> Sequence[Row]:
        """Return the pods of a node for whose eviction a budget would be asked."""
        if node is None:
            return []
        owners = pl.col("owners").list.join("\n").fill_null("")
        return self.pods.filter(
            pl.col("deleted").is_null(),
            ~pl.col("phase").fill_null("").is_in(_UNPROTECTED_PHASES),
            ~owners.str.contains(f"(?m){_LEFT_BY_DRAIN}"),
            node=node,
        ).rows(named=True)

    def is_elsewhere(self, budget: Row, node: str | None) -> bool:
        """Return True if all the budget's pods are listed, and are on other nodes."""
        pods = self.pods.filter(pl.col("namespace").eq_missing(budget["namespace"]))
        nodes = [row["node"] for row in pods.iter_rows(named=True) if selects(budget, row)]
        is_complete = budget["expected"] is not None and len(nodes) >= budget["expected"]
        return node is not None and is_complete and {None, node}.isdisjoint(nodes)


@signal()
def budgets(tables: Tables) -> Budgets:
    listed = current(tables, POD_DISRUPTION_BUDGETS).sort("namespace", "name").rows(named=True)
    return Budgets(listed, current(tables, PODS).sort("namespace", "name"))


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


def _may_be_same(one: str | None, other: str | None) -> bool:
    return None in (one, other) or one == other
