"""The tables that were read from one case. Signals and rules see nothing else."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeAlias, TypeVar, cast

import polars as pl

from analyzer.errors import WhystuckError
from analyzer.schema.logs import Message
from analyzer.schema.table import Table

T = TypeVar("T")


class UndeclaredMessageError(WhystuckError):
    """A rule asked for a message that the log pass was not told to collect."""


class Tables:
    """The tables of one case, the records of the declared messages, and the signals so far."""

    def __init__(
        self, frames: Mapping[Table, pl.DataFrame], messages: Mapping[Message, pl.DataFrame]
    ) -> None:
        self._frames = frames
        self._messages = messages
        self._signals: dict[Signal[Any], Any] = {}

    def __getitem__(self, key: Table | Message) -> pl.DataFrame:
        """Return a table, or the records of a message in time order. Either may be empty."""
        if isinstance(key, Table):
            return self._frames[key] if key in self._frames else key.frame()
        if key not in self._messages:
            raise UndeclaredMessageError(f"message {key.name!r} is missing from the rule's `reads`")
        return self._messages[key]

    def where(self, key: Table | Message, *conditions: pl.Expr, **equal: object) -> pl.DataFrame:
        """Return the rows that `DataFrame.filter` would. An empty table costs no query."""
        rows = self[key]
        return rows.filter(*conditions, **equal) if len(rows) else rows

    def are_empty(self, *keys: Table | Message) -> bool:
        """Return True if none of these has a row. Unlike a query, this costs nothing."""
        return all(self[key].is_empty() for key in keys)

    def frames(self) -> list[pl.DataFrame]:
        """Return the rows of every table and message."""
        return [*self._frames.values(), *self._messages.values()]

    def filled(self) -> list[Table]:
        """Return the tables that have rows."""
        return [table for table, rows in self._frames.items() if len(rows)]

    def within(self, paths: Collection[str]) -> "Tables":
        """Return the part of the case that comes from these files."""

        def part(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.filter(pl.col("path").is_in(paths)) if "path" in rows.columns else rows

        return Tables(
            {table: part(rows) for table, rows in self._frames.items()},
            {message: part(rows) for message, rows in self._messages.items()},
        )

    def derive(self, signal: "Signal[T]") -> T:
        """Return a signal's value, which is computed on first use."""
        if signal not in self._signals:
            self._signals[signal] = signal.compute(self)
        return cast(T, self._signals[signal])


@dataclass(frozen=True, eq=False)
class Signal(Generic[T]):
    """Something derived from the tables, once per case, that knows which messages it needs."""

    compute: Callable[[Tables], T]
    reads: tuple["Need", ...]

    def __call__(self, tables: Tables) -> T:
        return tables.derive(self)


Need: TypeAlias = Message | Signal[Any]


def signal(*reads: Need) -> Callable[[Callable[[Tables], T]], Signal[T]]:
    """Decorate a function of the tables with the messages and signals that it reads."""
    return lambda compute: Signal(compute, reads)


def messages_of(needs: Iterable[Need]) -> list[Message]:
    """Return the messages among `needs`, and those that its signals read."""
    found: list[Message] = []
    for need in needs:
        found += [need] if isinstance(need, Message) else messages_of(need.reads)
    return list(dict.fromkeys(found))


def sole(values: Iterable[T | None]) -> T | None:
    """Return the one value that is not None, or None if the values differ."""
    distinct = set(values) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def earliest(times: pl.Series) -> datetime | None:
    """Return the first of the times, or None if there is none."""
    return cast("datetime | None", times.min())


def latest(times: pl.Series) -> datetime | None:
    """Return the last of the times, or None if there is none."""
    return cast("datetime | None", times.max())
