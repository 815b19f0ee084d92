"""Run one rule, and say how far its silence can be trusted."""

import traceback
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

import orjson
import polars as pl

from analyzer.credentials import head, mask_frame
from analyzer.engine.advice import with_blanks
from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import Check
from analyzer.rulekit.detection import CONFIDENCES, SEVERITIES, Detection, Evidence, Subject
from analyzer.rulekit.rule import Limits
from analyzer.schema.inputs import PROBLEMS
from analyzer.schema.logs import CONTEXT_CHARACTERS
from analyzer.tables import Tables, earliest, latest


def run_rule(entry: LoadedRule, tables: Tables, overrides: Limits) -> tuple[Check, list[Detection]]:
    rule, sheet = entry.rule, entry.sheet
    limits = {name: each.value for name, each in sheet.thresholds.items()} | dict(overrides)
    try:
        seen = [rows for rows in rule.looks_at(tables) if not rows.is_empty()]
        detections = [_validated(each) for each in rule.detect(tables, limits)]
        start, end = _period(seen)
        partial = _is_damaged(seen, tables)
    except (Exception, SystemExit, pl.exceptions.PanicException) as error:
        return Check(rule.id, "error", reason=_describe(error)), []
    if not seen and not detections:
        collect = sheet.collect and with_blanks(sheet.collect)
        return Check(rule.id, "not_checked", reason=sheet.lacks, collect=collect), []
    reason = "a file that it needed, or may have needed, is damaged" if partial else None
    return Check(
        rule.id, "found" if detections else "clear", partial, start, end, reason
    ), detections


def combined(checks: Sequence[Check]) -> Check:
    """One rule's checks of several clusters, as one."""
    worst = min(
        checks, key=lambda each: ("error", "found", "clear", "not_checked").index(each.status)
    )
    return replace(
        worst,
        partial=any(each.partial for each in checks),
        left_out=sum(each.left_out for each in checks),
        start=min((each.start for each in checks if each.start), default=None),
        end=max((each.end for each in checks if each.end), default=None),
    )


def _validated(detection: Detection) -> Detection:
    """Catch a rule's mistakes here, where they cost only that rule."""
    if not isinstance(detection, Detection) or not isinstance(detection.subject, Subject):
        raise TypeError("a rule must return Detections, each with a Subject")
    if detection.severity not in SEVERITIES or detection.confidence not in CONFIDENCES:
        raise ValueError(
            f"unknown severity or confidence: {detection.severity}, {detection.confidence}"
        )
    if not detection.evidence or not all(isinstance(x, Evidence) for x in detection.evidence):
        raise ValueError("a detection must cite its evidence")
    if any(time and time.tzinfo is None for time in (detection.start, detection.end)):
        raise ValueError("a detection's times must have a zone")
    facts = orjson.dumps(dict(detection.facts), option=orjson.OPT_UTC_Z)
    return replace(detection, facts=orjson.loads(facts), evidence=_masked(detection.evidence))


def _masked(evidence: Sequence[Evidence]) -> Sequence[Evidence]:
    """The tables are masked already, except for the lines around a record."""
    if not (lines := [line for item in evidence for line in item.context]):
        return evidence
    cut = pl.DataFrame({"text": lines}).select(head(pl.col("text"), CONTEXT_CHARACTERS))
    clean = iter(mask_frame(cut)["text"])
    return [replace(item, context=tuple(islice(clean, len(item.context)))) for item in evidence]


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
    damaged = problems["path"].implode()
    return problems["blind"].any() or any(rows["path"].is_in(damaged).any() for rows in seen)


def _describe(error: BaseException) -> str:
    if type(error) is ImportError and str(error).startswith("could not be loaded"):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    where = next((each for each in reversed(frames) if "polars" not in each.filename), frames[-1])
    summary = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {summary} ({Path(where.filename).name}:{where.lineno})"
