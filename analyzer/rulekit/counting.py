"""The simplest kind of rule: so many records of a message within so many seconds."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit.rule import Limits, Rule
from analyzer.rulekit.sheet import Sheet, Step, Threshold
from analyzer.schema.detection import Detection, Severity, Subject, cite
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.signals.bursts import bursts
from analyzer.tables import Tables
from analyzer.wording import counted, span


def counting_rule(
    rule_id: str,
    message: Message | str,
    *,
    at_least: int,
    within_seconds: float,
    title: str,
    now: str,
    severity: Severity = "medium",
) -> Rule:
    """A rule that fires on each log with `at_least` records of `message` in one window."""
    wanted = Message(rule_id, (message,)) if isinstance(message, str) else message

    def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
        window = limits.get("within_seconds", within_seconds)
        dense = _dense_runs(tables[wanted], window, limits.get("at_least", at_least))
        for run in dense.iter_rows(named=True):
            note = f"{counted(run['count'], 'record')} in {span(run['seconds'])}"
            yield Detection(
                title=title,
                severity=severity,
                confidence="probable",
                subject=Subject("Log", run["component"], run["namespace"], run["node"]),
                evidence=[cite(run, "First", note), cite(run["final"], "Last", "the last of them")],
                start=run["time"],
                end=run["last_time"],
                facts={"count": run["count"], "peak": run["peak"]},
            )

    thresholds = {
        "at_least": Threshold(value=at_least, unit="records", reason="set by the rule's author"),
        "within_seconds": Threshold(
            value=within_seconds, unit="seconds", reason="set by the rule's author"
        ),
    }
    sheet = Sheet(summary=title, lacks="no log", thresholds=thresholds, now=(Step(text=now),))
    return Rule(rule_id, detect, lambda tables: [tables[ACTIVITY]], (wanted,), sheet)


def _dense_runs(hits: pl.DataFrame, window_seconds: float, at_least: float) -> pl.DataFrame:
    """The runs, per log, in which some window is full; `peak` is the fullest."""
    window = f"{max(1, round(window_seconds * 1000))}ms"
    # Only part of a folded row that is longer than the window can lie in it.
    length = (pl.col("last_time") - pl.col("time")).dt.total_milliseconds() / 1000
    share = pl.col("count") * (window_seconds / length).clip(upper_bound=1).fill_nan(1)
    in_window = share.rolling_sum_by("time", window, closed="both").over("stream")
    windows = hits.drop_nulls("time").with_columns(most=in_window)
    runs = bursts(windows, gap_seconds=window_seconds, by=["stream"])
    return runs.filter(pl.col("most") >= at_least).with_columns(peak=pl.col("most").cast(pl.Int64))
