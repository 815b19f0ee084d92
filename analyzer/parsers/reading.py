"""Read a whole case: every source once, then what can only be decided when all have been seen."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from analyzer.credentials import mask_frame
from analyzer.parsers.harvest import Harvest
from analyzer.parsers.logged_events import LOGGED_EVENT, events_from_logs
from analyzer.parsers.logs.activity import stretches
from analyzer.parsers.logs.all_lines import all_lines
from analyzer.parsers.logs.copies import without_overlap
from analyzer.parsers.logs.scan import BATCHES_IN_FLIGHT
from analyzer.parsers.objects import merge_copies
from analyzer.parsers.reader import Reader
from analyzer.parsers.settling import Calendar
from analyzer.schema.inputs import ASSUMPTIONS, EVIDENCE_KINDS, FILES, PROBLEMS
from analyzer.schema.logs import ACTIVITY, LOGS, STREAM, Message
from analyzer.schema.objects import EVENTS, NODES, PODS
from analyzer.schema.table import Table
from analyzer.sources.inputs import Inputs, Progress


@dataclass(frozen=True)
class Reading:
    inputs: Inputs
    frames: dict[Table, pl.DataFrame]
    hits: dict[Message, pl.DataFrame]
    calendar: Calendar

    def log_lines(self) -> Iterator[pl.DataFrame]:
        logs = self.frames[FILES].filter(pl.col("log_lines") > 0, pl.col("copy_of").is_null())
        # A file that mixes logs with objects may hold a Secret, so only its stamped lines count.
        mixed = logs.filter(pl.col("kind").str.contains("objects|paste|secret"))["path"].implode()
        for lines in all_lines(self.inputs.sources(Harvest()), set(logs["path"])):
            kept = lines.filter(pl.col("wrapped") | pl.col("headed") | ~pl.col("path").is_in(mixed))
            yield mask_frame(_with_nodes(LOGS.conform(self.calendar.settle(kept)), self.frames))


def read_case(
    inputs: Inputs,
    messages: Sequence[Message],
    *,
    tz: str | None = None,
    year: int | None = None,
    progress: Progress | None = None,
) -> Reading:
    frames, hits = _read_once(inputs, [LOGGED_EVENT, *messages], progress)
    calendar = Calendar(frames, tz, year)
    frames = {table: calendar.settle(rows) for table, rows in frames.items()}
    frames[ACTIVITY] = stretches(_with_nodes(frames[ACTIVITY], frames), ("path", *STREAM, "clock"))
    frames[ACTIVITY] = frames[ACTIVITY].sort("time", "path", "line")
    hits = {message: _finished(rows, calendar, frames) for message, rows in hits.items()}
    _append(frames, EVENTS, events_from_logs(hits[LOGGED_EVENT]))
    _append(frames, ASSUMPTIONS, calendar.assumptions())
    frames = {table: mask_frame(rows) for table, rows in merge_copies(frames).items()}
    for table in (FILES, PROBLEMS, ASSUMPTIONS):
        frames[table] = frames.get(table, table.frame()).unique().sort(pl.all())
    return Reading(inputs, frames, hits, calendar)


def _read_once(
    inputs: Inputs, messages: Sequence[Message], progress: Progress | None
) -> tuple[dict[Table, pl.DataFrame], dict[Message, pl.DataFrame]]:
    harvest = Harvest()
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
        reader = Reader(list(dict.fromkeys(messages)), harvest, pool)
        for source in inputs.sources(harvest, progress):
            reader.read(source)
        reader.finish()
    hits = {message: reader.logs.hits(message) for message in messages}
    for message in reader.logs.messages_without_fields():
        cause = (
            f"too many distinct records of {message.name}; they were counted without their details"
        )
        for path in hits[message]["path"].unique():
            harvest.problem(path, None, cause)
    harvest.add_frame(ACTIVITY, reader.logs.activity())
    frames = harvest.frames()

    files = frames.setdefault(FILES, FILES.frame())
    copies = files.drop_nulls("copy_of")["path"].implode()
    # Command output such as `sysctl -a` has no known kind, yet may hold a line that a rule needs.
    is_evidence = pl.col("kind").str.contains(EVIDENCE_KINDS) | pl.col("path").str.contains(
        "sysctl"
    )
    evidence = files.filter(is_evidence, pl.col("copy_of").is_null())["path"].implode()
    for table, rows in frames.items():
        if table not in (FILES, PROBLEMS) and "path" in rows.columns:
            frames[table] = rows.filter(~pl.col("path").is_in(copies))
    # A phrase in a file of no known kind, such as a web page, is not a log record.
    return frames, {
        message: rows.filter(pl.col("path").is_in(evidence)) if len(rows) else rows
        for message, rows in hits.items()
    }


def _finished(
    rows: pl.DataFrame, calendar: Calendar, frames: dict[Table, pl.DataFrame]
) -> pl.DataFrame:
    if rows.is_empty():
        return rows
    rows = without_overlap(_with_nodes(calendar.settle(rows), frames))
    return mask_frame(rows).sort("time", "path", "line", nulls_last=True)


def _with_nodes(rows: pl.DataFrame, frames: dict[Table, pl.DataFrame]) -> pl.DataFrame:
    """Name the node of a log from its pod's object, or from a folder named after a known node."""
    if not rows["node"].null_count():
        return rows
    node = pl.col("node")
    if PODS in frames:
        pods = frames[PODS].drop_nulls(["namespace", "name", "node"]).sort("path", "line")
        nodes = {
            f"{namespace}/{name}": host
            for namespace, name, host in pods["namespace", "name", "node"].rows()
        }
        of_pod = pl.format("{}/{}", "namespace", "pod").replace_strict(
            nodes, default=None, return_dtype=pl.String
        )
        node = pl.coalesce(node, of_pod) if nodes else node
    if NODES in frames:
        folder = pl.col("path").str.extract(r"([^/]+)/[^/]+$")
        node = pl.coalesce(
            node, pl.when(folder.is_in(frames[NODES]["name"].implode())).then(folder)
        )
    return rows.with_columns(node.alias("node"))


def _append(frames: dict[Table, pl.DataFrame], table: Table, rows: pl.DataFrame) -> None:
    frames[table] = pl.concat([frames.get(table, table.frame()), table.conform(rows)])
