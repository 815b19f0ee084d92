"""Describe an update that was not accepted, or that waits for an operator."""

from collections.abc import Sequence

from analyzer.rulekit import Confidence, Detection, KubeObject, Limits, Row, cite, listed, span
from analyzer.signals.blockers import BlockerGraph
from analyzer.signals.blockers.operators import main_report, operator_faults
from analyzer.signals.blockers.updates import awaited_operators, progress_reports, refusal

_MOST_NAMED = 3


def describe_update(graph: BlockerGraph, version: KubeObject, limits: Limits) -> Detection | None:
    """Return a detection if the update was refused or looks stuck."""
    if refused := refusal(version):
        return _not_accepted(version, refused)
    reports, operators = progress_reports(version), awaited_operators(version)
    if not (confidence := _confidence(version, reports, operators, limits)):
        return None
    target, seconds = version["desired"], graph.waits[version].seconds
    faults = [(each, fault) for each in operators for fault in operator_faults(each)[:1]]
    what = "The install of" if _is_install(version) else "The update to"
    names = [each.name or "" for each in operators]
    lasting = f"under way for {span(seconds)}: " if seconds else ""
    times = [each["time"] for each in (*reports, *(fault for _, fault in faults))]
    return Detection(
        title=f"{what} {target or 'a new version'} {_waits_for(names)}",
        severity="medium" if confidence == "possible" else "high",
        confidence=confidence,
        subject=version.subject,
        evidence=[
            *(
                cite(fault, "Operator", f"{each.name} is {graph.state(each)}{_quoted(fault)}")
                for each, fault in faults
            ),
            cite(reports[0], "Update", lasting + " ".join((reports[0]["message"] or "").split())),
        ],
        why="It goes on only once each operator is available, not degraded and at the new version.",
        start=min(filter(None, times), default=None),
        facts={
            "cause": "operator" if names else None,
            "version": target,
            "operator": next(iter(names), None),
        },
        tags=["install"] if _is_install(version) else [],
        chain=graph.chain_states(version),
        related=[each.subject for each in operators],
    )


def _waits_for(operators: Sequence[str]) -> str:
    if not operators:
        return "has not finished"
    if len(operators) > _MOST_NAMED:
        return f"waits for {len(operators)} operators: {listed(operators, 2)}"
    return f"waits for the {listed(operators)} operator{'s' if len(operators) > 1 else ''}"


def _not_accepted(version: KubeObject, refused: Row) -> Detection:
    target, message = version["requested"], " ".join((refused["message"] or "").split())
    said = f"{refused['reason']} {message}".lower()
    return Detection(
        title=f"The update{f' to {target}' if target else ''} was not accepted, and has not begun",
        severity="medium",
        confidence="confirmed",
        subject=version.subject,
        evidence=[cite(refused, "Refused", message or refused["reason"] or "it gives no reason")],
        why="The release is downloaded, verified and checked before anything is changed.",
        start=refused["time"],
        facts={"cause": "not-accepted", "version": target},
        tags=["precondition"] if "precondition" in said or "safe to apply" in said else [],
    )


def _confidence(
    version: KubeObject, reports: Sequence[Row], operators: Sequence[KubeObject], limits: Limits
) -> Confidence | None:
    """Return how certain it is that an update is stuck, or None if it may well be healthy."""
    *failures, progress = reports
    under_way = version.seconds_in(progress) or 0
    grace = limits["install_seconds" if _is_install(version) else "failing_seconds"]
    # With no time of listing, each duration is only the least that it can be.
    is_timed = version.is_timed or progress["age_seconds"] is not None
    if is_timed and under_way < grace:
        return None
    # A table does not say since when an operator is degraded.
    failing = [x.seconds_in(fault) for x in operators for fault in operator_faults(x)]
    failing += [version.seconds_in(x) for x in failures if x["status"] == "True"]
    has_given_up = any("wait has exceeded" in (each["message"] or "") for each in reports)
    if has_given_up or any((each or 0) >= limits["failing_seconds"] for each in failing):
        return "confirmed"
    is_slow = under_way >= limits["slow_seconds"] or reports[0]["status"] == "Unknown"
    is_unable = (progress["message"] or "").startswith("Unable to apply")
    if None in failing or (failing and not is_timed) or (is_unable and not failing):
        return "probable" if is_slow else "possible"
    return "possible" if is_slow else None


def _is_install(version: KubeObject) -> bool:
    """Return True if no version has been applied yet."""
    return version.condition("Available", "False") is not None


def _quoted(fault: Row) -> str:
    return f": {main_report(fault['message'])}" if fault["message"] else ""
