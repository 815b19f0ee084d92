"""Find the operators and pools that are degraded or unavailable, in listings or else in events."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import CONDITIONS, EVENTS, KubeObject, Row, Tables
from analyzer.signals.blockers.operators import operator_faults
from analyzer.signals.snapshot import Snapshot

OPERATOR, POOL = "ClusterOperator", "MachineConfigPool"

_CHANGE = r"(?<type>Degraded|Available) changed from \w+ to (?<status>\w+)"
_BAD = (("Degraded", "True"), ("Available", "False"))


@dataclass(frozen=True)
class Fault:
    object: KubeObject
    condition: Row
    is_listed: bool

    @property
    def operator(self) -> str | None:
        """The machine config operator repeats the faults of its pools, so they count as its own."""
        return "machine-config" if self.object.kind == POOL else self.object.name

    @property
    def state(self) -> str:
        return "unavailable" if self.condition["type"] == "Available" else "degraded"

    @property
    def seconds(self) -> float | None:
        return self.object.seconds_in(self.condition)


def find_faults(snapshot: Snapshot) -> list[Fault]:
    """Return the faults: operators before pools, unavailable before degraded, the oldest first."""
    listed = [x for x in snapshot.rows(CONDITIONS) if x.kind in (OPERATOR, POOL) and x.name]
    faults = [Fault(each, row, True) for each in listed for row in operator_faults(each)]
    for row in _last_changes(snapshot.tables):
        operator = snapshot.get(OPERATOR, None, row["name"])
        if operator not in listed and (row["type"], row["status"]) in _BAD:
            faults.append(Fault(operator, row, False))
    return sorted(
        faults, key=lambda x: (x.object.kind, x.condition["type"], -(x.seconds or 0), x.object.name)
    )


def status_events(tables: Tables) -> pl.DataFrame:
    return tables[EVENTS].filter(reason="OperatorStatusChanged")


def _last_changes(tables: Tables) -> Iterator[Row]:
    """Yield each operator's last change of each condition, from its events."""
    if (events := status_events(tables)).is_empty():
        return
    message = pl.col("message")
    changes = events.with_columns(
        name=message.str.extract(r"clusteroperator/(\S+) changed"),
        change=message.str.extract_all(_CHANGE + r'(?: \("(?:[^"\\]|\\.)*"\))?'),
    )
    yield from (
        changes.explode("change")
        .select(
            *("path", "line", "text", "time", "age_seconds", "seen_at", "name"),
            pl.col("change").str.extract_groups(_CHANGE).struct.unnest(),
            reason=None,
            message=pl.col("change").str.extract(r'\("(.*)"\)'),
        )
        .drop_nulls(["name", "type"])
        .sort("time", -pl.col("age_seconds"), "path", "line")
        .unique(["name", "type"], keep="last", maintain_order=True)
        .iter_rows(named=True)
    )
