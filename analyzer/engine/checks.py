"""Run one rule, and say how far its result can be trusted."""

import traceback
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from analyzer.engine.collect_calls import why_not_collected
from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import Check
from analyzer.engine.validation import checked
from analyzer.rulekit.rule import Limits, Missing
from analyzer.schema.detection import Detection
from analyzer.schema.goroutines import SHORTENED_DUMP
from analyzer.schema.inputs import CUT_LINES_KIND, FILES, PROBLEMS
from analyzer.tables import Tables, earliest, latest, signal

_DAMAGED = "a file that it needed, or may have needed, is damaged"
_CUT_LINES = "the log's long lines were cut"
_WORST_FIRST = ("error", "found", "clear", "not_checked")


def run_rule(entry: LoadedRule, tables: Tables, overrides: Limits) -> tuple[Check, list[Detection]]:
    """Return a rule's check and its detections. A rule that raises gives an `error`."""
    rule, sheet = entry.rule, entry.sheet
    limits = {name: each.value for name, each in sheet.thresholds.items()} | dict(overrides)
    try:
        looked_at = list(rule.looks_at(tables))
        seen = [rows for rows in looked_at if not isinstance(rows, Missing) and len(rows)]
        detections = [checked(each, sheet) for each in rule.detect(tables, limits)]
        start, end = _period(seen)
        is_damaged = _is_damaged(seen, tables)
    except (Exception, SystemExit, pl.exceptions.PanicException) as error:
        return Check(rule.id, "error", reason=_describe(error)), []
    missing = next((each for each in looked_at if isinstance(each, Missing)), None)
    failed_call = why_not_collected(entry, tables, has_data=bool(seen or detections))
    if not seen and not detections:
        missing = missing or Missing(sheet.lacks)
        collect = (sheet.collect or sheet.openshift_collect) if missing.collect else None
        why = ": ".join(filter(None, (missing.reason, failed_call)))
        return Check(rule.id, "not_checked", reason=why, collect=collect), []
    if not detections and _has_only_cut_lines(seen, tables):
        return Check(rule.id, "not_checked", reason=_CUT_LINES), []
    reason = _DAMAGED if is_damaged else failed_call or (missing.reason if missing else None)
    if not seen and all(each.confidence == "possible" for each in detections):
        reason = reason or sheet.lacks  # A lead from an excerpt does not replace the missing data.
    if detections:
        return Check(rule.id, "found", bool(reason), start, end, reason), detections
    return Check(rule.id, "clear", bool(reason), start, end, reason or sheet.judges), []


def combined(checks: Sequence[Check]) -> Check:
    """Combine one rule's checks of several clusters."""
    return replace(
        min(checks, key=lambda each: _WORST_FIRST.index(each.status)),
        partial=any(each.partial for each in checks),
        left_out=sum(each.left_out for each in checks),
        start=min((each.start for each in checks if each.start), default=None),
        end=max((each.end for each in checks if each.end), default=None),
    )


def _period(seen: Iterable[pl.DataFrame]) -> tuple[datetime | None, datetime | None]:
    columns = [
        rows[name] for rows in seen for name in ("time", "last_time") if name in rows.columns
    ]
    return (
        min(filter(None, map(earliest, columns)), default=None),
        max(filter(None, map(latest, columns)), default=None),
    )


def _is_damaged(seen: Iterable[pl.DataFrame], tables: Tables) -> bool:
    problems = tables[PROBLEMS]
    if problems.is_empty():
        return False
    for_dumps = problems["path"].implode()
    for_others = problems["path"].filter(problems["message"] != SHORTENED_DUMP).implode()
    return problems["blind"].any() or any(
        rows["path"].is_in(for_dumps if "dump" in rows.columns else for_others).any()
        for rows in seen
    )


def _has_only_cut_lines(seen: Iterable[pl.DataFrame], tables: Tables) -> bool:
    """Return True if all rows come from logs that a pager cut, which may have hidden the fault."""
    cut = _cut_logs(tables)
    return len(cut) > 0 and all(rows["path"].is_in(cut.implode()).all() for rows in seen)


@signal()
def _cut_logs(tables: Tables) -> pl.Series:
    return tables.where(FILES, pl.col("kind").str.contains(CUT_LINES_KIND))["path"]


def _describe(error: BaseException) -> str:
    if type(error) is ImportError and str(error).startswith("could not be loaded"):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    where = next((each for each in reversed(frames) if "polars" not in each.filename), frames[-1])
    summary = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {summary} ({Path(where.filename).name}:{where.lineno})"
