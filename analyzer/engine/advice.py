"""Fit a rule's advice and fixes to one detection."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Literal

from analyzer.engine.fix_status import Version, status_of
from analyzer.engine.result import Action, Advice, JudgedFix
from analyzer.rulekit.detection import Detection, FixStatus
from analyzer.rulekit.sheet import Conditional, Fix, Sheet, Step

_PLACEHOLDER = re.compile(r"\{([a-z][a-z_]*)\}")


def applies(item: Conditional, detection: Detection) -> bool:
    return (item.when is None or item.when in detection.tags) and item.unless not in detection.tags


def advise(sheet: Sheet, detection: Detection, running: Sequence[Version]) -> Advice:
    subject = {name: value for name, value in asdict(detection.subject).items() if value}
    values = {**subject, **{name: x for name, x in detection.facts.items() if x is not None}}
    ended = detection.ongoing is False

    def actions(steps: Iterable[Step]) -> tuple[Action, ...]:
        timely = (step for step in steps if step.ended in (None, ended))
        return tuple(_action(step, values) for step in timely if applies(step, detection))

    fixes = tuple(_judge(fix, detection, running) for fix in sheet.fixes if applies(fix, detection))
    return Advice(actions(sheet.now), actions(sheet.confirm), _overall(fixes), fixes)


def with_blanks(text: str) -> str:
    """Advice for no finding in particular: `{node}` becomes NODE."""
    return _fill(text, {}, str)


def _action(step: Step, values: Mapping[str, object]) -> Action:
    return Action(
        _fill(step.text, values, str),
        step.command and _fill(step.command, values, _shell_word),
        step.risk and _fill(step.risk, values, str),
    )


def _fill(template: str, values: Mapping[str, object], quote: Callable[[str], str]) -> str:
    def value(match: re.Match[str]) -> str:
        given = values.get(match[1])
        return match[1].upper() if given is None else quote(str(given))

    return _PLACEHOLDER.sub(value, template)


def _shell_word(text: str) -> str:
    # No real name begins with a hyphen, and one that did would be taken for an option.
    return shlex.quote("".join(filter(str.isprintable, text)).lstrip("-"))


def _judge(fix: Fix, detection: Detection, running: Sequence[Version]) -> JudgedFix:
    status = status_of(fix.fixed_in, running)
    if status == "unknown":
        status = detection.fix_evidence.get(fix.id, "unknown")
    return JudgedFix(fix.id, fix.url, fix.summary, status, fix.verified, fix.fixed_in)


def _overall(fixes: Sequence[JudgedFix]) -> FixStatus | Literal["partial"]:
    # A reference that names no release says nothing about this cluster.
    statuses = {fix.status for fix in fixes if fix.fixed_in or fix.status != "unknown"}
    if {"present", "missing"} <= statuses:
        return "partial"
    if "missing" in statuses:
        return "missing"
    return "present" if statuses == {"present"} else "unknown"
