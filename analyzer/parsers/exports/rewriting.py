"""Write an export's records as plain log text, oldest first, a block for each writer."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from analyzer.parsers.exports import syntax
from analyzer.parsers.logs.programs import program_in_name
from analyzer.sources.bundle_paths import node_of_static_pod, origin_of, program, stream_name
from analyzer.sources.source import Origin, Source

_WRITER = ("host_of_writer", "namespace", "pod", "container", "file")
_MOST_WRITERS = 5000
_TEXT, _TIME, _TAG = pl.col("text"), pl.col("time"), pl.col("tag")


def with_writers(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `writer`, a number for each pod, host or file that the wrappers name."""
    in_pod = pl.col("pod").is_not_null()
    tag = _TAG.str.replace_all(r"[^A-Za-z0-9_./-]", "").str.replace(r"^-?$", "unknown")
    rows = rows.with_columns(
        tag=pl.when(~in_pod).then(tag),
        host=pl.col("host").str.extract(r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", 0),
    )
    # A journal's line names its own host and program, so a journal needs only one writer.
    rows = rows.with_columns(
        host_of_writer=pl.when(_TAG.is_null()).then("host"),
        file=pl.when(_TAG.is_null() & ~in_pod).then("file"),
    )
    if rows.select(_WRITER).n_unique() > _MOST_WRITERS:  # These are ids rather than names.
        rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in _WRITER[1:])
    return rows.with_row_index("writer").with_columns(pl.col("writer").min().over(_WRITER))


def oldest_first(rows: pl.DataFrame) -> pl.DataFrame:
    """Group the rows by writer, and reverse the entries of each that is listed newest first."""
    time = pl.coalesce(_TIME, "own")
    step = (time - time.forward_fill().shift()).dt.total_microseconds()
    is_reversed = ((step < 0).sum() > 3 * (step > 0).sum()).over("writer")
    # A line with no wrapper and no time belongs to the line above it, and a title stays on top.
    starts = pl.col("prefix").is_not_null() | pl.col("has_time") | pl.col("stamp").is_not_null()
    entry = (starts & pl.col("entry").is_first_distinct()).cum_sum().cast(pl.Int64)
    place = pl.when(is_reversed & (entry > 0)).then(len(rows) + 1 - entry).otherwise(entry)
    return rows.sort("writer", place, maintain_order=True)


def plain_text(rows: pl.DataFrame, source: Source) -> Iterator[tuple[Origin | None, pl.DataFrame]]:
    """Yield each writer's origin, and the `line` and `text` of its log."""
    lines = _with_stamps(rows).with_columns(text=_plain_line())
    for part in lines["writer", "line", "text", "quote", *_WRITER].partition_by("writer"):
        yield _origin(source, *part[_WRITER].row(0)), part


def _with_stamps(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace `stamp` with the row's time, written as the log parser reads it."""
    # A journal that shows only uptime, or that a CI job printed, is dated by the nearest record.
    dated = pl.when("has_time").then(pl.row_index()).forward_fill().backward_fill()
    by_records = _TIME.is_null() & _TAG.is_not_null()
    rows = rows.with_columns(
        time=pl.when(by_records).then(pl.col("own").gather(dated)).otherwise(_TIME),
        clock=pl.when(by_records).then(pl.col("own_clock").gather(dated)).otherwise("clock"),
    )
    lacks_year = pl.col("clock").eq_missing("year")
    zone = pl.when(pl.col("clock").is_null()).then(pl.lit("Z")).otherwise(pl.lit(""))
    return rows.with_columns(
        stamp=pl.coalesce(
            pl.when(lacks_year).then(_TIME).dt.to_string("%b %d %H:%M:%S%.6f"),
            _TIME.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f") + zone,
        )
    )


def _plain_line() -> pl.Expr:
    """Return a row as `journalctl` or `kubectl logs --timestamps` would print it."""
    stamp, has_time = pl.col("stamp"), pl.col("has_time")
    pid = pl.coalesce(pl.col("pid").str.extract("^[0-9]+$", 0), "own_pid", pl.lit("0"))
    process = pl.when(_TAG == "kernel").then(_TAG).otherwise(pl.format("{}[{}]", _TAG, pid))
    host = pl.col("host").fill_null("localhost")
    is_output = _TEXT.str.contains(f"^{syntax.COMMAND_OUTPUT}") & _TAG.is_null()
    # A terminal session in a CI job must lose its stamps, or its tables would not be read.
    in_session = is_output.any().over("writer") & pl.col("pod").is_null() & ~has_time
    return (
        pl.when(_TAG.is_not_null())
        .then(pl.coalesce(pl.format("{} {} {}: {}", stamp, host, process, _TEXT), "whole"))
        # A command's stamp dates its output. The brackets keep it from counting as a log's line.
        .when(in_session & _TEXT.str.contains(f"^{syntax.PROMPT}") & pl.col("clock").is_null())
        .then(pl.coalesce(pl.format("[{}] {}", stamp, _TEXT), _TEXT))
        .when(in_session | (has_time & pl.col("clock").eq_missing("year")))
        .then(_TEXT)
        .otherwise(pl.concat_str(stamp, _TEXT, separator=" ", ignore_nulls=True))
    )


def _origin(
    source: Source,
    host: str | None,
    namespace: str | None,
    pod: str | None,
    container: str | None,
    file: str | None,
) -> Origin | None:
    """Return a writer's origin, or None if the wrappers say no more than the file's path."""
    if source.origin.pod or not (host or pod or container or file):
        return None
    component = program(container)
    if file and not pod:
        # Shippers name a stream after the file that they read, with dots for its slashes.
        by_path = origin_of(re.sub(r"^.*\.containers\.", "containers/", file))
        namespace, pod = namespace or by_path.namespace, by_path.pod
        container, host = container or by_path.container, host or by_path.node
        component = component or by_path.component or program_in_name(file)
    writer = (namespace, pod, container) if pod else (host, container or file)
    return replace(
        source.origin,
        node=host or node_of_static_pod(namespace or "kube-system", pod) or source.origin.node,
        namespace=namespace,
        pod=pod,
        container=container,
        component=component or source.origin.component,
        log=source.origin.log or f"{stream_name(source.path)}:{'/'.join(filter(None, writer))}",
    )
