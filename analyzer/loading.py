"""`load`: the one place that wires the stages together."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from analyzer.case import Case
from analyzer.engine.analysis import Settings, analyse
from analyzer.engine.catalogue import Catalogue, RulePack
from analyzer.engine.overview import NEEDS, summarise
from analyzer.engine.versions import check_version
from analyzer.errors import NothingRecognisedError, UsageError
from analyzer.parsers.reading import read_case
from analyzer.render.text import nothing_recognised
from analyzer.schema.inputs import EVIDENCE_KINDS, FILES
from analyzer.signals.timeline import timeline
from analyzer.sources.inputs import Inputs, Progress
from analyzer.tables import Tables, messages_of
from analyzer.zones import moment, zone_named

_YEARS = range(1971, 2200)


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
    progress: Progress | None = None,
) -> Case:
    """Read files, folders, archives or `-` (standard input) as one case, and run the rules on it.

    The keywords are the options of `whystuck analyze`. `rule_packs` takes folders and `Rule`
    objects; `progress` is called with the bytes read so far and the bytes in all.

    Raises `UsageError` for a missing path or a wrong option, and `NothingRecognisedError` if the
    input holds nothing that can be analysed. Damage is listed in `Case.problems`.
    """
    zone = zone_named(tz) if tz else UTC
    if year is not None and year not in _YEARS:
        raise UsageError(f"the year must be from {_YEARS[0]} to {_YEARS[-1]}")
    if cluster_version:
        check_version(cluster_version)
    settings = Settings(
        cluster_version=cluster_version, since=moment(since, zone), until=moment(until, zone)
    )
    if settings.since and settings.until and settings.since > settings.until:
        raise UsageError("the period ends before it begins")
    rules, skip = _ids(rules), _ids(skip)
    entries = Catalogue(_several(rule_packs)).select(rules, skip)

    inputs = Inputs(paths)
    needs = [*NEEDS, timeline, *(need for entry in entries for need in entry.rule.reads)]
    reading = read_case(inputs, messages_of(needs), tz=tz, year=year, progress=progress)
    tables = Tables(reading.frames, reading.hits)
    if reading.calendar.is_year_unknown and (since or until):
        raise UsageError("the logs give no year, so a period needs --year as well")

    checks, findings = analyse(tables, entries, settings)
    given = {
        "tz": tz,
        "year": year,
        "cluster-version": cluster_version,
        "since": since,
        "until": until,
    }
    given |= {"rule": ",".join(rules), "skip": ",".join(skip)}
    options = tuple(
        word for name, value in given.items() if value for word in (f"--{name}", str(value))
    )
    result = summarise(tables, inputs.paths, cluster_version)
    case = Case(
        reading, tables, replace(result, options=options, checks=checks, findings=findings), zone
    )
    if tables[FILES].filter(pl.col("kind").str.contains(EVIDENCE_KINDS)).is_empty():
        raise NothingRecognisedError(nothing_recognised(result), case)
    return case


def _ids(given: Iterable[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [each.strip() for text in texts for each in text.split(",") if each.strip()]


def _several(packs: Iterable[RulePack] | RulePack) -> Iterable[RulePack]:
    return packs if isinstance(packs, Iterable) and not isinstance(packs, str) else [packs]
