"""Report the outages that a condition, an event, a table or a log records."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from operator import itemgetter

import polars as pl

from analyzer.rulekit import (
    MOST_CITED,
    SEVERITIES,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Row,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.describe import (
    cite_outage,
    group_by_start,
    identity_of,
    with_other_nodes,
)
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.rollouts import rollouts, with_rollout

from .shared import EVERY_NODE, shared_by
from .unrecorded import HEARTBEAT_ERRORS

# Heartbeats begin to fail a grace period before the node is marked.
_GRACE = timedelta(minutes=1)
_LANES = 300

_RESTARTS = {
    "reboot": "The host rebooted.",
    "kubelet": "It came back with a new kubelet process: the old one was stopped or replaced.",
}


def recorded_outages(tables: Tables, limits: Limits) -> Iterator[Detection]:
    alike: defaultdict[tuple[object, ...], list[Row]] = defaultdict(list)
    for outage in node_outages(tables).iter_rows(named=True):
        if severity := _severity(outage, tables, limits):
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


def _severity(outage: Row, tables: Tables, limits: Limits) -> Severity | None:
    seconds = outage["duration_seconds"]
    brief = seconds is not None and seconds < limits["brief_seconds"]
    evicting = seconds is None or seconds >= limits["eviction_seconds"]
    if (age := outage["node_age_seconds"]) is not None and age < limits["joining_seconds"]:
        return None
    if outage["ended_by"] == "deletion":
        return "low" if seconds and evicting else None
    if outage["ongoing"] is None and outage["listed"]:
        return "medium"
    if outage["ongoing"] is None and outage["restart"] and outage["status"] == "False":
        return "low"  # A shutdown. At default verbosity the new kubelet does not log its recovery.
    if outage["ongoing"] is not False:
        # A node that is joining reports False for a moment; Unknown is never routine.
        return "high" if evicting else "low" if brief and outage["status"] == "False" else "medium"
    if _is_flapping(outage, limits) and not _planned(outage, tables, limits):
        return "high" if seconds and evicting else "medium"
    if brief:
        # Every kubelet reports itself not Ready as it starts.
        return None if outage["restart"] == "kubelet" else "info"
    if seconds is None or (outage["restart"] and not evicting) or _planned(outage, tables, limits):
        return "low"
    return "high" if evicting and not outage["restart"] else "medium"


def _is_flapping(outage: Row, limits: Limits) -> bool:
    repeats = outage["repeats"] or 0
    return (
        repeats >= limits["flaps"] and outage["repeats_seconds"] <= repeats * limits["flap_seconds"]
    )


def _planned(outage: Row, tables: Tables, limits: Limits) -> str | None:
    if (outage["duration_seconds"] or 0) > limits["planned_seconds"]:
        return None
    return rollouts(tables).explains(outage["start"], outage["end"], outage["node"])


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
    evidence += [_also(each) for each in group[1:MOST_CITED]]
    seconds = worst["duration_seconds"]
    shared = shared_by(tables, nodes)
    why = _why(worst, failure, _planned(worst, tables, limits))
    title = _title(worst, len(nodes))
    if _is_flapping(worst, limits):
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
        tags={_kind(worst), "together"} if shared else {_kind(worst)},
        hosts=nodes,
        identity=identity_of(nodes),
        picture=_picture(group, limits),
    )


def _kind(outage: Row) -> str:
    if outage["restart"]:
        return "restarted"
    return "reported" if outage["status"] == "False" else "silent"


def _commonest_failure(outage: Row, tables: Tables) -> Row | None:
    if failed_requests(tables).is_empty() or not outage["start"] or _kind(outage) != "silent":
        return None
    failures = failed_requests(tables).filter(
        "heartbeat",
        pl.col("node").eq_missing(outage["node"]),
        pl.col("error").is_in([*HEARTBEAT_ERRORS]),
        pl.col("last_time") >= outage["start"] - _GRACE,
        pl.col("time") <= outage["end"] if outage["end"] else True,
    )
    # Timeouts say least: any other error shows what became of the connection.
    ranked = failures.sort(
        pl.col("error") == "timeout", -pl.col("count").sum().over("error"), maintain_order=True
    )
    return next(ranked.head(1).iter_rows(named=True), None)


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
    who = with_other_nodes(outage["node"] or "A node", nodes)
    if outage["ongoing"] is None and outage["listed"]:
        return f"{who} {'were' if nodes > 1 else 'was'} NotReady in a listing that has no time"
    if outage["ongoing"] is None:
        return f"{who} went NotReady, and no recovery is recorded"
    length = _length(outage, nodes)
    if outage["ongoing"] and length:
        return f"{who} has been NotReady{length}"
    if outage["ongoing"]:
        return f"{who} {'are' if nodes > 1 else 'is'} NotReady"
    until = {"reboot": " over a reboot", "kubelet": ", until a kubelet started"}
    was = "were" if nodes > 1 else "was"
    return f"{who} {was} NotReady{length}{until.get(outage['restart'], '')}"


def _why(outage: Row, failure: Row | None, planned: str | None) -> str:
    if outage["restart"]:
        why = _RESTARTS[outage["restart"]]
    elif outage["message"]:
        why = "The kubelet was running, and itself reported this fault."
    elif failure:
        why = f"The kubelet was running, but {HEARTBEAT_ERRORS[failure['error']]}."
    elif outage["status"] == "Unknown":
        why = (
            "Its heartbeats stopped. The host, the kubelet or the path to the API may have failed."
        )
    else:
        why = "The input does not show the cause."
    return with_rollout(why, planned)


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


def _also(outage: Row) -> Evidence:
    return replace(cite_outage(outage)[0], label="Also", note=f"{outage['node']}{_length(outage)}")


def _picture(group: list[Row], limits: Limits) -> Lanes | None:
    bars = []
    for outage in group[:_LANES]:
        lane, seconds = outage["node"] or "the node", outage["duration_seconds"]
        if outage["start"]:
            end = outage["start"] + timedelta(seconds=seconds) if seconds else None
            bars.append(Span(lane, outage["start"], end, "NotReady", "fault"))
        elif seconds and (age := outage["age_seconds"]) is not None:
            bars.append(Span(lane, -age, seconds - age, "NotReady", "fault"))
    return Lanes(tuple(bars), ruler=(limits["eviction_seconds"], "eviction")) if bars else None
