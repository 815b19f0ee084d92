"""Read, apply and write a baseline: the findings that a team has accepted, and why."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from analyzer.atomic import write_atomically
from analyzer.engine.file_format import read_versioned
from analyzer.engine.result import Finding, FoldedFinding, Problem, Result, has_judged
from analyzer.errors import UsageError
from analyzer.rulekit.sheet import StrictStruct
from analyzer.schema.detection import SEVERITIES, Severity

VERSION = 1
# It repeats the severity, so that a severity that someone has changed can be recognised.
_DEFAULT_REASON = "Already there, as {}, when the baseline was written."


class BaselineEntry(StrictStruct, frozen=True, kw_only=True):
    """One accepted fault."""

    fingerprint: Annotated[str, Meta(pattern=r"^v1:[0-9a-f]{16}$")]
    rule: str = ""
    title: str = ""
    """Like `rule`, for the reader; the fingerprint alone is matched."""
    severity: Severity = "critical"
    """The worst that is accepted, so that an accepted short fault cannot hide an outage."""
    reason: Annotated[str, Meta(pattern=r"\S")]
    expires: date | None = None
    """The last day, in UTC, on which it holds."""


class Baseline(StrictStruct, frozen=True, kw_only=True):
    """The content of the file."""

    version: int = VERSION
    entries: tuple[BaselineEntry, ...]


def read_baseline(path: str | os.PathLike[str]) -> dict[str, BaselineEntry]:
    """Return the entries by fingerprint."""
    entries: dict[str, BaselineEntry] = {}
    for entry in read_versioned(path, Baseline, "JSON", VERSION).entries:
        if entries.setdefault(entry.fingerprint, entry) != entry:
            raise UsageError(f"{os.fspath(path)}: {entry.fingerprint} has two different entries")
    return entries


def apply_baseline(result: Result, path: str, entries: Mapping[str, BaselineEntry]) -> Result:
    """Mark the findings that are accepted, and say where an entry no longer holds."""
    today = datetime.now(UTC).date()  # The one use of the reader's clock in an analysis.
    lapses: dict[str, str] = {}

    def is_accepted(finding_id: str, fault: Finding | FoldedFinding) -> bool:
        if entry := entries.get(fault.fingerprint):
            if not (lapse := _lapse(entry, fault.severity, today)):
                return True
            lapses.setdefault(finding_id, lapse)
        return False

    def marked(finding: Finding) -> Finding:
        whole = is_accepted(finding.id, finding)
        folded = [replace(x, baselined=whole or is_accepted(finding.id, x)) for x in finding.folded]
        credible = [each.baselined for each in folded if each.confidence != "possible"]
        in_parts = bool(credible) and all(credible)
        return replace(finding, baselined=whole or in_parts, folded=tuple(folded))

    findings = tuple(map(marked, result.findings))
    notices = [
        Problem(path, None, f"{each} is not accepted: {why}") for each, why in lapses.items()
    ]
    return replace(
        result,
        findings=findings,
        problems=(*notices, *result.problems),
        gate=replace(result.gate, baseline=path, lapses=tuple(lapses.items())),
    )


def write_baseline(
    path: str | os.PathLike[str], result: Result, *, inherit: str | None = None
) -> None:
    """Accept every finding that could fail a gate, on top of what `path` and `inherit` hold."""
    if not result.recognised:
        raise UsageError(f"{os.fspath(path)}: not written, since nothing was analysed")
    entries = (read_baseline(inherit) if inherit else {}) | _existing_entries(path)
    for stale in _no_longer_found(entries.values(), result):
        del entries[stale.fingerprint]
    for finding in result.findings:
        for fault in finding.faults:
            if fault.confidence != "possible":
                earlier = entries.get(fault.fingerprint)
                entries[fault.fingerprint] = _accept(finding.rule, fault, earlier)
    ordered = sorted(entries.values(), key=lambda each: (each.rule, each.fingerprint))
    document = msgspec.json.encode(Baseline(entries=tuple(ordered)))
    write_atomically(path, msgspec.json.format(document) + b"\n")


def _existing_entries(path: str | os.PathLike[str]) -> dict[str, BaselineEntry]:
    """Read a file that is about to be rewritten. Raise if it is not a baseline."""
    target = Path(path)
    return read_baseline(path) if target.is_file() and target.stat().st_size else {}


def _lapse(entry: BaselineEntry, severity: Severity, today: date) -> str | None:
    """Return why an entry no longer accepts a fault of this severity, if it does not."""
    if entry.expires and entry.expires < today:
        return f"its baseline entry expired on {entry.expires}"
    if SEVERITIES.index(severity) > SEVERITIES.index(entry.severity):
        return f"its baseline entry accepts it only up to {entry.severity}"
    return None


def _accept(
    rule: str, fault: Finding | FoldedFinding, earlier: BaselineEntry | None
) -> BaselineEntry:
    """Return the entry for a fault: one that someone has edited, or else one at its worst."""
    if earlier and not _is_unedited(earlier):
        return earlier
    severity = max(fault.severity, (earlier or fault).severity, key=SEVERITIES.index)
    return BaselineEntry(
        fingerprint=fault.fingerprint,
        rule=rule,
        title=(earlier or fault).title,
        severity=severity,
        reason=_DEFAULT_REASON.format(severity),
    )


def _is_unedited(entry: BaselineEntry) -> bool:
    """Return True if nobody has changed the entry's reason, severity or expiry."""
    return entry.reason == _DEFAULT_REASON.format(entry.severity) and entry.expires is None


def _no_longer_found(entries: Iterable[BaselineEntry], result: Result) -> list[BaselineEntry]:
    """Return the entries to drop. Faults come and go in CI, so an edited entry always stays."""
    seen = {fault.fingerprint for each in result.findings for fault in each.faults}
    checked = {
        each.rule
        for each in result.checks
        if has_judged(each) and not (each.partial or each.left_out)
    }
    return [
        each
        for each in entries
        if _is_unedited(each) and each.rule in checked and each.fingerprint not in seen
    ]
