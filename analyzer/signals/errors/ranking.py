"""Merge the occurrences of errors by cause, mark the leads, and put the most important first."""

import polars as pl

from analyzer.parsers.text_columns import key_of
from analyzer.schema.error_digest import ERROR_LEVELS, ERRORS

_LEAD_COUNT = 30
_LEAD_MINUTES = 10
# An error that fills this share of its log is a lead after fewer minutes.
_FLOOD_SHARE, _FLOOD_MINUTES = 0.2, 2
# A few lines with this share of errors were cut out of a log to show them.
_EXCERPT_LINES, _EXCERPT_SHARE = 200, 0.5
_LEVEL_WEIGHTS = {"fatal": 2.0, "error": 1.0, "warning": 0.5, "event": 0.5}
_STOPPED_WEIGHT, _UNKNOWN_WEIGHT = 0.25, 0.5
_IS_SERIOUS = pl.col("level").is_in(["fatal", "error"])


def ranked_errors(occurrences: pl.DataFrame, log_lines: int) -> pl.DataFrame:
    """Return `ERRORS` for `occurrences` that have a `covered_by` column.

    Args:
        log_lines: The number of log lines in the input.
    """
    errors = occurrences.select(pl.col("count").filter(_IS_SERIOUS).sum()).item()
    is_excerpt = log_lines <= _EXCERPT_LINES and errors >= _EXCERPT_SHARE * log_lines
    merged = _by_cause(_best_quote_first(occurrences.lazy(), is_excerpt=is_excerpt))
    ranked = merged.sort(
        ~pl.col("lead"),
        pl.col("benign").is_not_null(),
        pl.col("covered_by").is_not_null(),
        -_score(),
        *("path", "line", "message"),
    )
    return ERRORS.conform(ranked.collect(engine="in-memory"))


def _best_quote_first(rows: pl.LazyFrame, *, is_excerpt: bool) -> pl.LazyFrame:
    """Add each occurrence's totals, and sort the one that best stands for its cause first."""
    count = pl.col("count")
    is_latest = pl.col("last_time").eq_missing(pl.max("last_time").over("in_stream"))
    severity = pl.col("level").replace_strict(ERROR_LEVELS, range(len(ERROR_LEVELS)))
    return (
        rows.with_columns(in_stream=key_of("stream", "cause"))
        .with_columns(
            lead=_is_lead(is_excerpt=is_excerpt),
            present=(pl.col("ongoing") & is_latest).fill_null(False),
            minutes=pl.sum("minutes").over("in_stream"),
            total=count.sum().over("in_stream"),
            in_source=count.sum().over(key_of("source", "cause")),
            on_host=count.sum().over(key_of("node", "cause")),
        )
        .sort(
            *("lead", -severity, "present", "total", "last_time"),
            *("path", "line"),
            descending=True,
            nulls_last=True,
        )
    )


def _by_cause(rows: pl.LazyFrame) -> pl.LazyFrame:
    count, covered_by = pl.col("count"), pl.col("covered_by")
    # What still goes on is covered only if a finding covers its present, whatever came before.
    deciding = pl.when(pl.col("present") | ~pl.col("present").any()).then(count)
    is_covered = 2 * deciding.filter(covered_by.is_not_null()).sum() >= deciding.sum()
    return rows.group_by("cause", "benign").agg(
        pl.col("level", "message", "path", "line", "text").first(),
        count.sum(),
        pl.max("last_time", "minutes", "lead"),
        first_time=pl.min("time"),
        ongoing=pl.col("ongoing").any(ignore_nulls=False),
        covered_by=pl.when(is_covered).then(covered_by.drop_nulls().first()),
        sources=_commonest_first("source", "in_source"),
        hosts=_commonest_first("node", "on_host"),
    )


def _is_lead(*, is_excerpt: bool) -> pl.Expr:
    level, ongoing = pl.col("level"), pl.col("ongoing")
    count, minutes = pl.sum("count").over("series"), pl.sum("minutes").over("series")
    is_flood = (minutes >= _FLOOD_MINUTES) & (count >= _FLOOD_SHARE * pl.col("stream_lines"))
    is_lasting = (count >= _LEAD_COUNT) & ((minutes >= _LEAD_MINUTES) | is_flood)
    is_lead = (ongoing & ((level == "fatal") | is_lasting)) | (ongoing.fill_null(True) & is_excerpt)
    return (is_lead & _IS_SERIOUS & pl.col("benign").is_null()).fill_null(False)


def _score() -> pl.Expr:
    ongoing = pl.col("ongoing")
    presence = pl.when(ongoing).then(1.0).when(~ongoing).then(_STOPPED_WEIGHT)
    return (
        pl.col("count").log1p()
        * pl.col("minutes").log1p()
        * presence.otherwise(_UNKNOWN_WEIGHT)
        * pl.col("level").replace_strict(_LEVEL_WEIGHTS)
    )


def _commonest_first(name: str, count: str) -> pl.Expr:
    ordered = pl.col(name).sort_by(-pl.col(count), name)
    return ordered.drop_nulls().unique(maintain_order=True)
