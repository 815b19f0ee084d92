"""Build the table of node outages, each with its length and any restart during it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter

import polars as pl

from analyzer.schema.inputs import FILES
from analyzer.schema.outages import NODE_OUTAGES
from analyzer.schema.table import Row
from analyzer.signals.collection_time import COLLECTION_DURATION, collection_end
from analyzer.signals.nodes.groups import by_node
from analyzer.signals.nodes.pairing import AGREEMENT_SECONDS, Outage, outages_of
from analyzer.signals.nodes.readiness import UNDATED, readiness
from analyzer.signals.nodes.starts import starts
from analyzer.tables import Tables, latest, signal


@signal(readiness, starts, collection_end)
def node_outages(tables: Tables) -> pl.DataFrame:
    """Return the rows of `NODE_OUTAGES`, in time order."""
    changes = readiness(tables)
    if changes.is_empty():
        return NODE_OUTAGES.frame()
    started = by_node(starts(tables).drop_nulls("at"))
    now = _last_time_seen(tables, changes)
    rows = [
        _columns(outage, now) | _restart(outage, started)
        for _, of_node in groupby(changes.iter_rows(named=True), itemgetter("node"))
        for outage in outages_of(of_node)
    ]
    return NODE_OUTAGES.frame(rows).sort("start", "node", "path", "line", nulls_last=True)


def _last_time_seen(tables: Tables, changes: pl.DataFrame) -> datetime | None:
    """Return the end of the input, counting the times at which pasted tables were listed."""
    aged = changes.filter(~pl.col("axis").is_in(["", UNDATED]))
    listed = aged.select(pl.col("time") - pl.duration(seconds="at"))["time"]
    times = (listed, changes["seen_at"], tables[FILES]["taken_at"])
    return max(filter(None, [collection_end(tables), *map(latest, times)]), default=None)


def _columns(outage: Outage, now: datetime | None) -> dict[str, object]:
    down, up = outage.down, outage.up or {}
    repeated = next((row for row in outage.downs if row["repeats"] is not None), None)
    return {
        **{column: down[column] for column in ("node", "path", "line", "text")},
        **{f"end_{column}": up.get(column) for column in ("path", "line", "text")},
        "start": down["time"],
        "end": up["time"] if outage.is_measured else None,
        "end_inferred": bool(up.get("inferred")),
        "duration_seconds": _length(outage, now),
        "rounding_seconds": max(down["slack"] or 0, up.get("slack") or 0),
        "ongoing": False if outage.ended else outage.current or None,
        "listed": any(row["current"] and row["source"] != "log" for row in outage.downs),
        "status": next(filter(None, (row["status"] for row in outage.downs)), None),
        "message": next(filter(None, (row["message"] for row in reversed(outage.downs))), None),
        "ended_by": {"up": "recovery", "gone": "deletion"}.get(up.get("state", "")),
        "repeats": repeated and repeated["count"],
        "repeats_seconds": repeated and repeated["at"] - repeated["repeats"],
        "node_age_seconds": outage.downs[-1]["node_age_seconds"],
        "age_seconds": None if down["axis"] in ("", UNDATED) else -down["at"],
    }


def _length(outage: Outage, now: datetime | None) -> float | None:
    """Return an outage's seconds or, if it has not ended, for how long it is seen to last."""
    start = outage.down["at"]
    if outage.up and outage.is_measured:
        return float(round(outage.up["at"] - start, 3))
    if outage.ended or start is None:
        return None
    if outage.down["axis"]:
        until = 0.0  # A table of ages was listed at 0 on its own axis.
    elif all(row["source"] in ("log", "table") for row in outage.downs):
        # A log may not record the recovery, so only what it shows counts.
        until = max(row["at"] or start for row in outage.downs)
    elif (listed := outage.listed_at) and now and now - listed > COLLECTION_DURATION:
        # Files that were collected later say nothing about this node.
        until = listed.timestamp()
    else:
        until = now.timestamp() if now else start
    return float(round(until - start, 3)) if until > start else None


def _restart(outage: Outage, started: Mapping[str | None, Sequence[Row]]) -> dict[str, object]:
    """Return the columns of a reboot, or else a kubelet's start, during the outage."""
    down, up = outage.down, outage.up
    if down["at"] is None or (outage.ended and not up):
        return {}
    # A kubelet that has just started reports itself not Ready, so there the start comes first.
    lead = AGREEMENT_SECONDS if down["status"] == "False" else 0
    length = up["at"] - down["at"] + AGREEMENT_SECONDS if up else float("inf")
    origins = {down["axis"]: down["at"]}
    if down["time"]:
        origins[""] = down["time"].timestamp()
    found = [
        row
        for axis, at in origins.items()
        for row in started[down["node"]]
        if row["axis"] == axis and at - lead <= row["at"] < at + length
    ]
    if not found:
        return {}
    best = min(found, key=lambda row: row["kind"] != "reboot")
    return {"restart": best["kind"]} | {f"restart_{c}": best[c] for c in ("path", "line", "text")}
