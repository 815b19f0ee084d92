"""The options of an analysis, checked before any input is read."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from analyzer.engine.config import Configuration, read_configuration
from analyzer.engine.file_format import unknown
from analyzer.engine.fix_status import check_version
from analyzer.engine.registry import LoadedRule, Registry, RulePack
from analyzer.engine.result import Gate
from analyzer.engine.runner import Settings
from analyzer.errors import UsageError
from analyzer.kinds import Kinds
from analyzer.schema.detection import SEVERITIES, Severity
from analyzer.zones import parse_user_time, zone_named

_YEARS = range(1971, 2200)


@dataclass(frozen=True)
class Plan:
    """What one analysis will do."""

    zone: tzinfo
    settings: Settings
    entries: list[LoadedRule]
    gate: Gate
    kinds: Kinds


def make_plan(
    *,
    tz: str | None = None,
    year: int | None = None,
    cluster_version: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    rules: Iterable[str] = (),
    skip: Iterable[str] = (),
    rule_packs: Iterable[RulePack] | RulePack = (),
    config: str | os.PathLike[str] | None = None,
    fail_on: Severity | None = None,
    require: Iterable[str] = (),
) -> Plan:
    """Check the options of `load`, and raise `UsageError` for a wrong one."""
    for name, text in (("tz", tz), ("cluster_version", cluster_version)):
        if not isinstance(text, str | None):  # As a number, 4.10 would be 4.1.
            raise UsageError(f"{name} must be text, not {text!r}")
    zone = zone_named(tz) if tz else UTC
    if year is not None and year not in _YEARS:
        raise UsageError(f"the year must be from {_YEARS[0]} to {_YEARS[-1]}")
    if cluster_version:
        check_version(cluster_version)
    registry = Registry(rule_packs)
    configured = Configuration() if config is None else read_configuration(config, registry)
    settings = Settings(
        cluster_version=cluster_version,
        since=parse_user_time(since, zone),
        until=parse_user_time(until, zone),
        thresholds=configured.thresholds,
        severities=configured.severities,
    )
    if settings.since and settings.until and settings.since > settings.until:
        raise UsageError("the period ends before it begins")
    entries = configured.select(registry, id_list(rules), id_list(skip))
    required = sorted({registry[each].rule.id for each in id_list(require)})
    return Plan(zone, settings, entries, _gate(fail_on, required, entries), registry.kinds())


def id_list(given: Iterable[str]) -> list[str]:
    """Return the rule ids in one text or several, each of which may hold commas."""
    texts = [given] if isinstance(given, str) else given
    return [each.strip() for text in texts for each in text.split(",") if each.strip()]


def _gate(fail_on: Severity | None, required: list[str], entries: list[LoadedRule]) -> Gate:
    if fail_on is not None and fail_on not in SEVERITIES:
        raise UsageError(unknown("severity", str(fail_on), SEVERITIES))
    if idle := sorted({*required} - {entry.rule.id for entry in entries}):
        raise UsageError(f"{idle[0]} is required, but is not among the selected rules")
    return Gate(fail_on, tuple(required))
