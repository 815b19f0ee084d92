"""Name the pod that keeps a drain from finishing, and the budget that protects it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.schema.detection import Evidence, cite
from analyzer.schema.table import Row
from analyzer.signals.drains.budgets import Budgets, selects
from analyzer.wording import listed

_MOST_PODS_CITED = 5
_REASONS = {
    "several-budgets": "cannot be evicted: more than one budget selects it",
    "webhook": "cannot be evicted: a webhook refuses or fails",
    "slow-pod": "does not terminate",
}


@dataclass(frozen=True)
class Blocker:
    """What keeps a drain from finishing. A field is None where the input does not show it."""

    cause: str | None = None
    """`budget`, `several-budgets`, `webhook` or `slow-pod`."""
    namespace: str | None = None
    pod: str | None = None
    """The pod that is named most often."""
    budget: str | None = None
    """The budget that a message names, or else the only candidate."""
    refusals: tuple[Row, ...] = ()
    """One message for each pod that stays, the one for `pod` first."""
    candidates: tuple[Row, ...] = ()
    """The budgets that select the pod or, where labels are not shown, may select it."""
    exhausted: tuple[Row, ...] = ()
    """The budgets that allow nothing and that no message rules out, whatever they select."""
    selected: Row | None = None
    """The pod, if its labels show that the candidates select it."""

    @property
    def is_too_strict(self) -> bool:
        """Whether the budget demands all its pods, and so allows nothing even if they are ready."""
        counts = [(row["needed"], row["expected"]) for row in self.candidates if self.budget]
        return any(None not in pair and pair[0] >= pair[1] for pair in counts)

    def evidence(self) -> list[Evidence]:
        """Cite the budgets, and then the pods."""
        cited = [self._budget_evidence()] if self.candidates else []
        if self.selected and not self.refusals:
            note = f"{_name_of(self.selected)} is still on the node, and the budget selects it"
            cited.append(cite(self.selected, "Pod", note))
        for row in self.refusals[:_MOST_PODS_CITED]:
            pod = _full_name(row["pod_namespace"], row["pod_name"]) if row["pod_name"] else "a pod"
            if row["budget"]:
                text = f"budget {_full_name(row['pod_namespace'], row['budget'])} protects {pod}"
            elif row["cause"] == "budget":
                text = f"a disruption budget protects {pod}"
            else:
                text = f"{pod} {_REASONS.get(row['cause'], 'could not be evicted')}"
            cited.append(cite(row, "Pod" if self.candidates else "Blocker", text))
        return cited

    def _budget_evidence(self) -> Evidence:
        first, names = self.candidates[0], [_name_of(row) for row in self.candidates]
        if self.cause == "several-budgets" and self.selected:
            return cite(first, "Blocker", f"{listed(names)} select the same pod")
        text = f"{listed(names, most=2)} {'allow' if len(names) > 1 else 'allows'} 0 disruptions"
        if len(names) == 1 and None not in (first["healthy"], first["needed"]):
            text += f" ({first['healthy']} healthy, {first['needed']} needed)"
        if self.selected:
            text += f"; its selector {','.join(first['selector']) or '(empty)'} matches the pod"
        is_known = any(row["budget"] or self.selected for row in self.refusals[:1])
        return cite(first, "Blocker" if self.budget else "Suspect", text, inferred=not is_known)


def find_blocker(
    known: Budgets, refusals: Sequence[Row], node: str | None, *, has_ended: bool
) -> Blocker:
    """Return what blocks a node's drain, from the messages that name pods or else from objects."""
    if not refusals:
        return _protected_pod(known, None if has_ended else node)
    by_pod = _one_per_pod(refusals)
    main = by_pod[0]
    cause, budget = main["cause"], main["budget"]
    pod = known.pod(main["pod_namespace"], main["pod_name"])
    namespace = main["pod_namespace"] or (pod["namespace"] if pod else None)
    exhausted = tuple(
        row
        for row in known.exhausted
        if cause not in ("slow-pod", "webhook")
        and (main["pod_namespace"] is None or row["namespace"] in (None, namespace))
        and budget in (None, row["name"])
    )
    considered = known.all if cause == "several-budgets" and pod else exhausted
    matching = tuple(row for row in considered if selects(row, pod))
    candidates = matching or tuple(row for row in exhausted if selects(row, pod) is None)
    # A listing shows the present, and so says nothing about a drain that has ended.
    if namespace and len(candidates) == 1 and cause != "several-budgets" and not has_ended:
        cause, budget = "budget", candidates[0]["name"]
    return Blocker(
        cause=cause,
        namespace=namespace,
        pod=main["pod_name"],
        budget=budget,
        refusals=tuple(by_pod),
        candidates=candidates,
        exhausted=exhausted,
        selected=pod if matching else None,
    )


def _protected_pod(known: Budgets, node: str | None) -> Blocker:
    """Find the blocker where no message names a pod, from the pods that are still on the node."""
    exhausted = known.exhausted
    for pod in known.pods_to_evict(node):
        if budget := next((row for row in exhausted if selects(row, pod)), None):
            return Blocker(
                cause="budget",
                namespace=pod["namespace"],
                pod=pod["name"],
                budget=budget["name"],
                candidates=(budget,),
                exhausted=exhausted,
                selected=pod,
            )
    possible = tuple(row for row in exhausted if not known.is_elsewhere(row, node))
    return Blocker(candidates=possible, exhausted=exhausted)


def _one_per_pod(refusals: Sequence[Row]) -> list[Row]:
    """Return the message that says most about each pod, the likeliest blocker first."""
    counts: Counter[str | None] = Counter()
    for row in refusals:
        counts[row["pod_name"]] += row["count"]

    def rank(row: Row) -> tuple[bool, bool, int, bool]:
        # Pods take a while to terminate in any drain, so a refused eviction says more.
        is_slow = row["cause"] == "slow-pod"
        return not row["budget"], is_slow, -counts[row["pod_name"]], not row["cause"]

    best: dict[str | None, Row] = {}
    for row in sorted(refusals, key=rank):
        best.setdefault(row["pod_name"], row)
    return list(best.values())


def _name_of(row: Row) -> str:
    return _full_name(row["namespace"], row["name"])


def _full_name(namespace: str | None, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name
