"""Fit a rule's advice and fixes to one detection, and its commands to the platform."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Literal

from analyzer.engine.fix_status import Version, status_of
from analyzer.engine.result import Action, Advice, JudgedFix
from analyzer.rulekit.sheet import PLACEHOLDER, Fix, Sheet, Step
from analyzer.schema.detection import Detection, FixStatus
from analyzer.signals.platform import Platform

OPENSHIFT_TAG = "openshift"
ENGINE_PLACEHOLDERS = ("kind", "name", "namespace", "node", "runtime", "ssh", "on_node")
_NODE_UNITS = re.compile(r"(-u |systemctl [a-z]+ )(?:kubelet(?: (?:-u )?\{runtime\})?|\{runtime\})")
_ON_NODE = re.compile(r"\{(?:ssh|on_node)\} ")
# Talos has no ssh and no shell. These commands have a counterpart in its API.
_TALOSCTL = {
    r"journalctl (?:-b )?-u kubelet(?: --no-pager)?": "logs kubelet",
    r"journalctl (?:-k|_TRANSPORT=kernel)(?: --no-pager| -p warning)*": "dmesg",
    r"systemctl restart kubelet": "service kubelet restart",
    r"systemctl status kubelet": "services",
}


def advise(
    sheet: Sheet, detection: Detection, running: Sequence[Version], platform: Platform
) -> Advice:
    """Return the steps and fixes that apply to a detection, judged by the `running` versions."""
    platform = replace(platform, is_openshift=OPENSHIFT_TAG in detection.tags)
    subject = {name: value for name, value in asdict(detection.subject).items() if value}
    facts = {name: value for name, value in detection.facts.items() if value is not None}
    values = {"runtime": _runtime(platform), **subject, **facts}
    ended = detection.ongoing is False

    def actions(steps: Iterable[Step]) -> tuple[Action, ...]:
        return tuple(
            _action(step, values, platform)
            for step in steps
            if step.ended in (None, ended) and step.applies_to(detection.tags)
        )

    fixes = [
        _judge(fix, detection, running) for fix in sheet.fixes if fix.applies_to(detection.tags)
    ]
    return Advice(actions(sheet.now), actions(sheet.confirm), _overall(fixes), tuple(fixes))


def collect_command(sheet: Sheet, platform: Platform, node: str | None = None) -> str | None:
    """Return the command that collects what a rule lacks."""
    step = Step(text="", command=sheet.collect, openshift_command=sheet.openshift_collect)
    return _action(step, {"runtime": _runtime(platform), "node": node}, platform).command


def whystuck_collect_command(rule_id: str, node: str | None, *, is_of_node: bool) -> str:
    """Return the `whystuck collect` that gets what a rule lacks."""
    command = f"whystuck collect more.tar.gz --rule {rule_id}"
    return f"{command} --node {_shell_word(node or 'NODE')}" if is_of_node else command


def with_blanks(text: str, platform: Platform) -> str:
    """Fit advice to no finding in particular: `{node}` becomes NODE."""
    return _fill(_for_platform(text, platform), {})


def _action(step: Step, values: Mapping[str, object], platform: Platform) -> Action:
    command = (platform.is_openshift_4 and step.openshift_command) or step.command
    if command and (unit := platform.single_units.get(str(values.get("node")))):
        command = _NODE_UNITS.sub(rf"\1{unit}", command)
    if command and _ON_NODE.search(command) and platform.runs_talos(str(values.get("node"))):
        command = _with_talosctl(command)
    words = {name: _shell_word(str(value)) for name, value in values.items() if value is not None}
    return Action(
        _fill(_for_platform(step.text, platform), values),
        command and _fill(_for_platform(command, platform), words),
        step.risk and _fill(_for_platform(step.risk, platform), values),
    )


def _with_talosctl(command: str) -> str | None:
    """Return talosctl's form of a command that runs on a node, or None if it has none."""
    for pattern, arguments in _TALOSCTL.items():
        if match := re.fullmatch(rf"{_ON_NODE.pattern}{pattern}( [>|] .*)?", command):
            return f"talosctl -n {{node}} {arguments}{match[1] or ''}"
    return None


def _for_platform(template: str, platform: Platform) -> str:
    """Put in the platform's client, and its way to run a command on a node."""
    ssh = on_node = "ssh {node} sudo"
    if platform.is_openshift:
        template = re.sub(r"\bkubectl\b(?![./])", "oc", template)
    if platform.is_openshift_4:
        ssh, on_node = "ssh core@{node} sudo", "oc debug node/{node} -- chroot /host"
    return template.replace("{ssh}", ssh).replace("{on_node}", on_node)


def _runtime(platform: Platform) -> str | None:
    return platform.runtime or ("crio" if platform.is_openshift_4 else None)


def _fill(template: str, values: Mapping[str, object]) -> str:
    def value(match: re.Match[str]) -> str:
        given = values.get(match[1])
        return match[1].upper() if given is None else str(given)

    return PLACEHOLDER.sub(value, template)


def _shell_word(text: str) -> str:
    # No real name begins with a hyphen, and one that did would be taken for an option.
    return shlex.quote("".join(filter(str.isprintable, text)).lstrip("-"))


def _judge(fix: Fix, detection: Detection, running: Sequence[Version]) -> JudgedFix:
    status = status_of(fix.fixed_in, running)
    if status == "unknown":
        status = detection.fix_evidence.get(fix.id, "unknown")
    return JudgedFix(fix.id, fix.url, fix.summary, status, fix.verified, fix.fixed_in)


def _overall(fixes: Sequence[JudgedFix]) -> FixStatus | Literal["partial"]:
    statuses = {fix.status for fix in fixes}
    if {"present", "missing"} <= statuses:
        return "partial"
    if "missing" in statuses:
        return "missing"
    return "present" if statuses == {"present"} else "unknown"
