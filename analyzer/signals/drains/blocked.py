"""Find the drains that did not finish at once, and the pod and budget that block each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from analyzer.schema.detection import Evidence, cite
from analyzer.schema.table import Row
from analyzer.signals.drains.budgets import Budgets, budgets, selects
from analyzer.signals.drains.history import drains
from analyzer.tables import Tables, signal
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


@dataclass(frozen=True)
class BlockedDrain:
    """A drain that was seen not to finish. Whether it took too long is for a rule to decide."""

    controller: str
    machine: str | None
    node: str | None
    start: datetime | None
    end: datetime | None
    seconds: float
    ongoing: bool | None
    """True if it is blocked now, and None if its log ends well before the rest of the input."""
    blocker: Blocker
    row: Row
    """The row of `drains` that shows it for longest."""

    @property
    def name(self) -> str | None:
        return self.machine or self.node


@signal(drains)
def blocked_drains(tables: Tables) -> list[BlockedDrain]:
    """Return the drains, longest first. One that has not ended is there once, from all sources."""
    if drains(tables).is_empty():
        return []
    rows = (
        drains(tables)
        .drop_nulls("worst_step")
        .sort("seconds", descending=True, maintain_order=True)
    )
    drained = set(drains(tables).filter(outcome="drained")["subject"])
    groups: dict[object, list[Row]] = {}
    for number, row in enumerate(rows.rows(named=True)):
        if row["worst_step"] == "deleting" and row["subject"] in drained:
            continue
        is_open = row["subject"] and row["ongoing"] is not False
        groups.setdefault((row["controller"], row["subject"]) if is_open else number, []).append(
            row
        )
    found = [_merge(tables, group) for group in groups.values()]
    return sorted(_with_unnamed_merged(found), key=lambda drain: -drain.seconds)


def _merge(tables: Tables, rows: Sequence[Row]) -> BlockedDrain:
    # The time since a machine's deletion says less than any report of its drain.
    rows = [row for row in rows if row["worst_step"] != "deleting"] or rows
    longest = rows[0]
    ongoing = True if any(row["ongoing"] for row in rows) else longest["ongoing"]
    refusals = [each for row in rows for each in row["refusals"]]
    node = next((row["node"] for row in rows if row["node"]), None)
    return BlockedDrain(
        controller=longest["controller"],
        machine=longest["machine"],
        node=node,
        start=min((row["time"] for row in rows if row["time"]), default=None),
        end=max((row["last_time"] for row in rows if row["last_time"]), default=None),
        seconds=longest["seconds"],
        ongoing=ongoing,
        blocker=_find_blocker(budgets(tables), refusals, node, has_ended=ongoing is False),
        row=longest,
    )


def _with_unnamed_merged(found: Sequence[BlockedDrain]) -> Iterable[BlockedDrain]:
    """Give refusals that name no node to the drains that were going on at the same time."""
    unnamed = [drain for drain in found if not drain.name and drain.blocker.refusals]
    named = [drain for drain in found if drain.name or not drain.blocker.refusals]
    for drain in named:
        other = next((each for each in unnamed if _overlap(drain, each)), None)
        yield (
            replace(drain, blocker=other.blocker) if other and not drain.blocker.refusals else drain
        )
    for drain in unnamed:
        if not any(_overlap(each, drain) and each.seconds >= drain.seconds for each in named):
            yield drain


def _overlap(drain: BlockedDrain, unnamed: BlockedDrain) -> bool:
    if unnamed.controller not in ("unknown", drain.controller):
        return False
    if drain.start and drain.end and unnamed.start and unnamed.end:
        return drain.start <= unnamed.end and (bool(drain.ongoing) or unnamed.start <= drain.end)
    return bool(drain.ongoing and unnamed.ongoing)


def _find_blocker(
    known: Budgets, refusals: Sequence[Row], node: str | None, *, has_ended: bool
) -> Blocker:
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
    selected = pod if matching else None
    return Blocker(
        cause, namespace, main["pod_name"], budget, tuple(by_pod), candidates, exhausted, selected
    )


def _protected_pod(known: Budgets, node: str | None) -> Blocker:
    """Find the blocker where no message names a pod, from the pods that are still on the node."""
    exhausted = tuple(known.exhausted)
    for pod in known.pods_to_evict(node):
        if budget := next((row for row in exhausted if selects(row, pod)), None):
            names = pod["namespace"], pod["name"], budget["name"]
            return Blocker("budget", *names, (), (budget,), exhausted, pod)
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
