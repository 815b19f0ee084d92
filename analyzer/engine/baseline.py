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
from analyzer.engine.detection import SEVERITIES, Severity
from analyzer.engine.result import Finding, Problem, Result, has_judged
from analyzer.engine.sheet import Record
from analyzer.engine.versioned import read_versioned
from analyzer.errors import UsageError

VERSION = 1
_NO_REASON = "Already there when the baseline was written."


class Excuse(Record, frozen=True, kw_only=True):
    fingerprint: Annotated[str, Meta(pattern=r"^v1:[0-9a-f]{16}$")]
    rule: str = ""
    title: str = ""
    """Like `rule`, for the reader; the fingerprint alone is matched."""
    severity: Severity = "critical"
    """The worst that is accepted, so that a blip in the baseline cannot hide an outage."""
    reason: Annotated[str, Meta(pattern=r"\S")]
    expires: date | None = None
    """The last day, in UTC, on which it holds."""


class Baseline(Record, frozen=True, kw_only=True):
    version: int = VERSION
    entries: tuple[Excuse, ...]


def read_baseline(path: str | os.PathLike[str]) -> dict[str, Excuse]:
    """The entries by fingerprint."""
    excuses: dict[str, Excuse] = {}
    for excuse in read_versioned(path, Baseline, "JSON", VERSION).entries:
        if excuses.setdefault(excuse.fingerprint, excuse) != excuse:
            raise UsageError(f"{os.fspath(path)}: {excuse.fingerprint} has two different entries")
    return excuses


def apply_baseline(result: Result, path: str, excuses: dict[str, Excuse]) -> Result:
    """Mark the findings that are excused, and say where an entry no longer holds."""
    today = datetime.now(UTC).date()  # The one use of the reader's clock in an analysis.
    matched = [each for each in result.findings if each.fingerprint in excuses]
    lapses = {each.id: _lapse(excuses[each.fingerprint], each, today) for each in matched}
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
    excuses = (read_baseline(inherit) if inherit else {}) | existing_entries(path)
    for stale in list(_disproved(excuses.values(), result)):
        del excuses[stale.fingerprint]
    for finding in result.findings:
        if finding.confidence != "possible":
            excuses[finding.fingerprint] = _accept(finding, excuses.get(finding.fingerprint))
    entries = sorted(excuses.values(), key=lambda each: (each.rule, each.fingerprint))
    document = msgspec.json.encode(Baseline(entries=tuple(entries)))
    write_atomically(path, msgspec.json.format(document) + b"\n")


def existing_entries(path: str | os.PathLike[str]) -> dict[str, Excuse]:
    """Of a file about to be rewritten. Raises if it is something else, which must not be lost."""
    target = Path(path)
    return read_baseline(path) if target.is_file() and target.stat().st_size else {}


def _lapse(excuse: Excuse, finding: Finding, today: date) -> str | None:
    if excuse.expires and excuse.expires < today:
        return f"its baseline entry expired on {excuse.expires}"
    if SEVERITIES.index(finding.severity) > SEVERITIES.index(excuse.severity):
        return f"its baseline entry accepts it only up to {excuse.severity}"
    return None


def _accept(finding: Finding, earlier: Excuse | None) -> Excuse:
    if earlier:
        worst = max(earlier.severity, finding.severity, key=SEVERITIES.index)
        return msgspec.structs.replace(earlier, severity=worst)
    return Excuse(
        fingerprint=finding.fingerprint,
        rule=finding.rule,
        title=finding.title,
        severity=finding.severity,
        reason=_NO_REASON,
    )


def _disproved(excuses: Iterable[Excuse], result: Result) -> Iterable[Excuse]:
    """Faults come and go in CI, so an entry that somebody has written in is never dropped."""
    seen = {each.fingerprint for each in result.findings}
    checked = {
        each.rule
        for each in result.checks
        if has_judged(each) and not (each.partial or each.left_out)
    }
    for excuse in excuses:
        is_untouched = excuse.reason == _NO_REASON and excuse.expires is None
        if is_untouched and excuse.rule in checked and excuse.fingerprint not in seen:
            yield excuse
