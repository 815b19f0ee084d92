"""Compare stalls with the outages that OpenShift's connectivity checks recorded.

A check opens a new connection to the API's load balancer every minute. A short outage where a stall
begins shows the break that killed the old connection, and that a new one would have worked. An
outage that lasts as long as the stall shows that the path itself was down.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Detection, Limits, Row, Subject, Tables, cite, kinds, listed, span
from analyzer.schema.table import TIME
from analyzer.signals.collection_time import collection_end
from analyzer.signals.hosts import hosts
from analyzer.signals.objects import current
from analyzer.signals.rollouts import rollouts
from analyzer.signals.time_axis import seconds_between

from .sign import FROM_CLIENT

_SOURCE_NODE = r"^(?:network-check-source|kube-apiserver)-(.+)-to-load-balancer-api-internal$"
# A check runs once a minute, and a node is marked NotReady about a minute late.
_SLACK = timedelta(minutes=2)


def with_connectivity(
    stalls: Sequence[Detection], tables: Tables, limits: Limits
) -> Iterator[Detection]:
    """Yield the stalls with the outages that bear on them, and a lead for other long outages."""
    outages = _outages(tables)
    for stall in stalls:
        own = [each for each in outages if _is_at_start(each, stall)]
        outages = [each for each in outages if each not in own]
        yield _with_outage(stall, own[0]) if own else stall
    unexplained = [
        each
        for each in outages
        if each["seconds"] >= limits["long_seconds"] and not each["is_answered"]
        if not rollouts(tables).explains(each["time"], each["end"], each["node"])
    ]
    if unexplained:
        yield _lead(unexplained)


def _outages(tables: Tables) -> list[Row]:
    """Return the outages of the path from a node to the API, the longest first.

    `is_answered` says that a server or a resolver refused, so that no packet was dropped.
    """
    if tables.are_empty(kinds.CONNECTIVITY_OUTAGES):
        return []
    until = pl.col("end").fill_null(pl.lit(collection_end(tables), TIME))
    return [
        *current(tables, kinds.CONNECTIVITY_OUTAGES)
        .with_columns(
            node=hosts(tables).column(pl.col("name").str.extract(_SOURCE_NODE)),
            time="start",
            until=until,
            seconds=seconds_between("start", until),
            is_answered=pl.col("message").str.contains("refused|no such host").fill_null(False),
        )
        .drop_nulls(["node", "seconds"])
        .sort("seconds", "node", descending=[True, False])
        .iter_rows(named=True)
    ]


def _is_at_start(outage: Row, stall: Detection) -> bool:
    """Return True if a stall on the API began during the outage, on the same node."""
    if not stall.start or outage["node"] not in stall.hosts or "other-client" in stall.tags:
        return False
    return bool(outage["time"] - _SLACK <= stall.start <= outage["until"] + _SLACK)


def _with_outage(stall: Detection, outage: Row) -> Detection:
    """Cite the outage. One that the stall outlasted makes a client's sign probable."""
    signs, length = {*stall.facts["signs"]}, span(outage["seconds"])
    outlasted_by = (stall.facts["duration_seconds"] or 0) - outage["seconds"]
    if outage["end"] and outlasted_by > 2 * _SLACK.total_seconds():
        note = f"new connections failed for {length} as it began, and then worked again"
        if stall.confidence == "possible" and signs & FROM_CLIENT:
            why = "The path to the API broke and came back, but the client kept its old connection."
            tags = {*stall.tags} - {"unproven"}
            stall = replace(stall, confidence="probable", why=why, tags=tags)
    else:
        note = f"new connections failed too, for {length}: the path itself was down"
    return replace(
        stall,
        evidence=[*stall.evidence[:3], cite(outage, "Path", note), *stall.evidence[3:]],
        facts={**stall.facts, "signs": sorted({*signs, "connectivity"})},
    )


def _lead(outages: Sequence[Row]) -> Detection:
    """Report long outages of nodes that have no other sign of a stall."""
    worst, nodes = outages[0], sorted({each["node"] for each in outages})
    return Detection(
        title=f"{listed(nodes, 1)} got no answer from the API for {span(worst['seconds'])}",
        severity="medium",
        confidence="possible",
        subject=Subject("Node", worst["node"], node=worst["node"]),
        evidence=[
            cite(each, "Path", f"{each['node']} could not connect for {span(each['seconds'])}")
            for each in outages[:3]
        ],
        why="A path that drops packets also kills open connections; the kubelet's log would tell.",
        start=worst["time"],
        end=worst["end"],
        ongoing=worst["end"] is None,
        facts={
            "duration_seconds": round(worst["seconds"]),
            "duration_from": "connectivity",
            "nodes": nodes,
            "signs": ["connectivity"],
        },
        tags=["openshift", "api-client", "unproven"],
        hosts=nodes,
    )
