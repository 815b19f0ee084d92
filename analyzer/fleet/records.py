"""The jobs that workers receive, the outcomes that they return, and the scan's two tables."""

from datetime import datetime
from importlib.metadata import version
from typing import Any

from msgspec import Struct

from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, TIME, Table

RELEASE = version("whystuck")
VERSION = 1
"""The format version of a scan's folder. Adding a column or a field does not change it."""


class Job(Struct, frozen=True):
    """One case to analyse."""

    case: str
    """The path as the user gave it."""
    absolute_path: bytes
    """A worker may have another working folder. These are bytes, since a path need not be UTF-8."""
    options: dict[str, Any]
    release: str
    """The version of whystuck that sent the job."""


class CaseRow(Struct, frozen=True, kw_only=True):
    """A row of `CASES`."""

    case: str
    status: str
    error: str | None = None
    cluster_id: str | None = None
    openshift_version: str | None = None
    kubernetes_version: str | None = None
    platform: str | None = None
    time: datetime | None = None
    files: int | None = None
    bytes: int | None = None
    problems: int | None = None
    findings: int | None = None
    alarms: int | None = None
    checked: tuple[str, ...] = ()
    crashed: tuple[str, ...] = ()


class FindingRow(Struct, frozen=True, kw_only=True):
    """A row of `FINDINGS`, without the columns that come from its case."""

    id: str
    fingerprint: str
    rule: str
    severity: str
    confidence: str
    alarm: bool
    title: str
    kind: str
    namespace: str | None
    name: str | None
    node: str | None
    start: datetime | None
    end: datetime | None
    ongoing: bool | None
    caused_by: tuple[str, ...]
    fix_status: str
    facts: str
    path: str
    line: int | None


class Outcome(Struct, frozen=True):
    """What came of a job."""

    row: CaseRow
    findings: tuple[FindingRow, ...] = ()
    finished: bool = True
    """False if a retry might succeed, as after a crash. Such a case is not saved."""


def failure(case: str, error: str, *, finished: bool = False) -> Outcome:
    return Outcome(CaseRow(case=case, status="failed", error=error), finished=finished)


_CASE = {"case": (TEXT, "The case's path, as it was given")}
CLUSTER = {
    "openshift_version": (TEXT, "The cluster's OpenShift version"),
    "kubernetes_version": (TEXT, "Its Kubernetes version"),
    "platform": (TEXT, "Its platform, such as `aws`"),
}

CASES = Table(
    "cases",
    "One row per case.",
    {
        **_CASE,
        "status": (TEXT, "`analysed` or `failed`"),
        "error": (TEXT, "Why it failed, or why its rules crashed"),
        "cluster_id": (TEXT, "The cluster's id"),
        **CLUSTER,
        "time": (TIME, "When it was collected, or else its last record"),
        "files": (INTEGER, "Files read"),
        "bytes": (INTEGER, "Their size"),
        "problems": (INTEGER, "Damage found in them"),
        "findings": (INTEGER, "Findings of any severity"),
        "alarms": (INTEGER, "Those that are at least `medium` and at least `probable`"),
        "checked": (TEXTS, "The rules that had data to judge"),
        "crashed": (TEXTS, "The rules that crashed"),
    },
)

FINDINGS = Table(
    "findings",
    "One row per finding.",
    {
        **_CASE,
        **CLUSTER,
        "id": (TEXT, "Unique in its case"),
        "fingerprint": (TEXT, "The same for the same fault in another case"),
        "rule": (TEXT, "The rule that found it"),
        "severity": (TEXT, "`info`, `low`, `medium`, `high` or `critical`"),
        "confidence": (TEXT, "`possible`, `probable` or `confirmed`"),
        "alarm": (FLAG, "Whether it is at least `medium` and at least `probable`"),
        "title": (TEXT, "What happened"),
        "kind": (TEXT, "Its subject's kind"),
        "namespace": (TEXT, "Its subject's namespace"),
        "name": (TEXT, "Its subject's name"),
        "node": (TEXT, "Its subject's node"),
        "start": (TIME, "When it began"),
        "end": (TIME, "When it ended, or was last seen"),
        "seen": (TIME, "`start`, or else `end`, or else the case's `time`"),
        "ongoing": (FLAG, "Whether it had not ended"),
        "caused_by": (TEXTS, "Ids of the findings that explain it"),
        "fix_status": (TEXT, "`missing`, `partial`, `present` or `unknown`"),
        "facts": (TEXT, "Its facts, as a JSON object"),
        "path": (TEXT, "The file of its first piece of evidence"),
        "line": (INTEGER, "The line in that file"),
    },
)
