"""An OpenShift update, and the cluster operators that it waits for."""

import re

from analyzer.schema.table import Row
from analyzer.signals.blockers.operators import operator_faults, suspects
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import KubeObject

_NAMES = r"([a-z0-9-]+(?:, [a-z0-9-]+)*)"
_AWAITED = re.compile(
    rf"(?:waiting (?:up to \d+ minutes )?on|for these operators:|operators are \w+ \w+:) {_NAMES}"
    rf"|[Cc]luster operators? {_NAMES} (?:is|are|has) "
)
# Before there was a `ReleaseAccepted` condition, these were reasons and summaries of `Failing`.
_REFUSED = re.compile(
    "UpgradePreconditionCheckFailed|ImageVerificationFailed|UpdatePayloadRetrievalFailed"
    "|may not be safe to (?:apply|use)|could not download the update"
)


def refusal(version: KubeObject) -> Row | None:
    """Return the condition that says that the requested release was not accepted."""
    refused = (x for x in progress_reports(version) if _REFUSED.search(_said(x)))
    return version.condition("ReleaseAccepted", "False") or next(refused, None)


def progress_reports(version: KubeObject) -> list[Row]:
    """Return the conditions that say how an update under way goes, a failure first."""
    if not (progressing := version.condition("Progressing", "True")):
        return []
    failing = version.condition("Failing", "True") or version.condition("Failing", "Unknown")
    return [failing, progressing] if failing else [progressing]


def awaited_operators(version: KubeObject) -> list[KubeObject]:
    """Return the operators that an update under way waits for, those that fail first."""
    return _named_operators(version, progress_reports(version))


def _named_operators(version: KubeObject, reports: list[Row]) -> list[KubeObject]:
    found = (match for each in reports for match in _AWAITED.finditer(_said(each)))
    names = dict.fromkeys(name for match in found for name in (match[1] or match[2]).split(", "))
    named = [version.snapshot.get("ClusterOperator", None, name) for name in names]
    return sorted(named, key=lambda operator: not operator_faults(operator))


def _said(condition: Row) -> str:
    return f"{condition['reason'] or ''} {condition['message'] or ''}"


def _update_not_finished(version: KubeObject) -> Wait | None:
    on: dict[KubeObject, str | None] = {}
    if condition := refusal(version):
        state = "the requested release is not accepted"
    elif condition := version.condition("Progressing", "True"):
        state = f"working towards {version['desired'] or 'a new version'}"
        on = dict.fromkeys(awaited_operators(version), "has not finished updating")
    else:
        return None
    seconds = version.seconds_in(condition)
    return Wait(state, on=on, rule="update-stuck", seconds=seconds, row=condition)


def _version_failing(version: KubeObject) -> Wait | None:
    """Return the wait of a cluster that is not being updated, but has failing operators."""
    if not (failing := version.condition("Failing", "True")):
        return None
    on = dict.fromkeys(_named_operators(version, [failing]), "failing")
    return Wait("failing", on=on, seconds=version.seconds_in(failing), row=failing)


def _operator_not_settled(operator: KubeObject) -> Wait | None:
    faults, progressing = operator_faults(operator), operator.condition("Progressing", "True")
    versions = operator.snapshot.listed("ClusterVersion")
    is_awaited = any(operator in awaited_operators(each) for each in versions)
    if not (faults or progressing or is_awaited):
        return None
    reports = faults or ([progressing] if progressing else [])
    on = suspects(operator, "\n".join(each["message"] or "" for each in reports))
    if not faults:
        return Wait("has not finished updating", on=on, row=progressing, only_if_blocked=True)
    return Wait(
        "unavailable" if faults[0]["type"] == "Available" else "degraded",
        on=on,
        rule="update-stuck" if is_awaited else "operator-degraded",
        seconds=operator.seconds_in(faults[0]),
        row=faults[0],
    )


CHECKS = (
    WaitCheck(("ClusterVersion",), _update_not_finished),
    WaitCheck(("ClusterVersion",), _version_failing),
    WaitCheck(("ClusterOperator",), _operator_not_settled),
)
