"""Turn the part of the blocker graph below one object into a tree."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from analyzer.engine.advice import with_blanks
from analyzer.engine.why.answer import Blocker, End, ObjectEvent
from analyzer.engine.why.health import sign_of_health
from analyzer.schema.detection import Evidence, cite
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row
from analyzer.signals.blockers import BlockerGraph
from analyzer.signals.indexes import grouped
from analyzer.signals.object_evidence import message_of, quote_condition, resource_name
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
            command=_fetch_command(each, self._platform) if is_open else None,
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
            command=_fetch_command(each, self._platform) if is_open else None,
            evidence=(*_evidence(each, None), *map(_condition, conditions)),
            events=_events(each),
        )

    def _grouped(self, siblings: Sequence[KubeObject]) -> list[list[KubeObject]]:
        """Group replicas that are in the same state and wait for the same objects."""
        state, blockers = self._graph.state, self._graph.blockers
        keyed = (((x.kind, x.namespace, x.owner, state(x), *blockers(x)), x) for x in siblings)
        return list(grouped(keyed).values())


def _bare(each: KubeObject, state: str) -> Blocker:
    return Blocker(kind=each.kind, namespace=each.namespace, name=each.name, state=state)


def _is_open(each: KubeObject, graph: BlockerGraph) -> bool:
    """Return True if the input lacks the last object of a chain, or the pods that it waits for."""
    if not each.row:
        return graph.state(each) != "does not exist" and each.presence != "absent"
    lacks_pods = each in graph.waits and each.kind in WORKLOAD_KINDS and not each.children
    return lacks_pods and not any(event["type"] == "Warning" for event in each.events)


def _fetch_command(each: KubeObject, platform: Platform) -> str:
    """Return the one command that fetches an object with what could explain it."""
    resource = resource_name(each).lstrip("-")  # A kind from the input must not be an option.
    if each.kind in WORKLOAD_KINDS:
        words = [",".join(dict.fromkeys([resource, "replicaset", "pod", "event"]))]
    elif each.kind == "Service":
        words = ["service,endpointslice,deployment,replicaset,pod,event"]
    elif each.kind in ("Pod", "PersistentVolumeClaim"):
        words = [f"{resource},event"]
    else:
        words = [f"{resource}/{each.name}" if each.name else resource]
    scope = ["-n", each.namespace] if each.namespace else []
    # The YAML of a Secret would put its values into the user's next paste.
    output = [] if each.kind in ("Secret", "ConfigMap") else ["-o", "yaml"]
    return shlex.join([with_blanks("kubectl", platform), *scope, "get", *words, *output])


def _evidence(each: KubeObject, row: Row | None) -> list[Evidence]:
    """Cite the object, and the row that shows its wait unless that is an event or another's."""
    found = [cite(each.row, "Object", str(each))] if each.row else []
    is_own = row and row.get("kind") in (None, each.kind)
    if row and row in each.rows(CONDITIONS):
        found.append(_condition(row))
    elif row and row.get("message") and is_own and row not in each.events:
        found.append(cite(row, "Says", message_of(row)))
    return found


def _condition(row: Row) -> Evidence:
    return cite(row, "Condition", quote_condition(row))


def _events(each: KubeObject) -> tuple[ObjectEvent, ...]:
    """Return the newest event of each reason, warnings first."""
    newest: dict[str | None, Row] = {}
    for event in each.events:
        newest.setdefault(event["reason"], event)
    events = sorted(newest.values(), key=lambda event: event["type"] != "Warning")
    return tuple(
        ObjectEvent(
            type=x["type"],
            reason=x["reason"],
            message=message_of(x),
            count=x["count"],
            time=x["time"],
            age_seconds=x["ago"],
            path=x["path"],
            line=x["line"],
        )
        for x in events[:_MOST_EVENTS]
    )
