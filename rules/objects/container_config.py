"""The kubelet cannot create or start a container.

A Secret or ConfigMap that the pod needs, for its environment or as a volume, does not exist or
lacks a key; the image would run as root where that is forbidden; the runtime cannot start the
command; or an init container never ends. A missing Secret or ConfigMap is one finding, however
many pods need it.

Evidence: a container that waits with `CreateContainerConfigError`, `CreateContainerError` or
`RunContainerError`, or whose last run ended with `StartError`; `Failed` and `FailedMount` events;
the same errors in the kubelet's log.

Look-alikes: an optional Secret; one that an operator creates a moment after the pod; a short
`failed to sync secret cache`; an init container that has much to do. A container that is killed
for lack of memory while it starts belongs to `oom-kill`.
"""

import re

from analyzer.rulekit import (
    PODS,
    Confidence,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Row,
    cite,
    root_rule,
    span,
)
from analyzer.signals.blockers.missing_config import MissingConfig, missing_config
from analyzer.signals.blockers.pod_state import pod_facts
from analyzer.signals.blockers.start_failures import StartFailure, start_failure
from analyzer.signals.blockers.startup import running_init_container
from analyzer.signals.exit_reasons import exit_reason
from analyzer.signals.object_evidence import message_of, named_alike, shortened
from analyzer.signals.snapshot.memo import remembered

_AS_ROOT = re.compile("has runAsNonRoot|runAsUser breaks non-root policy")
_NO_COMMAND = re.compile(
    r'exec: "([^"]+)": (?:executable file not found|stat |permission denied)'
    r"|executable file `([^`']+)[`'] not found"
)
_MAY_PASS = re.compile('failed to sync|is reserved|already in use|deadline exceeded|" not found$')
_WRAPPERS = re.compile(
    r"^Error: |rpc error: code = \w+ desc = |: unknown$| \(pod: .*\)$"
    r"|^.*(?:unable to start container process|starting container process caused):? "
)


def describe(root: Root, limits: Limits) -> Detection | None:
    if missing := missing_config(root.object):
        return _missing(root, limits, missing)
    if failure := start_failure(root.object):
        return _not_started(root, limits, failure)
    return _unfinished_init(root, limits)


def _missing(root: Root, limits: Limits, missing: MissingConfig) -> Detection:
    pod, source, report = root.object, missing.source, missing.report
    is_volume = report is not None and "MountVolume" in report["message"]
    name = f"{source.kind} {source.name}" if source.name else f"a {source.kind}"
    if report:
        says = cite(report, "Kubelet", shortened(_error(report)))
    else:
        says = cite(pod.row or {}, "Needs", f"{name}, which is not listed", inferred=True)
    # Operators create certificates for a new pod to mount. Only a person adds a key.
    may_appear = is_volume and not missing.key
    is_early = may_appear and root.wait.is_shorter_than(limits["retry_seconds"])
    return Detection(
        title=f"{pod.workload.name or 'A pod'} cannot start: {name} {missing.state}",
        severity=root.severity,
        confidence="possible" if is_early else "confirmed" if report else "probable",
        subject=(source if source.name else pod.workload).subject,
        evidence=[says, *([] if missing.key else _cite_meant(source))],
        facts={
            **pod_facts(pod),
            "cause": "missing-key" if missing.key else f"missing-{source.kind.lower()}",
            "source_kind": source.kind,
            "source": source.name,
            "key": missing.key,
        },
    )


@remembered
def _cite_meant(source: KubeObject) -> list[Evidence]:
    """Cite what may have been meant: a similar name, or the same name in another namespace."""
    if similar := named_alike(source):
        return [similar.cite("Similar", f"{similar} exists")]
    others = [each for each in source.snapshot.listed(source.kind) if each.name == source.name]
    note = "exists, but a pod can use only its own namespace"
    return [each.cite("Similar", f"{each} {note}") for each in others[:1]]


def _not_started(root: Root, limits: Limits, failure: StartFailure) -> Detection:
    pod = root.object
    # The kubelet also reports the bare reason, as in `Error: RunContainerError`.
    report = next((each for each in failure.reports if " " in _error(each)), None)
    error = _error(report) if report else ""
    cause, fault = _cause(failure, error)
    confidence: Confidence = "confirmed"
    if not report or _MAY_PASS.search(error):
        is_early = root.wait.is_shorter_than(limits["retry_seconds"])
        confidence = "possible" if is_early else "probable"
    evidence = [cite(report, "Error", shortened(error))] if report else []
    if failure.reason or not report:
        state = failure.reason or message_of(failure.row)
        evidence.append(root.cite("State", f"{failure.container or pod.name}: {state}"))
    tags = {
        "no-command": _NO_COMMAND.search(error),
        "no-message": not report,
        "other-error": report and not cause,
    }
    return Detection(
        title=f"{pod.workload.name or 'A pod'} cannot start: {fault}",
        severity=root.severity,
        confidence=confidence,
        subject=pod.workload.subject,
        evidence=evidence,
        why=None if report else "The input does not have the kubelet's message.",
        facts={**pod_facts(pod), "cause": cause, "container": failure.container},
        tags=[tag for tag, applies in tags.items() if applies],
    )


def _cause(failure: StartFailure, error: str) -> tuple[str | None, str]:
    """Return the cause and the end of the title."""
    if _AS_ROOT.search(error):
        return "runs-as-root", "it may not run as root, and has no other numeric user"
    if command := _NO_COMMAND.search(error):
        return "start-failed", f"its command {command[1] or command[2]} cannot be run"
    if "PostStartHook" in f"{failure.reason} {failure.row['reason']}":
        return "start-failed", "its postStart hook fails"
    if "CreateContainerConfigError" in (failure.reason or failure.row["message"]):
        return None, "the kubelet cannot prepare its container"
    return "start-failed", "the runtime cannot create or start its container"


def _unfinished_init(root: Root, limits: Limits) -> Detection | None:
    pod, seconds = root.object, root.wait.seconds
    if root.wait.is_shorter_than(limits["retry_seconds"]):
        return None
    name = init["name"] if (init := running_init_container(pod)) else None
    logged = exit_reason(pod, name, previous=False) if name else None
    length = f", which has run for {span(seconds)}" if seconds else ""
    return Detection(
        title=f"{pod.workload.name} {root.wait.state}{length}",
        severity=root.severity,
        confidence="probable" if (seconds or 0) >= limits["init_seconds"] else "possible",
        subject=pod.workload.subject,
        evidence=[*([logged.cite()] if logged else []), root.cite("State", root.wait.state)],
        why="The other containers start only when each init container has ended.",
        facts={**pod_facts(pod), "cause": "init-unfinished", "container": name},
        tags=[] if logged else ["no-log"],
    )


def _error(report: Row) -> str:
    return _WRAPPERS.sub("", message_of(report))


RULE = root_rule("container-config", (PODS,), describe)
