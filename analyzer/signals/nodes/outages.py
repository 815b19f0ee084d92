"""Sightings of readiness, paired into outages."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import TypeAlias

import polars as pl

from analyzer.schema.inputs import FILES
from analyzer.schema.outages import NODE_OUTAGES
from analyzer.schema.table import Row
from analyzer.signals.moments import horizon
from analyzer.signals.nodes.readiness import UNDATED, readiness
from analyzer.signals.nodes.starts import starts
from analyzer.tables import Tables, latest, signal

# Sources differ by a few seconds on the time of one change.
_AGREEMENT_SECONDS = 10


@dataclass
class _Outage:
    downs: list[Row]
    up: Row | None = None
    over: bool = False

    @property
    def down(self) -> Row:
        """The first sighting, or an exact one of the same change if the first is a rounded age."""
        first = self.downs[0]
        near = first["slack"] or 0
        same = (row for row in self.downs if not near or row["at"] - first["at"] <= near)
        return min(same, key=lambda row: row["slack"] or 0)

    @property
    def is_measured(self) -> bool:
        return self.up is not None and self.up["at"] is not None and not self.up["vague"]

    def takes(self, down: Row) -> bool:
        """An event that has counted up since this outage began proves a recovery in between."""
        first, start = down["repeats"], self.downs[0]["at"]
        if first is None or down["at"] - start <= _AGREEMENT_SECONDS + down["slack"]:
            return True
        return bool(first < start - _AGREEMENT_SECONDS - down["slack"])


_Starts: TypeAlias = Mapping[tuple[str | None, str], list[Row]]
"""Starts in order, by node and axis."""


@signal(readiness, starts, horizon)
def node_outages(tables: Tables) -> pl.DataFrame:
    """`NODE_OUTAGES`. Each node is judged by its best source, so that nothing counts twice."""
    sightings = readiness(tables)
    if sightings.is_empty():
        return NODE_OUTAGES.frame()
    started: defaultdict[tuple[str | None, str], list[Row]] = defaultdict(list)
    for row in starts(tables).drop_nulls("at").iter_rows(named=True):
        started[row["node"], row["axis"]].append(row)
    now = _last_look(tables, sightings)
    rows = [
        _describe(outage, now) | _restart(outage, started)
        for _, of_node in groupby(sightings.iter_rows(named=True), itemgetter("node"))
        for outage in _best_account(of_node)
    ]
    return NODE_OUTAGES.frame(rows).sort("start", "node", "path", "line", nulls_last=True)


def _last_look(tables: Tables, sightings: pl.DataFrame) -> datetime | None:
    aged = sightings.filter(~pl.col("axis").is_in(["", UNDATED]))
    listed = aged.select(pl.col("time") - pl.duration(seconds="at"))["time"]
    moments = (listed, sightings["seen_at"], tables[FILES]["taken_at"])
    return max(filter(None, [horizon(tables), *map(latest, moments)]), default=None)


def _best_account(sightings: Iterable[Row]) -> list[_Outage]:
    def worth(account: list[_Outage]) -> tuple[bool, ...]:
        axis = account[0].down["axis"]
        return any(each.is_measured for each in account), axis == "", axis != UNDATED

    accounts = [list(_paired(rows)) for _, rows in groupby(sightings, itemgetter("axis"))]
    return max(filter(None, accounts), key=lambda each: (*worth(each), len(each)), default=[])


def _paired(sightings: Iterable[Row]) -> Iterator[_Outage]:
    current: _Outage | None = None
    for row in sightings:
        if row["state"] != "down":
            if current:
                yield _Outage(current.downs, row, over=True)
            current = None
        elif current and current.takes(row):
            current.downs.append(row)
        else:
            if current:
                yield _Outage(current.downs, over=True)
            current = _Outage([row])
    if current:
        yield current


def _describe(outage: _Outage, now: datetime | None) -> dict[str, object]:
    down, up = outage.down, outage.up or {}
    stated = any(row["source"] in ("condition", "table") for row in outage.downs)
    return {
        **{column: down[column] for column in ("node", "path", "line", "text")},
        **{f"end_{column}": up.get(column) for column in ("path", "line", "text")},
        "start": down["time"],
        "end": up["time"] if outage.is_measured else None,
        "duration_seconds": _length(outage, now),
        "rounding_seconds": max(down["slack"] or 0, up.get("slack") or 0),
        "ongoing": False if outage.over else stated or None,
        "status": next(filter(None, (row["status"] for row in outage.downs)), None),
        "message": next(filter(None, (row["message"] for row in reversed(outage.downs))), None),
        "ended_by": {"up": "recovery", "gone": "deletion"}.get(up.get("state", "")),
        "age_seconds": None if down["axis"] in ("", UNDATED) else -down["at"],
    }


def _length(outage: _Outage, now: datetime | None) -> float | None:
    down = outage.down
    if outage.up and outage.is_measured:
        return float(round(outage.up["at"] - down["at"], 3))
    # A log may simply not record the recovery.
    if outage.over or down["at"] is None or all(row["source"] == "log" for row in outage.downs):
        return None
    so_far = -down["at"] if down["axis"] else (now.timestamp() - down["at"] if now else 0)
    return float(round(so_far, 3)) if so_far > 0 else None


def _restart(outage: _Outage, started: _Starts) -> dict[str, object]:
    down, up = outage.down, outage.up
    if down["at"] is None or (outage.over and not up):
        return {}
    # A kubelet that has just started reports itself not Ready, so there the start comes first.
    lead = _AGREEMENT_SECONDS if down["status"] == "False" else 0
    length = up["at"] - down["at"] + _AGREEMENT_SECONDS if up else float("inf")
    origins = {down["axis"]: down["at"]}
    if down["time"]:
        origins[""] = down["time"].timestamp()
    found = [
        row
        for axis, at in origins.items()
        for row in _between(started.get((down["node"], axis), []), at - lead, at + length)
    ]
    if not found:
        return {}
    best = min(found, key=lambda row: row["kind"] != "reboot")
    return {"restart": best["kind"]} | {f"restart_{c}": best[c] for c in ("path", "line", "text")}


def _between(rows: list[Row], start: float, end: float) -> list[Row]:
    at = itemgetter("at")
    return rows[bisect_left(rows, start, key=at) : bisect_left(rows, end, key=at)]
