"""What a rule reports, before the engine adds advice, fixes and causes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias, get_args

import polars as pl

from analyzer.schema.picture import Picture
from analyzer.schema.table import Row

Severity: TypeAlias = Literal["info", "low", "medium", "high", "critical"]
Confidence: TypeAlias = Literal["possible", "probable", "confirmed"]
FixStatus: TypeAlias = Literal["missing", "present", "unknown"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)


def is_credible_at(least: Severity, severity: Severity, confidence: Confidence) -> bool:
    """Return True if it is at least this severe and at least probable."""
    return SEVERITIES.index(severity) >= SEVERITIES.index(least) and confidence != "possible"


@dataclass(frozen=True)
class Subject:
    """What a finding is about: an object, a host, a lock or a program."""

    kind: str
    name: str | None = None
    namespace: str | None = None
    node: str | None = None


@dataclass(frozen=True)
class ObjectState:
    """One object in the chain from what is stuck to the root."""

    kind: str
    namespace: str | None
    name: str | None
    state: str
    """A few words, such as `0 of 2 ready` or `does not exist`."""


@dataclass(frozen=True)
class Evidence:
    """A cited line or object."""

    label: str
    """A word or two for the margin, such as `Holder`."""
    note: str
    """What the line shows."""
    path: str
    line: int | None
    time: datetime | None = None
    text: str | None = None
    context: tuple[str, ...] = ()
    inferred: bool = False


def cite(row: Row, label: str, note: str, *, inferred: bool = False) -> Evidence:
    """Make evidence from a row of any table or message."""
    context = tuple(row.get("context") or ())
    return Evidence(
        label, note, row["path"], row["line"], row.get("time"), row.get("text"), context, inferred
    )


def cite_first(rows: pl.DataFrame, label: str, note: str) -> list[Evidence]:
    """Make evidence from the first row, or none if there are no rows."""
    return [cite(row, label, note) for row in rows.head(1).to_dicts()]


@dataclass(frozen=True, kw_only=True)
class Detection:
    """One fault that a rule found."""

    title: str
    """A sentence about the cluster, of about 70 characters."""
    severity: Severity
    confidence: Confidence
    subject: Subject
    evidence: Sequence[Evidence]
    """In reading order; the text screen shows the first few."""
    why: str | None = None
    """The mechanism, in a sentence or two."""
    ruled_out: Sequence[str] = ()
    start: datetime | None = None
    end: datetime | None = None
    ongoing: bool | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Plain JSON values. Advice can name them, and the subject's fields, as `{placeholders}`."""
    tags: Collection[str] = ()
    """Select the advice and fixes whose `when` or `unless` names them."""
    fix_evidence: Mapping[str, FixStatus] = field(default_factory=dict)
    """By fix id, what the input itself proves. It counts where the version cannot decide."""
    hosts: Collection[str] = ()
    """Hosts involved besides `subject.node`, under any name or address, for linking causes."""
    chain: Sequence[ObjectState] = ()
    """From the outermost object that is stuck to the root."""
    related: Collection[Subject] = ()
    """Objects involved besides the subject and the chain, for linking causes."""
    identity: str | None = None
    """Stands for the subject in the fingerprint, where the subject's name varies between runs."""
    picture: Picture | None = None


def any_ongoing(states: Iterable[bool | None]) -> bool | None:
    """Return True if one fault goes on, False if all have ended, and otherwise None."""
    distinct = set(states)
    if True in distinct:
        return True
    return False if distinct == {False} else None


def urgency(detection: Detection) -> tuple[bool, bool, int, int]:
    """Return a sort key like `importance`, in which the present is above what has ended."""
    is_alarm, severity, confidence = importance(detection)
    return is_alarm, detection.ongoing is not False, severity, confidence


def importance(detection: Detection) -> tuple[bool, int, int]:
    """Return a sort key: alarms are highest, then severity and confidence decide."""
    severity, confidence = detection.severity, detection.confidence
    is_alarm = is_credible_at("medium", severity, confidence)
    return is_alarm, SEVERITIES.index(severity), CONFIDENCES.index(confidence)
