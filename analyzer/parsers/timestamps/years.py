"""Find the year of each log whose times have none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl

from analyzer.kinds import MACHINES, NODES, PODS
from analyzer.schema.hosts import BOOTSTRAP_STEPS
from analyzer.schema.inputs import FILES
from analyzer.schema.objects import CONDITIONS, EVENTS, VERSIONS
from analyzer.schema.table import STAND_IN_YEAR, Table

# A date with no year falls in the 365 days that begin this long before the evidence. A bundle's
# logs are older than the bundle, but a paste that comes with it may be newer.
_DAYS_BEFORE_STATEMENT = {"log-ends": 363, "log-begins": 2, "log-holds": 182}  # The best first.
_DAYS_BEFORE_CASE = 335
_FULL_DATES = [
    (EVENTS, "time"),
    (CONDITIONS, "time"),
    (VERSIONS, "started"),
    (MACHINES, "created"),
    (NODES, "created"),
    (PODS, "created"),
    (BOOTSTRAP_STEPS, "time"),
]
_PLAUSIBLE_YEARS = range(2001, 2200)  # An unset Go time is year 1, and an unset clock is 1970.
_NO_YEAR = f"{STAND_IN_YEAR} stands in; year unknown (set with --year)"


class Year(NamedTuple):
    """The 365 days in which a log's dates fall."""

    begins: datetime
    basis: str | None
    """What was assumed; None if the file itself says."""


class Years:
    """The year of each file: from its own dates, or else from those of the case."""

    def __init__(
        self,
        frames: Mapping[Table, pl.DataFrame],
        clocks: pl.DataFrame,
        dated: pl.DataFrame,
        given: int | None,
    ) -> None:
        """`dated` has the `path`, `time` and `clock` of every row that has a time."""
        complete = dated.filter(pl.col("clock").ne_missing("year"))
        own_dates = complete.group_by("path").agg(pl.max("time"))
        self._stated: defaultdict[str, dict[str, datetime]] = defaultdict(dict)
        for path, time in own_dates.iter_rows():
            self._stated[path]["log-holds"] = time
        for path, kind, time in clocks["path", "kind", "time"].iter_rows():
            self._stated[path][kind] = time
        found = None if given else _from_evidence(_evidence(frames, clocks, own_dates["time"]))
        self._of_case = found or _calendar_year(given, dated.filter(clock="year")["time"])
        self.is_unknown = not (given or found)

    def of(self, path: str) -> Year:
        """Return the year of a file."""
        stated = self._stated.get(path, {})
        for kind, days in _DAYS_BEFORE_STATEMENT.items():
            if kind in stated and stated[kind].year in _PLAUSIBLE_YEARS:
                return Year(stated[kind] - timedelta(days=days), None)
        return self._of_case


def _evidence(
    frames: Mapping[Table, pl.DataFrame], clocks: pl.DataFrame, own_dates: pl.Series
) -> Iterator[tuple[str, pl.Series]]:
    """Yield the kinds of full dates in the case, the best first."""
    yield "the time of collection", clocks.filter(kind="collected")["time"]
    of_objects = [frames[table][column] for table, column in _FULL_DATES if table in frames]
    yield "other dates", pl.concat([own_dates, clocks["time"], *of_objects])
    yield "a file's name", frames[FILES]["taken_at"]


def _from_evidence(evidence: Iterator[tuple[str, pl.Series]]) -> Year | None:
    for basis, times in evidence:
        latest = times.filter(times.dt.year().is_in(_PLAUSIBLE_YEARS)).max()
        if isinstance(latest, datetime):
            begins = latest - timedelta(days=_DAYS_BEFORE_CASE)
            return Year(begins, f"year taken from {basis} ({latest.year})")
    return None


def _calendar_year(given: int | None, yearless: pl.Series) -> Year:
    """Return the given year or the stand-in. Logs that run over New Year end in it."""
    year = given or STAND_IN_YEAR
    months = set(yearless.dt.month().unique())
    is_over_new_year = months & {11, 12} and months & {1, 2} and not months & {6, 7}
    begins = (year - 1, 7, 1) if is_over_new_year else (year, 1, 1)
    basis = f"year {year} taken from --year" if given else _NO_YEAR
    return Year(datetime(*begins, tzinfo=UTC), basis)
