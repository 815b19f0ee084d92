"""Words and sentences about a result, which every format shares."""

import re
from collections.abc import Iterable
from datetime import datetime

from analyzer.engine.result import (
    Action,
    Advice,
    Assumption,
    Check,
    Finding,
    JudgedFix,
    Problem,
    Result,
    has_judged,
)
from analyzer.render.quoting import place, safe
from analyzer.rulekit.sheet import Fix, Step
from analyzer.schema.table import STAND_IN_YEAR
from analyzer.wording import counted, listed, size, span
from analyzer.zones import MONTHS

_FIX_VERDICTS = {
    "missing": "This cluster lacks the fix.",
    "partial": "This cluster has only some of the fixes.",
    "present": "This version has every fix: suspect a regression or another cause.",
    "unknown": "Whether this cluster has it is unknown.",
}
_ACCEPTED = (
    "whystuck reads must-gathers and other support bundles (as folders or archives), goroutine"
    " dumps, logs (klog, journals, pod logs, etcd, audit), Kubernetes objects in YAML or JSON, and"
    " pasted output of `oc`, `etcdctl`, `ss` and `netstat`."
)
_MOST_PROBLEMS = 10


def cluster_sentence(result: Result) -> str:
    """Say which cluster this is, such as `OpenShift 4.12.15 on aws, 5 nodes.`"""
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
    """Say how much was read."""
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


def nothing_recognised(result: Result) -> str:
    """Say that nothing could be analysed, what was wrong, and on the last line what is accepted."""
    names = listed([each.path for each in result.inputs])
    opening = f"nothing to analyse in {names} ({counted(result.counts.files, 'file')} read)."
    problems = map(problem_line, result.problems[:_MOST_PROBLEMS])
    return "\n".join(map(safe, [opening, *problems, _ACCEPTED]))


def day(time: datetime) -> str:
    """Format a date, without its year if the logs gave none."""
    # Logs that cross New Year begin in the year before the stand-in.
    is_stand_in = time.year in (STAND_IN_YEAR - 1, STAND_IN_YEAR)
    return f"{MONTHS[time.month - 1]} {time:%d}" if is_stand_in else f"{time:%Y-%m-%d}"


def moment(time: datetime) -> str:
    return f"{day(time)} {time:%H:%M:%S}"


def period(start: datetime, end: datetime | None) -> str:
    if end is None or end == start:
        return f"{moment(start)} UTC"
    until = f"{end:%H:%M:%S}" if end.date() == start.date() else moment(end)
    return f"{moment(start)} to {until} UTC"


def period_note(
    since: datetime | None, until: datetime | None, checks: Iterable[Check]
) -> list[str]:
    """Return a sentence on `--since` and `--until`, or none if neither was given."""
    edges = [f"{word} {moment(time)}" for word, time in (("from", since), ("until", until)) if time]
    left_out = sum(each.left_out for each in checks)
    rest = f"; {counted(left_out, 'finding')} outside it left out" if left_out else ""
    return [f"Only the period {' '.join(edges)} UTC is judged{rest}."] if edges else []


def when(finding: Finding) -> str | None:
    """Say when a finding began and how long it lasted, if that is known."""
    start, end = finding.start, finding.end
    if start is None:
        return None
    words = period(start, end)
    if end and end > start:
        words += f" ({span((end - start).total_seconds())})"
    return f"{words}, not seen to end" if finding.ongoing else words


def ruled_out(finding: Finding) -> str:
    return " ".join(map(as_sentence, finding.ruled_out))


def as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def with_risk(step: Action | Step) -> str:
    return step.text + (f" Risk: {step.risk}" if step.risk else "")


def fix_name(fix: Fix | JudgedFix) -> str:
    """Return a name such as `Bugzilla 2082667`, or `kubernetes#70002` for a pull request."""
    name = re.sub(r"^bugzilla-", "Bugzilla ", fix.id).replace("-pr-", "#")
    return name if fix.verified else f"{name} (unverified)"


def fix_releases(fix: Fix | JudgedFix, product: str | None = None, *, brief: bool = False) -> str:
    """List the releases that have a fix: only those of `product`, if it has any."""
    releases = [each for each in fix.fixed_in if each.product == product] or fix.fixed_in
    if brief:  # Backports whose build is in doubt take much room and decide nothing.
        releases = [each for each in releases if each.verified or each.erratum] or releases
    words, previous = [], None
    for each in releases:
        notes = ", ".join(
            filter(None, (each.erratum, None if each.verified else "build unverified"))
        )
        label = each.version if each.product == previous else f"{each.product} {each.version}"
        words.append(f"{label} ({notes})" if notes else label)
        previous = each.product
    return ", ".join(words) or "no named release of OpenShift or Kubernetes"


def fix_verdict(advice: Advice) -> str:
    """Say whether the cluster has the fixes."""
    present = [fix_name(fix) for fix in advice.fixes if fix.status == "present"]
    unknown = [fix_name(fix) for fix in advice.fixes if fix.status == "unknown"]
    if present and advice.fix_status == "unknown":
        return f"This version has {listed(present)}. Whether it has {listed(unknown)} is unknown."
    return _FIX_VERDICTS[advice.fix_status]


def no_alarm(result: Result) -> str:
    """Say that there is no alarm, and how much that proves."""
    ran = [each for each in result.checks if has_judged(each)]
    if any(each.lead for each in result.errors):
        opening = f"No alarm from the {counted(len(ran), 'check')} that" if ran else "No check"
        return f"{opening} could run, but the input ends with errors that need a look."
    if not ran:
        return "No check could run on this input, so it says nothing about the cluster's health."
    checks = f"the {counted(len(ran), 'check')} that could run"
    if any(each.confidence == "possible" and each.severity != "info" for each in result.findings):
        return f"No alarm from {checks}, but there is a sign of trouble."
    if not result.coverage:
        return f"No alarm from {checks}; the input has no times, so it shows one moment at best."
    start = min(each.start for each in result.coverage)
    end = max(each.end for each in result.coverage)
    sources = sorted({each.source for each in result.coverage})
    where = "" if sources == ["other logs"] else f" in {listed(sources, len(sources))}"
    return f"No alarm from {checks}, over {period(start, end)}{where}."


def possible_cause(check: Check) -> str:
    return f"{check.rule}, which could be the cause ({check.reason})."


def chain_steps(finding: Finding) -> list[str]:
    """Return each object of the chain with its state. A namespace is named where it changes."""
    steps, namespace = [], None
    for each in finding.chain if len(finding.chain) > 1 else ():
        prefix = f"{each.namespace}/" if each.namespace not in (None, namespace) else ""
        name = f" {prefix}{each.name}" if each.name else ""
        steps.append(f"{each.kind}{name}: {each.state}")
        namespace = each.namespace or namespace
    return steps


def assumptions_by_message(assumptions: Iterable[Assumption]) -> list[tuple[str, list[str]]]:
    """Return each assumption with the files that it was made for, the commonest first."""
    paths: dict[str, list[str]] = {}
    for each in assumptions:
        paths.setdefault(each.message, []).append(each.path)
    return sorted(paths.items(), key=lambda item: (-len(item[1]), item[0]))


def problem_line(problem: Problem) -> str:
    return f"{place(problem)}: {problem.message}"
