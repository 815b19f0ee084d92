"""Give times the year and zone that they lacked, from the best evidence in the whole case."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from analyzer.kinds import MACHINES, NODES, PODS
from analyzer.schema.inputs import ASSUMPTIONS, CLOCKS, FILES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import CONDITIONS, EVENTS, VERSIONS
from analyzer.schema.table import STAND_IN_YEAR, TIME, Row, Table
from analyzer.zones import offset_seconds

# A date with no year falls in the 365 days that begin this long before the evidence. A bundle's
# logs are older than the bundle, but a paste that comes with it may be newer.
_DAYS_BEFORE = {"log-begins": 2, "log-ends": 363, "log-holds": 182, "collected": 335}
_FULL_DATES = [
    (EVENTS, "time"),
    (CONDITIONS, "time"),
    (VERSIONS, "started"),
    (MACHINES, "created"),
    (NODES, "created"),
    (PODS, "created"),
]
_PLAUSIBLE_YEARS = range(2001, 2200)  # An unset Go time is year 1, and an unset clock is 1970.
# A log and a `describe` that are collected by hand end about this far apart.
_COLLECTED_APART = timedelta(minutes=15)


@dataclass(frozen=True)
class _Year:
    begins: datetime
    basis: str | None
    """None if the file itself says."""


@dataclass(frozen=True)
class _Zone:
    offset_seconds: int | None
    """None for the zone that the user named, whose offset depends on the date."""
    basis: str | None


class TimeResolver:
    """Finds each file's year and zone. It never uses the local clock, locale or file system."""

    def __init__(
        self, frames: Mapping[Table, pl.DataFrame], tz: str | None, year: int | None
    ) -> None:
        self._tz, self._year = tz, year
        self._files = frames[FILES]
        self._statements: defaultdict[str, list[Row]] = defaultdict(list)
        clocks = frames.get(CLOCKS, CLOCKS.frame()).sort("path", "line", "kind")
        for row in clocks.filter(pl.col("kind") != "described").iter_rows(named=True):
            self._statements[row["path"]].append(row)
        self._bundle_offsets = {
            path.partition("sos_commands/")[0]: row["offset_seconds"]
            for path, rows in self._statements.items()
            for row in rows
            if "sos_commands/" in path
            and row["kind"] == "collected"
            and row["offset_seconds"] is not None
        }
        dated = _dated_rows(frames)
        self._own_dates = dict(_complete(dated).group_by("path").agg(pl.max("time")).rows())
        self._case_year = self._year_of_case(frames, dated.filter(clock="year")["time"])
        lacking = dated.drop_nulls("clock").group_by("path").agg(pl.col("clock").min())
        self._lacks: dict[str, str] = dict(lacking.sort("path").rows())
        self._fitted_offsets: dict[str, int] = {}
        self._plan = self._make_plan()
        if not tz and (offsets := set(clocks["offset_seconds"].drop_nulls()) - {0}):
            self._fitted_offsets = self._fit_offsets(frames, offsets)
            self._plan = self._make_plan()
        self.is_year_unknown = "year" in self._lacks.values() and self._case_year.basis == _NO_YEAR

    def resolve(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "clock" not in rows.columns or not rows["clock"].count():
            return rows
        times = [name for name, dtype in rows.schema.items() if dtype == TIME and name != "seen_at"]
        return (
            rows.join(self._plan, on="path", how="left", maintain_order="left")
            .with_columns(self._settled(pl.col(name)).alias(name) for name in times)
            .select(rows.columns)
        )

    def assumptions(self) -> pl.DataFrame:
        rows = []
        for path, lacks in self._lacks.items():
            parts = []
            if lacks == "year" and (basis := self._year_of(path).basis):
                parts.append(f"no year in the log; {basis}")
            if basis := self._zone_of(path).basis:
                parts.append(f"no zone in the log; {basis}")
            rows += [{"path": path, "message": part} for part in parts]
        return ASSUMPTIONS.frame(rows)

    def _make_plan(self) -> pl.DataFrame:
        return pl.DataFrame(
            [
                (path, self._year_of(path).begins, self._zone_of(path).offset_seconds)
                for path in self._lacks
            ],
            {"path": pl.String, "_begins": TIME, "_offset": pl.Int64},
            orient="row",
        )

    def _fit_offsets(
        self, frames: Mapping[Table, pl.DataFrame], offsets: Collection[int]
    ) -> dict[str, int]:
        """Find the logs with no zone that fit one of the case's `offsets` better than UTC."""
        node_times = _node_times(frames)
        if node_times.is_empty() or ACTIVITY not in frames:
            return {}
        logs = self.resolve(frames[ACTIVITY].drop_nulls(["clock", "time"]))
        periods = logs.group_by("path").agg(pl.min("time"), pl.max("last_time"))
        return {
            path: offset
            for path, start, end in periods.rows()
            for offset in sorted(offsets)
            if self._zone_of(path) == _ASSUMED_UTC
            and _fits_better_than_utc(timedelta(seconds=offset), start, end, node_times)
        }

    def _settled(self, wall: pl.Expr) -> pl.Expr:
        begins = pl.col("_begins")
        wrapped = _day_of_year(wall) < _day_of_year(begins)
        years = begins.dt.year() + wrapped.cast(pl.Int32) - STAND_IN_YEAR
        dated = wall.dt.offset_by(pl.format("{}y", pl.when(clock="year").then(years).otherwise(0)))
        in_utc = dated - pl.duration(seconds="_offset")
        if self._tz and offset_seconds(self._tz) is None:
            hour = pl.duration(hours=1)  # A time that a change to summer time skipped.
            in_utc = pl.coalesce(
                in_utc, _in_zone(dated, self._tz), _in_zone(dated + hour, self._tz)
            )
        return (
            pl.when(pl.col("clock").is_not_null() & begins.is_not_null())
            .then(in_utc)
            .otherwise(wall)
        )

    def _zone_of(self, path: str) -> _Zone:
        stated = sorted(self._statements.get(path, ()), key=lambda row: row["time"])
        offsets = [row["offset_seconds"] for row in stated if row["offset_seconds"] is not None]
        if len(set(offsets)) == 1:
            return _Zone(offsets[0], None)
        if offsets and self._tz:  # Summer time began or ended, and only a named zone knows when.
            return _Zone(offset_seconds(self._tz), f"{self._tz} taken from --tz")
        if offsets:
            taken = f"{_as_offset(offsets[-1])} taken from its end (set with --tz)"
            return _Zone(offsets[-1], f"its clock was changed, so early times may be off; {taken}")
        for root, offset in self._bundle_offsets.items():
            if path.startswith(root):
                return _Zone(offset, f"{_as_offset(offset)} taken from the host's `date` output")
        if self._tz:
            return _Zone(offset_seconds(self._tz), f"{self._tz} taken from --tz")
        if fitted := self._fitted_offsets.get(path):
            return _Zone(fitted, f"{_as_offset(fitted)} assumed from other files (set with --tz)")
        return _ASSUMED_UTC

    def _year_of(self, path: str) -> _Year:
        statements = {row["kind"]: row["time"] for row in self._statements.get(path, ())}
        if path in self._own_dates:
            statements.setdefault("log-holds", self._own_dates[path])
        for kind in ("log-ends", "log-begins", "log-holds"):
            if kind in statements and statements[kind].year in _PLAUSIBLE_YEARS:
                return _Year(statements[kind] - timedelta(days=_DAYS_BEFORE[kind]), None)
        return self._case_year

    def _year_of_case(self, frames: Mapping[Table, pl.DataFrame], yearless: pl.Series) -> _Year:
        if self._year is None:
            for basis, times in self._evidence(frames):
                anchor = times.filter(times.dt.year().is_in(_PLAUSIBLE_YEARS)).max()
                if isinstance(anchor, datetime):
                    begins = anchor - timedelta(days=_DAYS_BEFORE["collected"])
                    return _Year(begins, f"year taken from {basis} ({anchor.year})")
        months = set(yearless.dt.month().drop_nulls().unique())
        year = self._year or STAND_IN_YEAR
        over_new_year = bool(months & {11, 12}) and bool(months & {1, 2}) and not months & {6, 7}
        begins = (
            datetime(year - 1, 7, 1, tzinfo=UTC)
            if over_new_year
            else datetime(year, 1, 1, tzinfo=UTC)
        )
        return _Year(begins, f"year {year} taken from --year" if self._year else _NO_YEAR)

    def _evidence(self, frames: Mapping[Table, pl.DataFrame]) -> Iterable[tuple[str, pl.Series]]:
        clocks = frames.get(CLOCKS, CLOCKS.frame())
        yield "the time of collection", clocks.filter(kind="collected")["time"]
        others = [pl.Series(list(self._own_dates.values()), dtype=TIME), clocks["time"]]
        others += [frames[table][column] for table, column in _FULL_DATES if table in frames]
        yield "other dates", pl.concat(others)
        yield "a file's name", self._files["taken_at"]


_NO_YEAR = f"{STAND_IN_YEAR} stands in; year unknown (set with --year)"
_ASSUMED_UTC = _Zone(0, "UTC assumed (set with --tz)")


def _node_times(frames: Mapping[Table, pl.DataFrame]) -> pl.Series:
    """Return the exact times at which nodes changed or sent a heartbeat."""
    conditions = frames.get(CONDITIONS, CONDITIONS.frame()).filter(kind="Node")
    events = frames.get(EVENTS, EVENTS.frame()).filter(pl.col("clock").is_null(), kind="Node")
    return pl.concat([conditions["time"], conditions["heartbeat"], events["time"]]).drop_nulls()


def _fits_better_than_utc(
    offset: timedelta, start: datetime, end: datetime, node_times: pl.Series
) -> bool:
    """Return True if a log's period agrees with the nodes' times only after this offset."""

    def overlaps(shift: timedelta) -> bool:
        period = start - shift - _COLLECTED_APART, end - shift + _COLLECTED_APART
        return node_times.is_between(*period).any()

    # A long log overlaps either way, but read as UTC it ends hours after everything else.
    ends_too_late = offset > timedelta() and (node_times <= end - offset + _COLLECTED_APART).all()
    return overlaps(offset) and (ends_too_late or not overlaps(timedelta()))


def _dated_rows(frames: Mapping[Table, pl.DataFrame]) -> pl.DataFrame:
    clocked = [frame for frame in frames.values() if {"path", "time", "clock"} <= {*frame.columns}]
    columns = ("path", "time", "clock")
    return pl.concat(frame.select(columns) for frame in (ACTIVITY.frame(), *clocked)).drop_nulls(
        "time"
    )


def _complete(dated: pl.DataFrame) -> pl.DataFrame:
    return dated.filter(pl.col("clock").ne_missing("year"))


def _day_of_year(time: pl.Expr) -> pl.Expr:
    return time.dt.month().cast(pl.Int32) * 32 + time.dt.day()


def _in_zone(wall: pl.Expr, zone: str) -> pl.Expr:
    local = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC")


def _as_offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"UTC{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if seconds else "UTC"
