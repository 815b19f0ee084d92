"""A node cannot pull the image of a container.

The registry's answer gives the cause. Some registries answer alike for a repository that is absent
and one that is private; the pod's pull secrets and the images that other pods run then decide, or
both causes are named. A registry that cannot be reached, is not trusted or limits pulls is one
finding, however many workloads use it.

Evidence: a container that waits with `ErrImagePull`, `ImagePullBackOff` or `InvalidImageName`; the
`Failed` event or the kubelet's log line that has the answer; `FailedToRetrieveImagePullSecret`.

Look-alikes: one failed pull in a pod's first minute; the old events of a pod that now runs.
A pull that takes long without failing is only a lead, because a node pulls one image at a time.
"""

from collections.abc import Iterator

from analyzer.rulekit import (
    PODS,
    Confidence,
    Detection,
    Evidence,
    Limits,
    Root,
    Subject,
    cite,
    root_rule,
    span,
)
from analyzer.signals.blockers.pod_state import pod_facts
from analyzer.signals.blockers.start_failures import start_failure
from analyzer.signals.object_evidence import message_of, shortened

from .answers import AMBIGUOUS
from .diagnosis import FailedPull

_TITLES = {
    "not-found": "{who} cannot start: {registry} has no {image}",
    "unauthorized": "{who} cannot start: {registry} denies it the {image}",
    AMBIGUOUS: "{who} cannot start: the {image} is absent or private",
    "unreachable": "{who} cannot pull its image: {registry} cannot be reached",
    "rate-limited": "{who} cannot pull its image: too many pulls from {registry}",
    "certificate": "{who} cannot pull its image: TLS to {registry} fails",
    "platform": "{who} cannot start: the {image} is not built for its node's platform",
    "invalid-name": "{who} cannot start: the name of its {image} is not valid",
    "never-pull": "{who} cannot start: the {image} is not on its node and may not be pulled",
    "no-space": "{who} cannot pull its image: its node's disk is full",
    "signature": "{who} cannot start: the node's signature policy rejects its {image}",
    None: "{who} cannot pull its {image}",
}
_OF_THE_REGISTRY = ("unreachable", "rate-limited", "certificate")
_MAY_PASS = ("unreachable", "rate-limited", None)


def describe(root: Root, limits: Limits) -> Detection | None:
    if not (failure := start_failure(root.object)):
        return _slow_pull(root, limits)
    pull = FailedPull(root.object, failure)
    tags = {
        AMBIGUOUS: pull.cause == AMBIGUOUS,
        "mirror": pull.answer.mirror,
        "missing-secret": pull.missing_secret,
        "no-answer": not pull.report and not pull.cause,
        "plain-http": "HTTP response to HTTPS" in pull.answer.words,
    }
    return Detection(
        title=_title(pull),
        severity=root.severity,
        confidence=_confidence(root, pull, limits),
        subject=_subject(pull),
        evidence=list(_evidence(pull)),
        why="The input does not have the registry's answer." if tags["no-answer"] else None,
        facts={
            **pod_facts(pull.pod),
            "cause": None if pull.cause == AMBIGUOUS else pull.cause,
            "image": pull.image and pull.image.name,
            "repository": pull.image and pull.image.repository,
            "registry": pull.registry,
            "secret": pull.missing_secret and pull.missing_secret.name,
        },
        tags=[tag for tag, applies in tags.items() if applies],
    )


def _title(pull: FailedPull) -> str:
    return _TITLES[pull.cause].format(
        who=pull.pod.workload.name or "A pod",
        registry=pull.registry or "the registry",
        image=f"image {pull.image.short}" if pull.image else "image",
    )


def _confidence(root: Root, pull: FailedPull, limits: Limits) -> Confidence:
    is_repeated = pull.report is not None and (pull.report.get("count") or 1) > 1
    is_early = root.wait.is_shorter_than(limits["retry_seconds"])
    if is_early and not is_repeated and pull.cause in _MAY_PASS:
        return "possible"
    return "confirmed" if pull.cause and pull.cause == pull.answer.cause else "probable"


def _subject(pull: FailedPull) -> Subject:
    if pull.registry and pull.cause in _OF_THE_REGISTRY:
        return Subject("Registry", pull.registry)
    if pull.cause == "no-space" and (node := pull.pod["node"]):
        return Subject("Node", node, node=node)
    return (pull.missing_secret or pull.pod.workload).subject


def _evidence(pull: FailedPull) -> Iterator[Evidence]:
    if pull.report:
        label = "Mirror" if pull.answer.mirror else "Answer"
        yield cite(pull.report, label, shortened(pull.answer.words))
    if secret := pull.missing_secret:
        note = f"its pull secret {secret.name} does not exist"
        yield cite(pull.secret_warning or pull.failure.row, "Secret", note)
    state = pull.failure.reason or "the pull fails"
    yield cite(pull.failure.row, "Image", f"{state}: {pull.image.name}" if pull.image else state)
    yield from pull.comparison()


def _slow_pull(root: Root, limits: Limits) -> Detection | None:
    pod, seconds = root.object, root.wait.seconds or 0
    if seconds < limits["slow_seconds"]:
        return None
    return Detection(
        title=f"{pod.workload.name} has been pulling its image for {span(seconds)}",
        severity="medium",
        confidence="possible",
        subject=pod.workload.subject,
        evidence=[root.cite("Pulling", message_of(root.wait.row or {}))],
        why="A node pulls one image at a time by default, so one slow pull delays the others.",
        facts={**pod_facts(pod), "cause": None},
        tags={"slow"},
    )


RULE = root_rule("image-pull", (PODS,), describe)
