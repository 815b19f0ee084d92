"""Put error lines and Warning events in one frame, and judge whether each still goes on."""

from datetime import datetime

import polars as pl

from analyzer.parsers.logs.error_causes import error_causes, error_message
from analyzer.parsers.text_columns import key_of
from analyzer.schema.error_digest import ERROR_COUNTS
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import TIME
from analyzer.signals.collection_time import collection_end
from analyzer.signals.errors.benign import benign_reason
from analyzer.signals.hosts import hosts
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables, latest

# An error has stopped once it has been absent for two of its usual gaps, within these seconds.
_SILENCE = 120, 600
# Logs are collected one after another. A lasting error may end a tenth of its duration earlier.
_COLLECTION_LAG = 120, 1800
_LAST_MOMENT_SECONDS = 10

_SERIES = key_of("stream", "cause", "level")
_OF_EVENTS_ONLY = {"kind": pl.String, "name": pl.String, "age_seconds": pl.Float64}


def occurrences(tables: Tables) -> pl.DataFrame:
    """Return the rows of `ERROR_COUNTS`, and a like row for each Warning event.

    The rows of one error in one stream all quote its last line. They also gain `source`, `benign`,
    `ongoing`, `stream_lines`, `series` (equal for one stream, cause and level) and, for an event,
    the `kind` and `name` of its object.
    """
    parts = [part for part in (_from_logs(tables), _from_events(tables)) if part is not None]
    if not parts:
        return ERROR_COUNTS.frame()
    rows = pl.concat([*parts, pl.DataFrame(schema=_OF_EVENTS_ONLY)], how="diagonal")
    rows = rows.with_columns(hosts(tables).column(pl.col("node")), series=_SERIES)
    return _with_ongoing(_with_stream_ends(rows, tables), _end_of_input(tables))


def _from_logs(tables: Tables) -> pl.DataFrame | None:
    rows = tables[ERROR_COUNTS]
    if rows.is_empty():
        return None
    level = pl.col("level")
    # A full journal repeats the lines of a unit's own journal.
    same = key_of("node", "pod", "component", "cause", "time", "last_time", "count")
    is_repeat = pl.col("time").is_not_null() & pl.col("node").is_not_null()
    is_repeat &= pl.col("path") != pl.col("path").min().over(same)
    # Where warnings have a header, a line with none is a part of the record before it.
    is_fragment = (level == "mention") & (level == "warning").any().over("stream")
    # Only the row that was read last has a message. In a newest-first log it comes first.
    quote = (
        pl.col("line", "text", "message", "benign").filter(pl.col("message").is_not_null()).last()
    )
    named = pl.coalesce("component", "container", "pod")
    file_name = pl.when(named.is_null()).then("path").str.extract(r"[^/]*$", 0)
    return (
        rows.lazy()
        .with_columns(
            benign=benign_reason(pl.col("message")),
            in_file=key_of("path", "node", "component", _SERIES),
        )
        .with_columns(quote.over("in_file"))
        .filter(~is_repeat, ~is_fragment)
        .with_columns(
            level.replace("mention", "warning"),
            source=pl.coalesce(named, file_name),
        )
        .collect(engine="in-memory")
    )


def _from_events(tables: Tables) -> pl.DataFrame | None:
    events = tables.where(EVENTS, type="Warning")
    if events.is_empty():
        return None
    said = error_message(pl.col("message")).str.strip_prefix("(combined from similar events): ")
    count = pl.col("count").fill_null(1)
    lasted = pl.coalesce(
        seconds_between("first_time", "time"), pl.col("first_age_seconds") - pl.col("age_seconds")
    )
    rows = events.select(
        *("path", "line", "text", "kind", "namespace", "name", "age_seconds"),
        message=pl.concat_str("reason", said, separator=": ", ignore_nulls=True),
        level=pl.lit("event"),
        count=count,
        minutes=pl.min_horizontal(count, lasted.fill_null(0).clip(0) // 60 + 1).cast(pl.Int64),
        time=pl.coalesce("first_time", "time"),
        last_time="time",
        stream=pl.concat_str("kind", "namespace", "name", separator="/", ignore_nulls=True),
        source=pl.concat_str("kind", "name", separator=" ", ignore_nulls=True).replace("", None),
        node=pl.coalesce(pl.when(kind="Node").then("name"), "host").replace("", None),
    )
    return rows.with_columns(
        cause=error_causes(rows["message"]), benign=benign_reason(pl.col("message"))
    )


def _end_of_input(tables: Tables) -> datetime | None:
    shown = latest(pl.concat([tables[ACTIVITY]["last_time"], tables[EVENTS]["time"]]))
    return min(filter(None, (shown, collection_end(tables))), default=None)


def _with_stream_ends(rows: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    streams = tables[ACTIVITY].group_by("stream")
    ends = streams.agg(stream_end=pl.max("last_time"), stream_lines=pl.sum("count"))
    return rows.join(ends, on="stream", how="left", maintain_order="left")


def _with_ongoing(rows: pl.DataFrame, end: datetime | None) -> pl.DataFrame:
    """Add `ongoing`. It is null if there are no times, or the error's log ends before the input."""
    input_end, duration = pl.lit(end, TIME), pl.col("duration")
    is_event, is_fatal = pl.col("level") == "event", pl.col("level") == "fatal"
    usual_gap = duration / (pl.col("active_minutes") - 1).clip(1)
    silence = (2 * usual_gap).clip(*_SILENCE)
    age = pl.coalesce(seconds_between("latest", input_end), "least_age")
    is_old = age > silence + (duration / 10).clip(*_COLLECTION_LAG)
    # A short burst has stopped once it has been absent for longer than it lasted.
    least = pl.when(is_old & ~is_fatal).then(0).otherwise(_LAST_MOMENT_SECONDS)
    log_silence = pl.min_horizontal(silence, pl.max_horizontal(duration, least))
    has_stopped = (
        pl.when(is_event)
        .then(is_old)
        .otherwise(seconds_between("latest", "stream_end") > log_silence)
    )
    repeats = (pl.col("total") > 1) | is_fatal
    return (
        rows.lazy()
        .with_columns(
            latest=pl.max("last_time").over("series"),
            least_age=pl.min("age_seconds").over("series"),
            total=pl.sum("count").over("series"),
            active_minutes=pl.sum("minutes").over("series"),
            duration=seconds_between(pl.min("time"), pl.max("last_time")).over("series"),
        )
        .with_columns(duration.fill_null(pl.col("active_minutes") * 60))
        .with_columns(ongoing=pl.when(has_stopped).then(False).when(~is_old & repeats).then(True))
        .select(*rows.columns, "ongoing")
        .collect(engine="in-memory")
    )
