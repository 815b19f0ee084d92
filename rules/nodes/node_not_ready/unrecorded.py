"""Report outages that nothing records, but that a node's errors or missing heartbeats imply."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import TypeAlias

import polars as pl

from analyzer.rulekit import EVENTS, Detection, Limits, Row, Subject, Tables, cite, latest, span
from analyzer.signals.episodes import episodes, group_by_start
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.excerpts import with_log_extent
from analyzer.signals.nodes.groups import identity_of, with_other_nodes
from analyzer.signals.nodes.heartbeats import heartbeat_gaps
from analyzer.signals.nodes.kubelet_faults import fault_episodes
from analyzer.signals.nodes.node_objects import node_events
from analyzer.signals.nodes.requests import failed_heartbeats
from analyzer.signals.nodes.zone_errors import zone_error
from analyzer.signals.rollouts import rollouts

# A kubelet's errors begin and end within this time of the gap in the audit log.
_SAME_SECONDS = 30

HEARTBEAT_ERRORS = {
    "unreachable": "it could not open a connection to the API",
    "refused": "the API refused its connections",
    "answered": "the API answered with errors",
    "health-check": "its connection died and the health check replaced it",
    "closed": "it wrote to a connection that was closed",
    "gave-up": "its connection was dead until TCP gave up",
    "timeout": "its heartbeats timed out",
}


_Suspected: TypeAlias = Row
"""An episode of errors, or a gap in heartbeats, with a `note` to cite it by."""

# The fields that only some of the sources have.
_DEFAULTS = {"fault": None, "restart": None, "ongoing": False, "ends_log": False}


def unrecorded_outages(tables: Tables, limits: Limits) -> Iterator[Detection]:
    sources = (_failed_heartbeats, _missing_heartbeats, _repeated_faults)
    suspected = [{**_DEFAULTS, **each} for source in sources for each in source(tables, limits)]
    kept: list[_Suspected] = []
    for each in sorted(_unrecorded(suspected, tables), key=lambda each: bool(each["clock"])):
        if not any(_is_zone_copy(each, other) for other in kept):
            kept.append(each)
    gap = limits["together_seconds"]
    for group in group_by_start(kept, itemgetter("time"), gap, lambda each: -each["seconds"]):
        yield _detection(group, tables)


def _failed_heartbeats(tables: Tables, limits: Limits) -> Iterator[_Suspected]:
    failures = failed_heartbeats(tables)
    found = episodes(tables, failures, gap_seconds=limits["brief_seconds"], by=["node"])
    for row in with_log_extent(tables, found):
        # After these errors, the next heartbeat is sent on a new connection.
        reconnects = row["count"] == 1 and row["error"] in ("gave-up", "health-check")
        if row["seconds"] >= limits["silence_seconds"] or (row["ends_log"] and not reconnects):
            yield {**row, "note": HEARTBEAT_ERRORS.get(row["error"], "its heartbeats failed")}


def _missing_heartbeats(tables: Tables, limits: Limits) -> Iterator[_Suspected]:
    for gap in heartbeat_gaps(tables):
        if gap["seconds"] >= limits["silence_seconds"]:
            yield {**gap, "note": f"the last to reach the API for {span(gap['seconds'])}"}


def _repeated_faults(tables: Tables, limits: Limits) -> Iterator[_Suspected]:
    for row in with_log_extent(tables, fault_episodes(tables)):
        # A new node has no network until its plugin has started, so only a lack to the end counts.
        was_starting = "network" in row["fault"] and not row["ends_log"]
        is_lasting = row["seconds"] >= limits["silence_seconds"] and not was_starting
        if is_lasting or (row["ends_log"] and row["fills_log"]):
            yield {**row, "note": f"the kubelet repeats: {row['fault']}"}


def _unrecorded(suspected: Sequence[_Suspected], tables: Tables) -> Iterator[_Suspected]:
    """Leave out the nodes with a recorded outage, and those whose events would have shown one."""
    if not suspected:
        return
    with_outages, with_events = set(node_outages(tables)["node"]), set(node_events(tables)["name"])
    first = tables[EVENTS].select(pl.coalesce("first_time", "time").min()).item()
    last = latest(tables[EVENTS]["time"])
    for each in suspected:
        node, time = each["node"], each["time"]
        is_in_events = node in with_events and (
            not (first and last and time) or first <= time <= last
        )
        if node not in with_outages and not is_in_events:
            yield each


def _is_zone_copy(copy: Row, original: Row) -> bool:
    return bool(
        copy["clock"]
        and copy["time"]
        and original["time"]
        and copy["node"] == original["node"]
        and copy["path"] != original["path"]
        and abs(copy["seconds"] - original["seconds"]) <= _SAME_SECONDS
        and zone_error(copy["time"], original["time"], _SAME_SECONDS)
    )


def _detection(group: Sequence[_Suspected], tables: Tables) -> Detection:
    worst, fault, restart = group[0], group[0]["fault"], group[0]["restart"]
    node, start, end = worst["node"], worst["time"], worst["last_time"]
    nodes = sorted({each["node"] for each in group} - {None})
    evidence = [cite(worst, "Fault" if fault else "Heartbeat", worst["note"])]
    if restart:
        evidence.append(cite(restart, "Restart", "a new kubelet started"))
    cause = "That" if fault else "A minute of that"
    return Detection(
        title=f"{with_other_nodes(node or 'A node', len(nodes))} {_what_happened(worst)}",
        severity="low" if rollouts(tables).explains(start, end, node) else "medium",
        confidence="possible",
        subject=Subject("Node", node, node=node),
        evidence=evidence,
        why=f"{cause} marks a node NotReady, but the input has no record of its status.",
        start=start,
        end=end,
        ongoing=False if worst["ongoing"] is False else None,
        facts={
            "duration_seconds": None,
            "silent_seconds": round(worst["seconds"]),
            "restart": restart and restart["kind"],
            "nodes": nodes,
        },
        tags={"restarted" if restart else "reported" if fault else "silent"},
        hosts=nodes,
        identity=identity_of(nodes),
    )


def _what_happened(suspected: _Suspected) -> str:
    at_least, seconds = "at least " if suspected["ends_log"] else "", suspected["seconds"]
    length = f" for {at_least}{span(seconds)}" if seconds else ""
    if fault := suspected["fault"]:
        return f"reported a fault{length}: {fault}"
    return f"got no heartbeat through{length}" if length else "failed to send a heartbeat"
