"""Outages that nothing records, but that a long break in a node's heartbeats implies."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Subject, Tables, cite, span
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.rollouts import rollouts

from .._crowd import worst_and_the_rest
from ._outage import and_the_others, identity_of, node_events, restarts_between, together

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
    silences = [*_failing(tables, limits), *_missing(tables, limits)]
    if not silences:
        return
    # Where a node's events are in the input, they would show that it had been marked.
    on_record = {*node_outages(tables)["node"], *node_events(tables)["name"]}
    unrecorded = [each for each in silences if each["node"] not in on_record]
    groups = together(
        unrecorded,
        lambda each: each["time"],
        limits["together_seconds"],
        lambda each: -each["seconds"],
    )
    found = (_detection(group, tables) for group in groups)
    yield from worst_and_the_rest(found, "breaks in nodes' heartbeats")


def _failing(tables: Tables, limits: Limits) -> Iterator[Row]:
    failures = failed_requests(tables).filter(
        "heartbeat", pl.col("error").is_in([*HEARTBEAT_ERRORS])
    )
    if failures.is_empty():
        return
    runs = bursts(failures, gap_seconds=limits["brief_seconds"], by=["node"])
    for run in runs.filter(pl.col("seconds") >= limits["silence_seconds"]).iter_rows(named=True):
        yield {**run, "note": HEARTBEAT_ERRORS[run["error"]], "restart": None}


def _missing(tables: Tables, limits: Limits) -> Iterator[Row]:
    if heartbeats(tables).is_empty():
        return
    gaps = heartbeat_gaps(tables).filter(pl.col("seconds") >= limits["silence_seconds"])
    for gap in restarts_between(tables, gaps).iter_rows(named=True):
        yield {**gap, "note": f"the last to reach the API for {span(gap['seconds'])}"}


def _detection(group: list[Row], tables: Tables) -> Detection:
    lead = group[0]
    nodes = sorted({each["node"] for each in group if each["node"]})
    who = and_the_others(lead["node"] or "A node", len(nodes))
    evidence = [cite(lead, "Heartbeat", lead["note"])]
    if restart := lead["restart"]:
        evidence.append(cite(restart, "Restart", "a new kubelet started"))
    planned = rollouts(tables).explains(lead["time"], lead["last_time"], lead["node"])
    return Detection(
        title=f"{who} got no heartbeat through for {span(lead['seconds'])}",
        severity="low" if planned else "medium",
        confidence="possible",
        subject=Subject("Node", lead["node"], node=lead["node"]),
        evidence=evidence,
        why="That is long enough to be marked NotReady, but the input has no record of its status.",
        start=lead["time"],
        end=lead["last_time"],
        facts={
            "duration_seconds": None,
            "silent_seconds": round(lead["seconds"]),
            "restart": restart and restart["kind"],
            "nodes": nodes,
        },
        tags={"restarted" if restart else "silent"},
        hosts=nodes,
        identity=identity_of(nodes),
    )
