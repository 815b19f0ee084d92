"""`load`: run the stages in order, from the inputs to a `Case`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from analyzer.api.case import Case
from analyzer.engine.error_digest import error_digest, error_entries
from analyzer.engine.overview import NEEDS, summarise
from analyzer.engine.plan import id_list, make_plan
from analyzer.engine.registry import RulePack
from analyzer.engine.runner import analyse
from analyzer.errors import NothingRecognisedError, UsageError
from analyzer.gate.baseline import apply_baseline, read_baseline
from analyzer.parsers.pipeline import read_case
from analyzer.render.phrases import nothing_recognised, period_note
from analyzer.schema.detection import Severity
from analyzer.schema.inputs import EVIDENCE_KINDS, FILES
from analyzer.signals.timeline import timeline
from analyzer.sources.folders import printable
from analyzer.sources.inputs import Inputs, Progress
from analyzer.tables import Tables, messages_of

_MOST_ERRORS = 50  # In a result and its reports. `Case.errors` has all.


def load(
    *paths: str | os.PathLike[str],
    tz: str | None = None,
    year: int | None = None,
    cluster_version: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    rules: Iterable[str] = (),
    skip: Iterable[str] = (),
    rule_packs: Iterable[RulePack] = (),
    config: str | os.PathLike[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    fail_on: Severity | None = None,
    require: Iterable[str] = (),
    progress: Progress | None = None,
) -> Case:
    """Read files, folders, archives or `-` (standard input) as one case, and run the rules on it.

    The keywords are the options of `whystuck analyze`. `rule_packs` takes folders and `Rule`
    objects; `progress` is called with the bytes read so far and the bytes in all. `fail_on`,
    `require` and `baseline` decide `Case.verdict`.

    Raises `UsageError` for a missing path or a wrong option, and `NothingRecognisedError` if the
    input holds nothing that can be analysed. Damage is listed in `Case.problems`.
    """
    options: dict[str, Any] = {
        "tz": tz,
        "year": year,
        "cluster_version": cluster_version,
        "since": since,
        "until": until,
        "rules": id_list(rules),
        "skip": id_list(skip),
        "config": config,
        "fail_on": fail_on,
        "require": id_list(require),
    }
    plan = make_plan(**options, rule_packs=rule_packs)
    baseline_entries = {} if baseline is None else read_baseline(baseline)

    inputs = Inputs(paths)
    needs = [*NEEDS, timeline, *(need for entry in plan.entries for need in entry.rule.reads)]
    parsed = read_case(
        inputs, messages_of(needs), kinds=plan.kinds, tz=tz, year=year, progress=progress
    )
    tables = Tables(parsed.frames, parsed.hits)
    if parsed.time_resolver.is_year_unknown and (since or until):
        raise UsageError("the logs give no year, so a period needs --year as well")

    checks, findings = analyse(tables, plan.entries, plan.settings)
    errors = error_digest(tables, findings, plan.entries, plan.settings)
    overview = summarise(tables, inputs.paths, cluster_version)
    result = replace(
        overview,
        context=(*overview.context, *period_note(plan.settings.since, plan.settings.until, checks)),
        options=_as_words({**options, "baseline": baseline}),
        checks=checks,
        findings=findings,
        errors=error_entries(errors.head(_MOST_ERRORS)),
        counts=replace(overview.counts, errors=len(errors)),
        recognised=not tables[FILES].filter(pl.col("kind").str.contains(EVIDENCE_KINDS)).is_empty(),
        gate=plan.gate,
    )
    if baseline is not None:
        result = apply_baseline(result, os.fspath(baseline), baseline_entries)
    case = Case(parsed, tables, result, plan, errors)
    if not result.recognised:
        raise NothingRecognisedError(nothing_recognised(result), case)
    return case


def _as_words(options: dict[str, Any]) -> tuple[str, ...]:
    words = []
    for name, value in options.items():
        if value:
            flag = "--rule" if name == "rules" else "--" + name.replace("_", "-")
            words += [flag, printable(",".join(value) if isinstance(value, list) else str(value))]
    return tuple(words)
