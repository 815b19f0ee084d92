"""Decide whether a result passes the CI gate, with which exit code, and why."""

from dataclasses import dataclass

from analyzer.engine.result import Check, Finding, Gate, Result, crashes
from analyzer.errors import EXIT_FINDING, EXIT_NO_DATA, EXIT_TROUBLE
from analyzer.schema.detection import Severity, is_credible_at


@dataclass(frozen=True)
class Verdict:
    """What `whystuck analyze` exits with. It is true if the gate passed."""

    exit_code: int
    reasons: tuple[str, ...]
    """Everything that keeps it from passing, led by what decided the exit code."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(self.reasons) or "passed"


def judge(result: Result) -> Verdict:
    """Return the verdict. A crashed rule decides before a finding, and that before no data."""
    gate = result.gate
    failing = [each for each in result.findings if gate.fail_on and fails_at(each, gate.fail_on)]
    lacking = [why_input_fails(result), *(why_check_fails(each, gate) for each in result.checks)]
    by_precedence = {
        EXIT_TROUBLE: crashes(result.checks),
        EXIT_FINDING: [why_finding_fails(each, gate) for each in failing],
        EXIT_NO_DATA: [reason for reason in lacking if reason],
    }
    return Verdict(
        next((code for code, reasons in by_precedence.items() if reasons), 0),
        tuple(reason for reasons in by_precedence.values() for reason in reasons),
    )


def fails_at(finding: Finding, severity: Severity) -> bool:
    """Return True if the finding, or one that it sums up, fails a gate at this severity."""
    return any(
        is_credible_at(severity, each.severity, each.confidence) and not each.baselined
        for each in finding.faults
    )


def why_finding_fails(finding: Finding, gate: Gate) -> str:
    """Describe a finding that fails the gate, and say if its baseline entry no longer holds."""
    lapse = dict(gate.lapses).get(finding.id)
    worst = next((each for each in finding.faults if not each.baselined), finding)
    words = f"{finding.id} is {worst.severity}: {worst.title}"
    return f"{words} ({lapse})" if lapse else words


def why_check_fails(check: Check, gate: Gate) -> str | None:
    """Return the reason why a required check does not count, if there is one."""
    if check.rule not in gate.require or check.status == "error":
        return None
    if check.status == "not_checked":
        return f"{check.rule} is required, but lacked data: {check.reason}"
    return f"{check.rule} is required, but is partial: {check.reason}" if check.partial else None


def why_input_fails(result: Result) -> str | None:
    """Return the reason why the whole run proves nothing, if there is one."""
    if not result.recognised:
        return "nothing in the input was recognised"
    if not result.gate.fail_on:
        return None
    ran = [each for each in result.checks if each.status != "not_checked"]
    if not ran:
        return "no check could run on this input"
    has_only_leads = all(each.confidence == "possible" for each in result.findings)
    if has_only_leads and all(each.status == "found" and each.partial for each in ran):
        return "the input gives only leads, and no check could run in full"
    return None
