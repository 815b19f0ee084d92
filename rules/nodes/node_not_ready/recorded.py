"""Report the outages that a condition, an event, a table or a log records."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from operator import itemgetter

from analyzer.rulekit import (
    MOST_CITED,
    SEVERITIES,
    Detection,
    Lanes,
    Limits,
    Row,
    Span,
    Subject,
    Tables,
    cite,
    listed,
    signal,
    span,
)
from analyzer.schema.table import QUOTED
from analyzer.signals.episodes import group_by_start
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.evidence import cite_outage
from analyzer.signals.nodes.groups import by_node, identity_of, with_other_nodes
from analyzer.signals.nodes.requests import failed_heartbeats
from analyzer.signals.rollouts import with_rollout

from .severity import is_flapping, rollout_of, severity_of
from .shared import EVERY_NODE, shared_by
from .unrecorded import HEARTBEAT_ERRORS

# Heartbeats begin to fail a grace period before the node is marked.
_GRACE = timedelta(minutes=1)
_MOST_LANES = 300

_RESTARTS = {
    "reboot": "The host rebooted.",
    "kubelet": "It came back with a new kubelet process: the old one was stopped or replaced.",
}


def recorded_outages(tables: Tables, limits: Limits) -> Iterator[Detection]:
    alike: defaultdict[tuple[object, ...], list[Row]] = defaultdict(list)
    for outage in node_outages(tables).iter_rows(named=True):
        if severity := severity_of(outage, tables, limits):
            key = severity, outage["status"], outage["restart"], outage["ongoing"], outage["listed"]
            alike[key].append({**outage, "severity": severity})
    groups = [group for outages in alike.values() for group in _together(outages, limits)]
    groups.sort(key=lambda group: _worst_first(group[0]))
    yield from (_detection(group, tables, limits) for group in groups)


def _together(outages: list[Row], limits: Limits) -> list[list[Row]]:
    """Group the outages that began together, then the groups that ended in the same seconds."""
    began = group_by_start(outages, itemgetter("start"), limits["together_seconds"], _worst_first)
    ended = group_by_start(
        (group for group in began if group[0]["end"]),
        lambda group: group[0]["end"],
        limits["recovery_seconds"],
        lambda group: _worst_first(group[0]),
    )
    joined = [list(chain.from_iterable(groups)) for groups in ended]
    return [*joined, *(group for group in began if not group[0]["end"])]


def _worst_first(outage: Row) -> tuple[int, float, str, str, int]:
    severity, seconds = SEVERITIES.index(outage["severity"]), outage["duration_seconds"] or 0
    return -severity, -seconds, outage["node"] or "", outage["path"], outage["line"] or 0


def _detection(group: list[Row], tables: Tables, limits: Limits) -> Detection:
    worst = group[0]
    nodes = sorted({each["node"] for each in group if each["node"]})
    failure = _commonest_failure(worst, tables)
    evidence = list(cite_outage(worst))
    if failure:
        evidence.insert(1, cite(failure, "Heartbeat", HEARTBEAT_ERRORS[failure["error"]]))
    for each in group[1:MOST_CITED]:
        note = f"{each['node']}{_length(each)}"
        evidence.append(replace(cite_outage(each)[0], label="Also", note=note))
    seconds = worst["duration_seconds"]
    shared = shared_by(tables, nodes, limits)
    why = with_rollout(_cause(worst, failure), rollout_of(worst, tables, limits))
    title = _title(worst, len(nodes))
    if is_flapping(worst, limits):
        title += f" ({worst['repeats']:,} times in {span(worst['repeats_seconds'])})"
    return Detection(
        title=title,
        severity=worst["severity"],
        # With no recovery on record and no later look at the node, it may have been a moment.
        confidence="possible" if worst["ongoing"] is None and not worst["listed"] else "confirmed",
        subject=Subject("Node", worst["node"], node=worst["node"]),
        evidence=evidence,
        why=" ".join(filter(None, [why, _in_common(group, shared, limits)])),
        start=worst["start"],
        end=worst["end"],
        ongoing=worst["ongoing"],
        facts={
            "duration_seconds": None if seconds is None else round(seconds),
            "status": worst["status"],
            "restart": worst["restart"],
            "nodes": nodes,
            "shared": shared,
        },
        tags={_tag(worst), "together"} if shared else {_tag(worst)},
        hosts=nodes,
        identity=identity_of(nodes),
        picture=_picture(group, limits),
    )


def _tag(outage: Row) -> str:
    if outage["restart"]:
        return "restarted"
    return "reported" if outage["status"] == "False" else "silent"


def _commonest_failure(outage: Row, tables: Tables) -> Row | None:
    """Return a record of the error that the heartbeats of a silent node met most."""
    start, end = outage["start"], outage["end"]
    if not start or _tag(outage) != "silent":
        return None
    failures = [
        row
        for row in _failures_by_node(tables)[outage["node"]]
        if row["error"] in HEARTBEAT_ERRORS and row["time"]
        if row["last_time"] >= start - _GRACE and (not end or row["time"] <= end)
    ]
    counts: Counter[str] = Counter()
    for row in failures:
        counts[row["error"]] += row["count"]
    # Timeouts say least: any other error shows what became of the connection.
    return min(failures, key=lambda x: (x["error"] == "timeout", -counts[x["error"]]), default=None)


@signal(failed_heartbeats)
def _failures_by_node(tables: Tables) -> Mapping[str | None, Sequence[Row]]:
    failures = failed_heartbeats(tables)
    return by_node(failures["node", "time", "last_time", "count", "error", *QUOTED, "context"])


def _length(outage: Row, nodes: int = 1) -> str:
    seconds, rounding = outage["duration_seconds"], outage["rounding_seconds"]
    if seconds is None:
        return ""
    if seconds < rounding:
        return f" for less than {span(seconds + rounding)}"
    if outage["ongoing"]:
        return f" for at least {span(seconds)}" if nodes == 1 else ""
    return f" for {'up to ' if nodes > 1 else 'about ' if rounding > 1 else ''}{span(seconds)}"


def _title(outage: Row, nodes: int) -> str:
    who, was = with_other_nodes(outage["node"] or "A node", nodes), "were" if nodes > 1 else "was"
    if outage["ongoing"] is None and outage["listed"]:
        return f"{who} {was} NotReady in a listing that has no time"
    if outage["ongoing"] is None:
        return f"{who} went NotReady, and no recovery is recorded"
    length = _length(outage, nodes)
    if outage["ongoing"] and length:
        return f"{who} has been NotReady{length}"
    if outage["ongoing"]:
        return f"{who} {'are' if nodes > 1 else 'is'} NotReady"
    until = {"reboot": " over a reboot", "kubelet": ", until a kubelet started"}
    return f"{who} {was} NotReady{length}{until.get(outage['restart'], '')}"


def _cause(outage: Row, failure: Row | None) -> str:
    if outage["restart"]:
        return _RESTARTS[outage["restart"]]
    if outage["message"]:
        return "The kubelet was running, and itself reported this fault."
    if failure:
        return f"The kubelet was running, but {HEARTBEAT_ERRORS[failure['error']]}."
    if outage["status"] != "Unknown":
        return "The input does not show the cause."
    return "Its heartbeats stopped. The host, the kubelet or the path to the API may have failed."


def _in_common(group: list[Row], shared: list[str], limits: Limits) -> str | None:
    """Say what the nodes did at the same time, and what they share."""
    moments = {"failed": ("start", "together_seconds"), "came back": ("end", "recovery_seconds")}
    verbs = []
    for verb, (column, limit) in moments.items():
        times = [each[column] for each in group]
        if all(times) and (seconds := (max(times) - min(times)).total_seconds()) <= limits[limit]:
            verbs.append(f"{verb} within {span(max(seconds, 1))}")
    if len({each["node"] for each in group}) < 2 or not (verbs or shared):
        return None
    together = f"They {' and '.join(verbs)}, which points at one cause. " if verbs else ""
    if shared == [EVERY_NODE]:
        return f"{together}That is every listed node: suspect the API or the path to it."
    return f"{together}They share {listed(shared)}." if shared else together.strip()


def _picture(group: list[Row], limits: Limits) -> Lanes | None:
    bars = []
    for outage in group[:_MOST_LANES]:
        lane, seconds = outage["node"] or "the node", outage["duration_seconds"]
        if outage["start"]:
            end = outage["start"] + timedelta(seconds=seconds) if seconds else None
            bars.append(Span(lane, outage["start"], end, "NotReady", "fault"))
        elif seconds and (age := outage["age_seconds"]) is not None:
            bars.append(Span(lane, -age, seconds - age, "NotReady", "fault"))
    return Lanes(tuple(bars), ruler=(limits["eviction_seconds"], "eviction")) if bars else None
