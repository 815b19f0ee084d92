"""Report outages that nothing records, but that a node's errors or missing heartbeats imply."""

from collections.abc import Callable, Iterator

import polars as pl

from analyzer.rulekit import (
    EVENTS,
    Detection,
    Limits,
    Row,
    Subject,
    Tables,
    cite,
    earliest,
    latest,
    span,
)
from analyzer.signals.episodes import episodes
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.describe import group_by_start, identity_of, with_other_nodes
from analyzer.signals.nodes.excerpts import with_log_extent
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats
from analyzer.signals.nodes.kubelet_faults import fault_episodes
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.nodes.starts import with_restarts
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


def unrecorded_outages(tables: Tables, limits: Limits) -> Iterator[Detection]:
    silences = [*_failing(tables, limits), *_missing(tables, limits), *_faulty(tables, limits)]
    if not silences:
        return
    recorded = _recorded_periods(tables)
    unrecorded: list[Row] = []
    for each in sorted(silences, key=lambda each: bool(each.get("clock"))):
        if not recorded(each) and not any(_is_zone_copy(each, other) for other in unrecorded):
            unrecorded.append(each)
    for group in group_by_start(
        unrecorded,
        lambda each: each["time"],
        limits["together_seconds"],
        lambda each: -each["seconds"],
    ):
        yield _detection(group, tables)


def _recorded_periods(tables: Tables) -> Callable[[Row], bool]:
    """Return a test of whether the input already shows what became of a node at that time."""
    with_outages, with_events = (
        set(node_outages(tables)["node"]),
        set(tables[EVENTS].filter(kind="Node")["name"]),
    )
    times = tables[EVENTS]["time"]
    first, last = earliest(tables[EVENTS]["first_time"].fill_null(times)), latest(times)

    def recorded(silence: Row) -> bool:
        time = silence["time"]
        in_period = not (first and last and time) or first <= time <= last
        return silence["node"] in with_outages or (silence["node"] in with_events and in_period)

    return recorded


def _is_zone_copy(copy: Row, original: Row) -> bool:
    return bool(
        copy.get("clock")
        and copy["time"]
        and original["time"]
        and copy["node"] == original["node"]
        and copy["path"] != original["path"]
        and abs(copy["seconds"] - original["seconds"]) <= _SAME_SECONDS
        and zone_error(copy["time"], original["time"], _SAME_SECONDS)
    )


def _failing(tables: Tables, limits: Limits) -> Iterator[Row]:
    failures = failed_requests(tables).filter("heartbeat")
    if failures.is_empty():
        return
    found = episodes(tables, failures, gap_seconds=limits["brief_seconds"], by=["node"])
    lasting = pl.col("seconds") >= limits["silence_seconds"]
    # After these errors, the next heartbeat is sent on a new connection.
    reconnects = (pl.col("count") == 1) & pl.col("error").is_in(["gave-up", "health-check"])
    is_cut_short = pl.col("ends_log") & ~reconnects
    for row in with_log_extent(tables, found).filter(lasting | is_cut_short).to_dicts():
        note = HEARTBEAT_ERRORS.get(row["error"], "its heartbeats failed")
        yield {**row, "note": note, "restart": None}


def _faulty(tables: Tables, limits: Limits) -> Iterator[Row]:
    if (found := fault_episodes(tables)).is_empty():
        return
    # A new node has no network until its plugin has started, so only a lasting lack counts.
    is_network = pl.col("fault").str.contains("network")
    lasting = pl.col("seconds") >= limits["silence_seconds"]
    is_excerpt = pl.col("ends_log") & pl.col("fills_log")
    wanted = pl.when(is_network).then(lasting & pl.col("ends_log")).otherwise(lasting) | is_excerpt
    for row in with_log_extent(tables, found).filter(wanted).to_dicts():
        yield {**row, "note": f"the kubelet repeats: {row['fault']}", "restart": None}


def _missing(tables: Tables, limits: Limits) -> Iterator[Row]:
    if heartbeats(tables).is_empty():
        return
    gaps = heartbeat_gaps(tables).filter(pl.col("seconds") >= limits["silence_seconds"])
    for gap in with_restarts(tables, gaps).iter_rows(named=True):
        yield {**gap, "note": f"the last to reach the API for {span(gap['seconds'])}"}


def _detection(group: list[Row], tables: Tables) -> Detection:
    worst = group[0]
    nodes = sorted({each["node"] for each in group if each["node"]})
    who = with_other_nodes(worst["node"] or "A node", len(nodes))
    fault, cut_short = worst.get("fault"), worst.get("ends_log")
    at_least = "at least " if cut_short else ""
    length = f" for {at_least}{span(worst['seconds'])}" if worst["seconds"] else ""
    what = f"got no heartbeat through{length}" if length else "failed to send a heartbeat"
    if fault:
        what = f"reported a fault{length}: {fault}"
    why = "That marks a node NotReady" if fault else "A minute of that marks a node NotReady"
    evidence = [cite(worst, "Fault" if fault else "Heartbeat", worst["note"])]
    if restart := worst["restart"]:
        evidence.append(cite(restart, "Restart", "a new kubelet started"))
    planned = rollouts(tables).explains(worst["time"], worst["last_time"], worst["node"])
    return Detection(
        title=f"{who} {what}",
        severity="low" if planned else "medium",
        confidence="possible",
        subject=Subject("Node", worst["node"], node=worst["node"]),
        evidence=evidence,
        why=f"{why}, but the input has no record of its status.",
        start=worst["time"],
        end=worst["last_time"],
        ongoing=False if worst.get("ongoing", False) is False else None,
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
