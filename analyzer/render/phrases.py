"""Sentences about a result that every format shares."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from analyzer.engine.result import Advice, Finding, JudgedFix, Result
from analyzer.engine.sheet import Fix
from analyzer.wording import counted, size, span

_FIX_VERDICTS = {
    "missing": "This cluster lacks the fix.",
    "partial": "This cluster has only some of the fixes.",
    "present": "This version has every fix: suspect a regression or another cause.",
    "unknown": "Whether this cluster has it is unknown.",
}


def cluster_sentence(result: Result) -> str:
    cluster = result.cluster
    if cluster.openshift_version:
        words = f"OpenShift {cluster.openshift_version}"
    elif cluster.kubernetes_version:
        words = f"Kubernetes {cluster.kubernetes_version}"
    else:
        words = "Version unknown (set with --cluster-version)"
    if cluster.platform and cluster.platform != "none":
        words += f" on {cluster.platform}"
    if result.counts.nodes:
        words += f", {counted(result.counts.nodes, 'node')}"
    collected = cluster.collected_at
    return f"{words}." + (f" Collected {collected:%Y-%m-%d %H:%M} UTC." if collected else "")


def reading_sentence(result: Result) -> str:
    counts = result.counts
    held = {
        "log line": counts.log_lines,
        "event": counts.events,
        "goroutine": counts.goroutines,
        "machine": counts.machines,
    }
    words = f"Read {counted(counts.files, 'file')} ({size(counts.bytes)})"
    if contents := [counted(number, noun) for noun, number in held.items() if number]:
        words += ": " + ", ".join(contents)
    if result.unrecognised:
        words += f"; {len(result.unrecognised):,} not recognised"
    return f"{words}."


def period(start: datetime, end: datetime | None) -> str:
    if end is None or end == start:
        return f"{start:%Y-%m-%d %H:%M:%S} UTC"
    until = f"{end:%H:%M:%S}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M:%S}"
    return f"{start:%Y-%m-%d %H:%M:%S} to {until} UTC"


def when(finding: Finding) -> str | None:
    start, end = finding.start, finding.end
    if start is None:
        return None
    words = period(start, end)
    if end and end > start:
        words += f" ({span((end - start).total_seconds())})"
    return f"{words}, not seen to end" if finding.ongoing else words


def ruled_out(finding: Finding) -> str:
    return " ".join(f"{each[:1].upper()}{each[1:].rstrip('.')}." for each in finding.ruled_out)


def fix_name(fix: Fix | JudgedFix) -> str:
    """`Bugzilla 2082667`, or `kubernetes#70002` for a pull request."""
    name = re.sub(r"^bugzilla-", "Bugzilla ", fix.id).replace("-pr-", "#")
    return name if fix.verified else f"{name} (unverified)"


def fix_releases(fix: Fix | JudgedFix, product: str | None = None) -> str:
    """Where it is fixed; only in `product`, if that has a release."""
    releases = [each for each in fix.fixed_in if each.product == product] or fix.fixed_in
    words, previous = [], None
    for each in releases:
        notes = ", ".join(
            filter(None, (each.erratum, None if each.verified else "build unverified"))
        )
        label = each.version if each.product == previous else f"{each.product} {each.version}"
        words.append(f"{label} ({notes})" if notes else label)
        previous = each.product
    return ", ".join(words) or "no fixed release is named"


def fix_verdict(advice: Advice) -> str:
    return _FIX_VERDICTS[advice.fix_status]


def symptoms(root: Finding, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The findings that `root` explains, directly or not, in the result's order."""
    explained = {root.id}
    while more := {each.id for each in findings if explained & {*each.caused_by}} - explained:
        explained |= more
    return (each for each in findings if each.id in explained and each is not root)


def incidents(result: Result) -> list[tuple[Finding, list[Finding]]]:
    """Each root with its symptoms. A symptom of two roots stands under the first."""
    placed: set[str] = set()
    grouped = []
    for root in (each for each in result.findings if not each.caused_by):
        own = [each for each in symptoms(root, result.findings) if each.id not in placed]
        placed.update(each.id for each in own)
        grouped.append((root, own))
    return grouped
