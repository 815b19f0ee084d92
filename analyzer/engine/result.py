"""The result of an analysis. A renderer sees nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from analyzer.rulekit.sheet import Release
from analyzer.schema.detection import (
    Confidence,
    Evidence,
    FixStatus,
    ObjectState,
    Severity,
    Subject,
    is_credible_at,
)
from analyzer.schema.picture import Picture


@dataclass(frozen=True)
class Action:
    """A step of advice, with its placeholders filled in."""

    text: str
    command: str | None
    risk: str | None


@dataclass(frozen=True)
class JudgedFix:
    """A fix, and whether the version that ran has it."""

    id: str
    url: str
    summary: str
    status: FixStatus
    verified: bool
    fixed_in: tuple[Release, ...]


@dataclass(frozen=True)
class Advice:
    """What to do about a finding, how to confirm it, and what fixes it."""

    now: tuple[Action, ...]
    confirm: tuple[Action, ...]
    fix_status: FixStatus | Literal["partial"]
    fixes: tuple[JudgedFix, ...]


@dataclass(frozen=True, kw_only=True)
class FoldedFinding:
    """A finding that is shown only as a part of `N more ...`. Gates and baselines still see it."""

    fingerprint: str
    severity: Severity
    confidence: Confidence
    title: str
    subject: Subject
    facts: Mapping[str, Any]
    baselined: bool = False


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A detection with its id, causes and advice. docs/commands.md describes the fields."""

    id: str
    fingerprint: str
    rule: str
    severity: Severity
    confidence: Confidence
    title: str
    why: str | None
    ruled_out: tuple[str, ...]
    subject: Subject
    start: datetime | None
    end: datetime | None
    ongoing: bool | None
    facts: Mapping[str, Any]
    citations: tuple[Evidence, ...]
    chain: tuple[ObjectState, ...] = ()
    changes_before: tuple[Evidence, ...] = ()
    """What changed just before it began, which need not be its cause."""
    caused_by: tuple[str, ...]
    because: str | None
    """How the first of `caused_by` leads to this."""
    may_explain: tuple[str, ...] = ()
    """For a `possible` finding, the ids of those that it would explain if it were true."""
    advice: Advice
    picture: Picture | None
    folded: tuple[FoldedFinding, ...] = ()
    baselined: bool = False

    @property
    def faults(self) -> "tuple[Finding | FoldedFinding, ...]":
        """The findings that this one sums up, or else only itself."""
        return self.folded or (self,)

    @property
    def is_alarm(self) -> bool:
        return is_credible_at("medium", self.severity, self.confidence)


@dataclass(frozen=True, kw_only=True)
class ErrorEntry:
    """The errors with one cause: a row of the `errors` table."""

    level: str
    message: str
    count: int
    first_time: datetime | None
    last_time: datetime | None
    ongoing: bool | None
    lead: bool
    covered_by: str | None
    benign: str | None
    sources: tuple[str, ...]
    hosts: tuple[str, ...]
    path: str
    line: int | None
    text: str | None


@dataclass(frozen=True)
class Check:
    """Whether a rule could judge the input, and the period that it saw."""

    rule: str
    status: Literal["found", "clear", "not_checked", "error"]
    partial: bool = False
    start: datetime | None = None
    end: datetime | None = None
    reason: str | None = None
    collect: str | None = None
    left_out: int = 0
    """Its findings that lie outside the period that was asked for."""
    could_explain: tuple[str, ...] = ()
    """If it lacked data, the ids of the findings whose cause it might have found."""


def has_judged(check: Check) -> bool:
    """Return True if the rule ran and had data."""
    return check.status in ("clear", "found")


def crashes(checks: Iterable[Check]) -> list[str]:
    """Return a sentence for each rule that failed."""
    return [f"rule {each.rule} failed: {each.reason}" for each in checks if each.status == "error"]


@dataclass(frozen=True, slots=True)
class Problem:
    """A part of the input that could not be read."""

    path: str
    line: int | None
    message: str


@dataclass(frozen=True, slots=True)
class Assumption:
    """Something that a file does not state, such as its year, and what was used instead."""

    path: str
    message: str


@dataclass(frozen=True)
class Cluster:
    """What the input says about the cluster. None means unknown."""

    id: str | None
    openshift_version: str | None
    kubernetes_version: str | None
    platform: str | None
    collected_at: datetime | None
    infrastructure: str | None = None


@dataclass(frozen=True)
class Counts:
    """How much was read. Objects count once, however many files repeat them."""

    files: int
    bytes: int
    log_lines: int
    goroutines: int
    events: int
    nodes: int
    machines: int
    errors: int = 0
    """Distinct causes of errors."""


@dataclass(frozen=True)
class Coverage:
    """A period for which one kind of source has data."""

    source: str
    """A component such as `kubelet`, or `events`, `dumps` or `other logs`."""
    node: str | None
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Scope:
    """The nodes that the input lists, and the namespaces that it has anything of."""

    nodes: tuple[str, ...] = ()
    node_uids: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()


@dataclass(frozen=True)
class Input:
    """A path as the user gave it."""

    path: str
    files: int
    bytes: int
    sha256: str | None
    """Of the file or archive; null for a folder."""


@dataclass(frozen=True)
class Gate:
    """What the user asked of this run; `gate.verdict.judge` gives the verdict."""

    fail_on: Severity | None = None
    require: tuple[str, ...] = ()
    baseline: str | None = None
    lapses: tuple[tuple[str, str], ...] = ()
    """The ids of findings whose baseline entry no longer accepts them, each with the reason."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """All that one analysis found."""

    cluster: Cluster
    counts: Counts
    context: tuple[str, ...]
    """The cluster's state in short sentences: upgrades, degraded operators, firing alerts."""
    inputs: tuple[Input, ...]
    options: tuple[str, ...]
    """The options that shaped this result, as command-line words."""
    coverage: tuple[Coverage, ...]
    scope: Scope = Scope()
    problems: tuple[Problem, ...]
    assumptions: tuple[Assumption, ...]
    unrecognised: tuple[str, ...]
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]
    """Most important first; a root comes before the findings that it explains."""
    errors: tuple[ErrorEntry, ...] = ()
    """The most important of `counts.errors`."""
    redacted: bool = False
    recognised: bool = True
    gate: Gate = Gate()
