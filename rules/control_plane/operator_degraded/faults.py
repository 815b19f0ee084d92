"""Find the operators and pools that are degraded or unavailable, in listings or else in events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import CONDITIONS, EVENTS, KubeObject, Row, Tables
from analyzer.signals.blockers.operators import operator_faults
from analyzer.signals.snapshot import Snapshot

OPERATOR, POOL = "ClusterOperator", "MachineConfigPool"
STATUS_CHANGED = "OperatorStatusChanged"

_CHANGE = r"(?<type>Degraded|Available) changed from \w+ to (?<status>\w+)"
_BAD = (("Degraded", "True"), ("Available", "False"))


@dataclass(frozen=True)
class Fault:
    """A bad condition of an operator or pool."""

    object: KubeObject
    condition: Row
    is_listed: bool
    """False if only an event shows it."""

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
    faults = [Fault(each, row, is_listed=True) for each in listed for row in operator_faults(each)]
    names = [each.name for each in listed if each.kind == OPERATOR]
    faults += [
        Fault(snapshot.get(OPERATOR, None, row["name"]), row, is_listed=False)
        for row in _last_changes(snapshot.tables, names)
        if (row["type"], row["status"]) in _BAD
    ]
    return sorted(
        faults, key=lambda x: (x.object.kind, x.condition["type"], -(x.seconds or 0), x.object.name)
    )


def _last_changes(tables: Tables, listed: Sequence[str | None]) -> Iterator[Row]:
    """Yield the last change of each condition of the operators that are not listed."""
    message = pl.col("message")
    of_status = pl.when(reason=STATUS_CHANGED).then(message)
    name = of_status.str.extract(r"clusteroperator/(\S+) changed")
    if (events := tables.where(EVENTS, ~name.is_in(listed))).is_empty():
        return
    change = message.str.extract_all(_CHANGE + r'(?: \("(?:[^"\\]|\\.)*"\))?')
    changes = events.with_columns(name=name, change=change)
    yield from (
        changes.explode("change")
        .select(
            *("path", "line", "text", "time", "age_seconds", "seen_at", "name"),
            pl.col("change").str.extract_groups(_CHANGE).struct.unnest(),
            reason=None,
            message=pl.col("change").str.extract(r'\("(.*)"\)'),
        )
        .drop_nulls("type")
        .sort("time", -pl.col("age_seconds"), "path", "line")
        .unique(["name", "type"], keep="last", maintain_order=True)
        .iter_rows(named=True)
    )
