"""Apply each file's year and offset to its times."""

from collections.abc import Mapping

import polars as pl

from analyzer.parsers.timestamps.offsets import Offsets
from analyzer.parsers.timestamps.years import Years
from analyzer.schema.inputs import ASSUMPTIONS, CLOCKS
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import INTEGER, STAND_IN_YEAR, TEXT, TIME, Table
from analyzer.zones import offset_seconds

_DATED = ["path", "time", "clock"]
_CORRECTION = {"path": TEXT, "_begins": TIME, "_offset": INTEGER}


class TimeResolver:
    """Finds each file's year and zone. It never uses the local clock, locale or file system."""

    def __init__(
        self, frames: Mapping[Table, pl.DataFrame], tz: str | None, year: int | None
    ) -> None:
        self._tz = tz
        clocks = frames.get(CLOCKS, CLOCKS.frame()).sort("path", "line", "kind")
        dated = _dated_rows(frames)
        self._years = Years(frames, clocks, dated, year)
        self._offsets = Offsets(clocks, tz)
        # A file that lacks a year lacks a zone too, and `year` sorts first.
        lacking = dated.drop_nulls("clock").group_by("path").agg(pl.min("clock"))
        self._lacks: dict[str, str] = dict(sorted(lacking.rows()))
        self._corrections = self._by_path()
        if not tz and self._offsets.others and ACTIVITY in frames:
            zoneless = frames[ACTIVITY].drop_nulls(["clock", "time"])
            self._offsets.fit(self.resolve(zoneless), frames)
            self._corrections = self._by_path()
        self.is_year_unknown = "year" in self._lacks.values() and self._years.is_unknown

    def resolve(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Complete every time of the rows whose `clock` says that they lack something."""
        if "clock" not in rows.columns or not rows["clock"].count():
            return rows
        times = [name for name, dtype in rows.schema.items() if dtype == TIME and name != "seen_at"]
        return rows.join(
            self._corrections, on="path", how="left", maintain_order="left"
        ).with_columns(self._completed(pl.col(name)).alias(name) for name in times)[rows.columns]

    def assumptions(self) -> pl.DataFrame:
        """Return the rows of `ASSUMPTIONS` for the years and zones that a file did not state."""
        rows = []
        for path, lacks in self._lacks.items():
            if lacks == "year" and (basis := self._years.of(path).basis):
                rows.append({"path": path, "message": f"no year in the log; {basis}"})
            if basis := self._offsets.of(path).basis:
                rows.append({"path": path, "message": f"no zone in the log; {basis}"})
        return ASSUMPTIONS.frame(rows)

    def _by_path(self) -> pl.DataFrame:
        rows = [(x, self._years.of(x).begins, self._offsets.of(x).seconds) for x in self._lacks]
        return pl.DataFrame(rows, _CORRECTION, orient="row")

    def _completed(self, wall: pl.Expr) -> pl.Expr:
        begins = pl.col("_begins")
        is_in_next_year = _day_order(wall) < _day_order(begins)
        years = begins.dt.year() + is_in_next_year.cast(pl.Int32) - STAND_IN_YEAR
        dated = wall.dt.offset_by(pl.format("{}y", pl.when(clock="year").then(years).otherwise(0)))
        in_utc = dated - pl.duration(seconds="_offset")
        if self._tz and offset_seconds(self._tz) is None:
            hour = pl.duration(hours=1)  # For a time that a change to summer time skipped.
            in_utc = pl.coalesce(
                in_utc, _in_zone(dated, self._tz), _in_zone(dated + hour, self._tz)
            )
        is_incomplete = pl.col("clock").is_not_null() & begins.is_not_null()
        return pl.when(is_incomplete).then(in_utc).otherwise(wall)


def _dated_rows(frames: Mapping[Table, pl.DataFrame]) -> pl.DataFrame:
    tables = (ACTIVITY.frame(), *frames.values())
    return pl.concat(x[_DATED] for x in tables if set(_DATED) <= set(x.columns)).drop_nulls("time")


def _day_order(time: pl.Expr) -> pl.Expr:
    """Return a number that orders the days of a year, and is the same in a leap year."""
    return time.dt.month().cast(pl.Int32) * 32 + time.dt.day()


def _in_zone(wall: pl.Expr, zone: str) -> pl.Expr:
    local = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC")
