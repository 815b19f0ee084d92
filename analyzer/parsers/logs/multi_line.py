"""Join the lines of a multi-line record around each line that matched."""

import polars as pl

from analyzer.parsers.logs.batches import MARGIN_LINES
from analyzer.parsers.logs.lines import parse_lines

_BODY = pl.col("body")
# The lines of a `key=<` value or a dumped struct are indented; a trace's steps start `Trace[id]:`.
_CONTINUES = ~pl.col("headed") & _BODY.str.contains(r"^(?:[ \t]|Trace\[)")
_OPENS = pl.col("headed") & (
    _BODY.str.ends_with("=<")
    | _BODY.str.ends_with("{")
    | _BODY.str.contains("] Trace[", literal=True)
)
_FROM_HEADER = ("time", "clock", "pid", "owned")
_PARTS = ("time", "clock", "pid", "body", "headed")


def with_records(hits: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """Add `record`, the whole text, and `record_line`, where it starts, to parsed `hits`.

    A continuation takes its time from the header, and belongs to the piece that owns the header.
    """
    alone = hits.with_columns(record="body", record_line="line")
    row = pl.col("row").cast(pl.Int64)
    start = pl.when(_OPENS).then(row).otherwise(row - MARGIN_LINES)
    window = pl.int_ranges(start.clip(0), (row + MARGIN_LINES + 1).clip(0, len(lines)))
    nearby = hits.filter(_CONTINUES | _OPENS).select(window).to_series()
    if nearby.is_empty():
        return alone
    records = _records(parse_lines(lines[nearby.explode().unique().sort()], _PARTS))
    replaced = (*_FROM_HEADER, "record", "record_line")
    in_record = pl.col("record_whole").is_not_null()
    return (
        alone.join(records, on="row", how="left", suffix="_whole", maintain_order="left")
        .with_columns(
            pl.when(in_record).then(f"{name}_whole").otherwise(name).alias(name)
            for name in replaced
        )
        .select(alone.columns)
    )


def _records(nearby: pl.DataFrame) -> pl.DataFrame:
    adjacent = (pl.col("row").diff() == 1) & (pl.col("piece").diff() == 0)
    return (
        nearby.group_by(record_number=(~(_CONTINUES & adjacent.fill_null(False))).cum_sum())
        .agg(
            pl.col("row").head(MARGIN_LINES),
            pl.col(*_FROM_HEADER).first(),
            opens=_OPENS.first(),
            record=_BODY.head(MARGIN_LINES).str.join("\n"),
            record_line=pl.col("line").first(),
        )
        .filter("opens")
        .explode("row")
    )
