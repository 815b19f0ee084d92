"""A baseline: the findings that a team has accepted, why, and until when."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from analyzer.atomic import write_atomically
from analyzer.engine.file_format import read_versioned
from analyzer.engine.result import Finding, Problem, Result, has_judged
from analyzer.errors import UsageError
from analyzer.rulekit.detection import SEVERITIES, Severity
from analyzer.rulekit.sheet import StrictStruct

VERSION = 1
_NO_REASON = "Already there when the baseline was written."


class BaselineEntry(StrictStruct, frozen=True, kw_only=True):
    fingerprint: Annotated[str, Meta(pattern=r"^v1:[0-9a-f]{16}$")]
    rule: str = ""
    title: str = ""
    """Like `rule`, for the reader; the fingerprint alone is matched."""
    severity: Severity = "critical"
    """The worst that is accepted, so that a blip in the baseline cannot hide an outage."""
    reason: Annotated[str, Meta(pattern=r"\S")]
    expires: date | None = None
    """The last day, in UTC, on which it holds."""


class Baseline(StrictStruct, frozen=True, kw_only=True):
    version: int = VERSION
    entries: tuple[BaselineEntry, ...]


def read_baseline(path: str | os.PathLike[str]) -> dict[str, BaselineEntry]:
    """The entries by fingerprint."""
    entries: dict[str, BaselineEntry] = {}
    for entry in read_versioned(path, Baseline, "JSON", VERSION).entries:
        if entries.setdefault(entry.fingerprint, entry) != entry:
            raise UsageError(f"{os.fspath(path)}: {entry.fingerprint} has two different entries")
    return entries


def apply_baseline(result: Result, path: str, entries: dict[str, BaselineEntry]) -> Result:
    """Mark the findings that are excused, and say where an entry no longer holds."""
    today = datetime.now(UTC).date()  # The one use of the reader's clock in an analysis.
    matched = [each for each in result.findings if each.fingerprint in entries]
    lapses = {each.id: _lapse(entries[each.fingerprint], each, today) for each in matched}
    excused = {finding_id for finding_id, why in lapses.items() if why is None}
    lapsed = tuple((finding_id, why) for finding_id, why in lapses.items() if why)
    notices = [Problem(path, None, f"{each} is not excused: {why}") for each, why in lapsed]
    return replace(
        result,
        findings=tuple(replace(each, baselined=each.id in excused) for each in result.findings),
        problems=(*notices, *result.problems),
        gate=replace(result.gate, baseline=path, lapses=lapsed),
    )


def write_baseline(
    path: str | os.PathLike[str], result: Result, *, inherit: str | None = None
) -> None:
    """Accept every finding that could fail a gate, on top of what `path` and `inherit` hold."""
    if not result.recognised:
        raise UsageError(f"{os.fspath(path)}: not written, since nothing was analysed")
    entries = (read_baseline(inherit) if inherit else {}) | existing_entries(path)
    for stale in list(_disproved(entries.values(), result)):
        del entries[stale.fingerprint]
    for finding in result.findings:
        if finding.confidence != "possible":
            entries[finding.fingerprint] = _accept(finding, entries.get(finding.fingerprint))
    ordered = sorted(entries.values(), key=lambda each: (each.rule, each.fingerprint))
    document = msgspec.json.encode(Baseline(entries=tuple(ordered)))
    write_atomically(path, msgspec.json.format(document) + b"\n")


def existing_entries(path: str | os.PathLike[str]) -> dict[str, BaselineEntry]:
    """Of a file about to be rewritten. Raises if it is something else, which must not be lost."""
    target = Path(path)
    return read_baseline(path) if target.is_file() and target.stat().st_size else {}


def _lapse(entry: BaselineEntry, finding: Finding, today: date) -> str | None:
    if entry.expires and entry.expires < today:
        return f"its baseline entry expired on {entry.expires}"
    if SEVERITIES.index(finding.severity) > SEVERITIES.index(entry.severity):
        return f"its baseline entry accepts it only up to {entry.severity}"
    return None


def _accept(finding: Finding, earlier: BaselineEntry | None) -> BaselineEntry:
    if earlier:
        worst = max(earlier.severity, finding.severity, key=SEVERITIES.index)
        return msgspec.structs.replace(earlier, severity=worst)
    return BaselineEntry(
        fingerprint=finding.fingerprint,
        rule=finding.rule,
        title=finding.title,
        severity=finding.severity,
        reason=_NO_REASON,
    )


def _disproved(entries: Iterable[BaselineEntry], result: Result) -> Iterable[BaselineEntry]:
    """Faults come and go in CI, so an entry that somebody has written in is never dropped."""
    seen = {each.fingerprint for each in result.findings}
    checked = {
        each.rule
        for each in result.checks
        if has_judged(each) and not (each.partial or each.left_out)
    }
    for entry in entries:
        is_untouched = entry.reason == _NO_REASON and entry.expires is None
        if is_untouched and entry.rule in checked and entry.fingerprint not in seen:
            yield entry
