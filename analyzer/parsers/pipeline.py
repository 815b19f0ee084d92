"""Read every source of a case once, then resolve times and copies across all of them."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from analyzer.credentials import head, holds_any, mask_frame
from analyzer.kinds import BUILT_IN, Kinds
from analyzer.parsers.dispatch import Dispatcher
from analyzer.parsers.exports import Unwrapper
from analyzer.parsers.log_nodes import LogNodes
from analyzer.parsers.logged_events import LOGGED_EVENT, events_from_logs
from analyzer.parsers.logs.activity import periods
from analyzer.parsers.logs.dedup import without_overlap
from analyzer.parsers.logs.records import Records
from analyzer.parsers.logs.scan import BATCHES_IN_FLIGHT, all_lines
from analyzer.parsers.manifests import merge_copies
from analyzer.parsers.own_reports import without_screens
from analyzer.parsers.table_builder import TableBuilder
from analyzer.parsers.timestamps import TimeResolver
from analyzer.schema.error_digest import ERROR_COUNTS
from analyzer.schema.inputs import ASSUMPTIONS, EVIDENCE_KINDS, FILES, PROBLEMS
from analyzer.schema.logs import ACTIVITY, LOGS, STREAM, TEXT_CHARACTERS, Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import Table
from analyzer.sources.inputs import Inputs, Progress


@dataclass(frozen=True)
class ParsedInput:
    """The tables and log records of a case, and the means to read its logs again."""

    inputs: Inputs
    frames: dict[Table, pl.DataFrame]
    hits: dict[Message, pl.DataFrame]
    time_resolver: TimeResolver

    def log_lines(self) -> Iterator[pl.DataFrame]:
        """Read the input again, and yield every log line in batches."""
        logs = self.frames[FILES].filter(pl.col("log_lines") > 0, pl.col("copy_of").is_null())
        # A file that mixes logs with objects may hold a Secret, so only its stamped lines count.
        mixed = logs.filter(pl.col("kind").str.contains("objects|paste|secret"))["path"].implode()
        unused = TableBuilder()  # The first reading has recorded the problems.
        paths, exports, nodes = set(logs["path"]), Unwrapper(unused), LogNodes(self.frames)
        sources = (
            without_screens(each, unused)
            for each in self.inputs.sources(unused)
            if each.path in paths
        )
        for numbered_anew in all_lines(map(exports.unwrap, sources)):
            lines = exports.restore_lines(numbered_anew)
            kept = lines.filter(pl.col("wrapped") | pl.col("headed") | ~pl.col("path").is_in(mixed))
            yield mask_frame(nodes.fill(LOGS.conform(self.time_resolver.resolve(kept))))


def read_case(
    inputs: Inputs,
    messages: Sequence[Message],
    *,
    kinds: Kinds = BUILT_IN,
    tz: str | None = None,
    year: int | None = None,
    progress: Progress | None = None,
) -> ParsedInput:
    """Parse the inputs into tables, and collect the log records that match `messages`."""
    messages = list(dict.fromkeys([LOGGED_EVENT, *messages]))
    frames, records, parts = _read_once(inputs, messages, kinds, progress)
    time_resolver = TimeResolver(frames, tz, year)
    frames = {table: time_resolver.resolve(rows) for table, rows in _without_copies(frames).items()}
    nodes = LogNodes(frames)
    frames |= _log_summaries(frames, nodes)
    if holds_any(frames.values()):
        frames = {table: mask_frame(rows) for table, rows in frames.items()}
    # The records come after the masking, so that the two do not need their memory at once.
    hits = records.by_message(_completed(parts, frames, time_resolver, nodes, messages))
    _append(frames, EVENTS, events_from_logs(hits[LOGGED_EVENT]))
    _append(frames, ASSUMPTIONS, time_resolver.assumptions())
    frames = merge_copies(frames)
    for table in (PROBLEMS, ASSUMPTIONS):
        rows = frames.setdefault(table, table.frame())
        if len(rows) > 1:
            frames[table] = rows.unique().sort(pl.all())
    return ParsedInput(inputs, frames, hits, time_resolver)


def _read_once(
    inputs: Inputs, messages: Sequence[Message], kinds: Kinds, progress: Progress | None
) -> tuple[dict[Table, pl.DataFrame], Records, Iterator[pl.DataFrame]]:
    """Return the tables, the store of log records, and those records in parts."""
    builder = TableBuilder()
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
        dispatcher = Dispatcher(messages, builder, kinds, pool)
        for source in inputs.sources(builder, progress):
            dispatcher.read(source)
        dispatcher.finish()
    builder.add_frame(ACTIVITY, dispatcher.logs.activity())
    builder.add_frame(ERROR_COUNTS, dispatcher.logs.error_counts())
    for track in dispatcher.logs.errors.incomplete:
        message = "too many distinct errors; the rarest errors were left out"
        builder.assume(dispatcher.logs.tracks.all[track].path, message)
    restore = dispatcher.exports.restore_lines
    frames = {table: restore(rows) for table, rows in builder.frames().items()}
    builder.kinds.clear()  # `restore` keeps the builder alive.
    records = dispatcher.logs.records
    return frames, records, map(restore, records.parts(dispatcher.logs.tracks.table()))


def _log_summaries(frames: dict[Table, pl.DataFrame], nodes: LogNodes) -> dict[Table, pl.DataFrame]:
    """Return the tables of activity and of errors, in order and with their nodes."""
    activity, errors = frames[ACTIVITY], frames[ERROR_COUNTS]
    if len(activity):
        activity = periods(nodes.fill(activity), ("path", *STREAM, "clock"))
        activity = activity.sort("time", "path", "line")
    if len(errors):
        errors = nodes.fill(errors.filter(_is_evidence(frames[FILES])).sort("path", "line"))
    return {ACTIVITY: activity, ERROR_COUNTS: errors}


def _completed(
    parts: Iterable[pl.DataFrame],
    frames: dict[Table, pl.DataFrame],
    time_resolver: TimeResolver,
    nodes: LogNodes,
    messages: Sequence[Message],
) -> Iterator[pl.DataFrame]:
    """Yield the records with their times and nodes, masked, and each only once."""
    for part in parts:
        records = _of_known_files(part, frames[FILES], messages)
        records = nodes.fill(time_resolver.resolve(records))
        _append(frames, PROBLEMS, _simplifications(records, messages))
        yield _masked(without_overlap(records))


def _without_copies(frames: dict[Table, pl.DataFrame]) -> dict[Table, pl.DataFrame]:
    """Drop the rows that come from a copy of another log."""
    files = frames[FILES]
    if files["copy_of"].null_count() == len(files):
        return frames
    original = ~pl.col("path").is_in(files.drop_nulls("copy_of")["path"].implode())
    return {
        table: rows.filter(original)
        if "path" in rows.columns and table not in (FILES, PROBLEMS)
        else rows
        for table, rows in frames.items()
    }


def _of_known_files(
    records: pl.DataFrame, files: pl.DataFrame, messages: Sequence[Message]
) -> pl.DataFrame:
    """Drop the records of copies and of unrecognised files: a phrase in a web page is no record."""
    originals = files.filter(pl.col("copy_of").is_null())
    anywhere = [number for number, message in enumerate(messages) if message.in_any_file]
    path = pl.col("path")
    return records.filter(
        _is_evidence(originals)
        | (pl.col("message").is_in(anywhere) & path.is_in(originals["path"].implode()))
    )


def _is_evidence(files: pl.DataFrame) -> pl.Expr:
    recognised = files.filter(pl.col("kind").str.contains(EVIDENCE_KINDS))
    return pl.col("path").is_in(recognised["path"].implode())


def _simplifications(records: pl.DataFrame, messages: Sequence[Message]) -> pl.DataFrame:
    """Return a problem for each file and message whose records lost their details."""
    cause = "too many distinct records of {}; they were counted, but their details were not kept"
    if not records["simplified"].any():
        return PROBLEMS.frame()
    causes = {number: cause.format(each.name) for number, each in enumerate(messages)}
    affected = records.filter("simplified")["path", "message"].unique()
    return affected.with_columns(pl.col("message").replace_strict(causes), blind=False)


def _masked(records: pl.DataFrame) -> pl.DataFrame:
    """Mask credentials in each record. Its context is masked later, only if it is cited."""
    text = head(pl.col("text"), TEXT_CHARACTERS)
    return records.with_columns(mask_frame(records.select(text, pl.selectors.starts_with("field"))))


def _append(frames: dict[Table, pl.DataFrame], table: Table, rows: pl.DataFrame) -> None:
    held = frames.setdefault(table, table.frame())
    if len(rows):
        frames[table] = pl.concat([held, table.conform(rows)])
