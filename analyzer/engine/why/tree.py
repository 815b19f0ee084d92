"""Turn the part of the blocker graph below one object into a tree."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from analyzer.engine.why.answer import Blocker, End, ObjectEvent
from analyzer.engine.why.health import fetch_command, sign_of_health
from analyzer.schema.detection import Evidence, cite
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row
from analyzer.signals.blockers import BlockerGraph
from analyzer.signals.blockers.pod_state import message_of
from analyzer.signals.platform import Platform
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject

_MOST_BRANCHES, _MOST_LEVELS = 6, 25
_MOST_EVENTS, _MOST_CONDITIONS = 5, 8


class TreeBuilder:
    """Builds one tree. `reported` are the objects that a finding reports."""

    def __init__(
        self, graph: BlockerGraph, reported: Collection[KubeObject], platform: Platform
    ) -> None:
        self._graph, self._reported, self._platform = graph, reported, platform
        self._shown: set[KubeObject] = set()

    def stuck(self, each: KubeObject, above: Sequence[KubeObject] = ()) -> Blocker:
        """Return an object that waits or is waited for, with all that it waits for."""
        graph, wait = self._graph, self._graph.waits.get(each)
        if each in self._shown:
            end: End = "cycle" if each in above else "repeat"
            return replace(_bare(each, graph.state(each)), end=end)
        self._shown.add(each)
        groups = self._grouped(graph.blockers(each))
        followed = groups[: _MOST_BRANCHES if len(above) < _MOST_LEVELS else 0]
        below = tuple(
            replace(self.stuck(first, [*above, each]), alike=tuple(x.name or "" for x in others))
            for first, *others in followed
        )
        is_open = not groups and _is_open(each, graph)
        return replace(
            _bare(each, graph.state(each)),
            seconds=wait.seconds if wait else None,
            end="root" if each in self._reported else "open" if is_open else None,
            command=fetch_command(each, self._platform) if is_open else None,
            evidence=tuple(_evidence(each, wait.row if wait else None)),
            events=_events(each),
            waits_for=below,
            left_out=sum(map(len, groups[len(followed) :])),
        )

    def alone(self, each: KubeObject) -> Blocker:
        """Return an object that waits for nothing. Its end is `open` if more could be fetched."""
        healthy, is_absent = sign_of_health(each), each.presence == "absent"
        state = healthy or each["status"] or each["phase"] or "no known sign of health"
        is_open = not (healthy or is_absent or each["form"] == "object")
        conditions = () if healthy else each.rows(CONDITIONS)[:_MOST_CONDITIONS]
        return replace(
            _bare(each, state if each.row else self._graph.state(each)),
            end="open" if is_open else None,
            command=fetch_command(each, self._platform) if is_open else None,
            evidence=(*_evidence(each, None), *map(_condition, conditions)),
            events=_events(each),
        )

    def _grouped(self, siblings: Sequence[KubeObject]) -> list[list[KubeObject]]:
        """Group replicas that are in the same state and wait for the same objects."""
        groups: dict[object, list[KubeObject]] = {}
        for each in siblings:
            state, blockers = self._graph.state(each), tuple(self._graph.blockers(each))
            key = each.kind, each.namespace, each.owner, state, blockers
            groups.setdefault(key, []).append(each)
        return list(groups.values())


def _bare(each: KubeObject, state: str) -> Blocker:
    return Blocker(kind=each.kind, namespace=each.namespace, name=each.name, state=state)


def _is_open(each: KubeObject, graph: BlockerGraph) -> bool:
    """Return True if the input lacks the last object of a chain, or the pods that it waits for."""
    if not each.row:
        return graph.state(each) != "does not exist" and each.presence != "absent"
    return (
        each in graph.waits
        and each.kind in WORKLOAD_KINDS
        and not each.children
        and not _is_warned(each)
    )


def _is_warned(each: KubeObject) -> bool:
    return any(event["type"] == "Warning" for event in each.events)


def _evidence(each: KubeObject, row: Row | None) -> list[Evidence]:
    """Cite the object, and the row that shows its wait unless that is an event or another's."""
    found = [cite(each.row, "Object", str(each))] if each.row else []
    if row and row in each.rows(CONDITIONS):
        found.append(_condition(row))
    elif (
        row
        and row.get("message")
        and row.get("kind") in (None, each.kind)
        and row not in each.events
    ):
        found.append(cite(row, "Says", message_of(row)))
    return found


def _condition(row: Row) -> Evidence:
    said = message_of(row) or row["reason"]
    return cite(row, "Condition", f"{row['type']}={row['status']}" + (f": {said}" if said else ""))


def _events(each: KubeObject) -> tuple[ObjectEvent, ...]:
    """Return the newest event of each reason, warnings first."""
    newest: dict[str | None, Row] = {}
    for event in each.events:
        newest.setdefault(event["reason"], event)
    events = sorted(newest.values(), key=lambda event: event["type"] != "Warning")
    return tuple(
        ObjectEvent(
            x["type"],
            x["reason"],
            message_of(x),
            x["count"],
            x["time"],
            x["ago"],
            x["path"],
            x["line"],
        )
        for x in events[:_MOST_EVENTS]
    )
