"""Build a rule that judges Kubernetes objects one at a time."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.kinds import OBJECTS, Kind
from analyzer.rulekit.rule import Limits, Missing, Rule
from analyzer.schema.detection import CONFIDENCES, Confidence, Detection, Evidence, importance
from analyzer.schema.table import TEXT
from analyzer.signals.blockers import BlockerGraph, Root, blocker_graph
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.workloads import GENERATED_SUFFIX
from analyzer.tables import Need, Tables
from analyzer.wording import listed

# After 25 events about one object, a program sends one in five minutes.
_EVENT_INTERVAL_SECONDS = 300


def object_rule(
    rule_id: str,
    kind: Kind,
    describe: Callable[[KubeObject, Limits], Detection | None],
    *,
    needs: Sequence[str] = (),
    reads: Sequence[Need] = (),
) -> Rule:
    """Return a rule that calls `describe` for each object of a kind.

    `describe` returns None for a healthy object. Detections with the same subject and the same
    fact `cause` become one finding, and the cause is also a tag. The check is `clear` only if the
    input shows an object of the kind in full.

    Args:
        needs: The columns that `describe` reads. Any form that shows them can then clear the check,
            even a row of `kubectl get`.
    """
    if unknown := set(needs) - set(kind.columns):
        raise ValueError(f"{rule_id}: {kind.kind} has no column {min(unknown)!r}")

    def is_shown(each: KubeObject) -> bool:
        return all(map(each.shows, needs)) if needs else each["form"] != "table"

    def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
        if tables.where(OBJECTS, kind=kind.kind).is_empty():
            return
        objects = blocker_graph(tables).snapshot.listed(kind.kind)
        yield rows_of(filter(is_shown, objects))
        if not all(map(is_shown, objects)):
            yield Missing(f"a {kind.kind} is listed without the fields that show the fault")

    def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
        if tables.where(OBJECTS, kind=kind.kind).is_empty():
            return iter(())
        objects = blocker_graph(tables).snapshot.listed(kind.kind)
        return _merged((each, found) for each in objects if (found := describe(each, limits)))

    return Rule(rule_id, detect, looks_at, reads=(blocker_graph, *reads), kinds=(kind,))


def root_rule(
    rule_id: str,
    kinds: Sequence[Kind],
    describe: Callable[[Root, Limits], Detection | None],
    *,
    looks_at: Callable[[Tables], Iterable[pl.DataFrame | Missing]] | None = None,
    reads: Sequence[Need] = (),
) -> Rule:
    """Return a rule that calls `describe` for each root that the blocker graph assigns to it.

    It works like `object_rule`. A root that has lasted less than the optional threshold
    `grace_seconds` is left out, if the input shows when it was listed. If only heartbeats show
    that, a root with a known cause is a `possible` lead. So is most of what only events show.

    Args:
        kinds: The check is `clear` if the input shows an object of one of these.
        looks_at: Decides that instead, as for a `Rule`.
    """

    def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
        graph = blocker_graph(tables)
        return _merged(
            (root.object, _from_root(graph, root, found))
            for root in graph.roots.get(rule_id, ())
            if (found := judge(graph, root, limits))
        )

    def judge(graph: BlockerGraph, root: Root, limits: Limits) -> Detection | None:
        if _has_lasted(graph, root, limits.get("grace_seconds", 0)):
            return describe(root, limits)
        if root.object.precision == "exact":
            return None
        found = describe(replace(root, wait=replace(root.wait, seconds=None)), limits)
        return replace(found, confidence="possible") if found and found.facts.get("cause") else None

    return Rule(rule_id, detect, looks_at or _listed(*kinds), reads=(blocker_graph, *reads))


def rows_of(objects: Iterable[KubeObject]) -> pl.DataFrame:
    """Return the objects that a rule could judge, as `looks_at` yields them."""
    return pl.DataFrame(
        {"path": sorted({each["path"] for each in objects if each.row})}, {"path": TEXT}
    )


def _listed(*kinds: Kind) -> Callable[[Tables], list[pl.DataFrame]]:
    is_wanted = pl.col("kind").is_in([each.kind for each in kinds])
    return lambda tables: [tables.where(OBJECTS, is_wanted, pl.col("form") != "manifest")]


def _has_lasted(graph: BlockerGraph, root: Root, seconds: float) -> bool:
    if root.wait.seconds is None or root.wait.seconds >= seconds:
        return True
    if not root.object.is_timed:
        return True
    # The pod may be new, while a condition of its workload shows that the fault is not.
    workload = graph.waits.get(root.object.workload)
    return bool(workload and workload.rule and workload.row and (workload.seconds or 0) >= seconds)


def _from_root(graph: BlockerGraph, root: Root, detection: Detection) -> Detection:
    stuck, seconds = root.object, root.wait.seconds
    now = stuck["seen_at"] or stuck.snapshot.now
    start = now - timedelta(seconds=seconds) if now and seconds is not None else None
    is_shown = any(x.row and not graph.waits[x].only_if_blocked for x in (stuck, *root.blocked))
    goes_on = is_shown or _is_still_warned_of(root)
    most: Confidence = "confirmed" if is_shown else "probable" if goes_on else "possible"
    return replace(
        detection,
        confidence=min(detection.confidence, most, key=CONFIDENCES.index),
        start=detection.start or start,
        end=detection.end or (now if start and (seconds or stuck.is_timed) else None),
        ongoing=(goes_on or None) if detection.ongoing is None else detection.ongoing,
        related=(*detection.related, *(each.subject for each in root.blocked)),
    )


def _is_still_warned_of(root: Root) -> bool:
    """Return True if the events of a description show a lasting fault that goes on.

    `describe` prints only the events of an object that exists, and does not repeat its name.
    A probe may fail now and then for hours, so its events show nothing by themselves.
    """
    if root.object.snapshot.listed(root.object.kind):
        return False  # The state of those decides.
    return any(
        event["name"] is None
        and event["first_age_seconds"] is not None
        and event["ago"] <= _EVENT_INTERVAL_SECONDS <= event["first_ago"] - event["ago"]
        for event in root.object.events
        if root.wait.row and event["reason"] in (root.wait.row.get("reason"), "BackOff")
        if event["reason"] != "Unhealthy"
    )


def _merged(described: Iterable[tuple[KubeObject, Detection]]) -> Iterator[Detection]:
    """Yield one detection for each subject and cause, with the chain that leads to it."""
    groups: defaultdict[Hashable, list[tuple[KubeObject, Detection]]] = defaultdict(list)
    for each, detection in described:
        groups[_same_fault(detection)].append((each, detection))
    for group in groups.values():
        stuck, detection = max(group, key=lambda pair: importance(pair[1]))
        others = [pair for pair in group if pair[0] is not stuck]
        graph = blocker_graph(stuck.snapshot.tables)
        is_in_graph = stuck in graph.waits or graph.waiters(stuck)
        yield replace(
            detection,
            evidence=[*detection.evidence, *_cite_others(others)],
            chain=detection.chain or (graph.chain_states(stuck) if is_in_graph else ()),
            tags={*detection.tags, *filter(None, [detection.facts.get("cause")])},
            related=[x for each, found in group for x in (each.subject, *found.related)],
            ongoing=True if detection.ongoing is None and stuck.row else detection.ongoing,
        )


def _same_fault(detection: Detection) -> Hashable:
    subject, name = detection.subject, detection.subject.name or ""
    if subject.kind == "Pod":  # Replicas count as one, even where the input shows no owner.
        name = re.sub(GENERATED_SUFFIX, "", name)
    return subject.kind, subject.namespace, name, detection.identity, detection.facts.get("cause")


def _cite_others(others: Sequence[tuple[KubeObject, Detection]]) -> list[Evidence]:
    if not others:
        return []
    names = listed([each.name or str(each) for each, _ in others], most=2)
    return [replace(others[0][1].evidence[0], label="Also", note=f"the same for {names}")]
