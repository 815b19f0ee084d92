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

import re

from analyzer.rulekit import (
    PODS,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Row,
    Subject,
    cite,
    root_rule,
    span,
)
from analyzer.signals.blockers.pod_state import message_of, pod_facts, shortened
from analyzer.signals.blockers.startup import StartFailure, start_failure

from .answers import AMBIGUOUS, Answer, Image, read_answer
from .context import absent_or_private, image_of, missing_pull_secret, pulls_elsewhere

_TITLES = {
    "not-found": "{who} cannot start: {registry} has no image {image}",
    "unauthorized": "{who} cannot start: {registry} denies it the image {image}",
    AMBIGUOUS: "{who} cannot start: the image {image} is absent or private",
    "unreachable": "{who} cannot pull its image: {registry} cannot be reached",
    "rate-limited": "{who} cannot pull its image: too many pulls from {registry}",
    "certificate": "{who} cannot pull its image: TLS to {registry} fails",
    "platform": "{who} cannot start: {image} is not built for its node's platform",
    "invalid-name": "{who} cannot start: the image name {image} is not valid",
    "never-pull": "{who} cannot start: {image} is not on its node and may not be pulled",
    "no-space": "{who} cannot pull its image: its node's disk is full",
    "signature": "{who} cannot start: the node's signature policy rejects {image}",
    None: "{who} cannot pull its image {image}",
}
_OF_THE_REGISTRY = ("unreachable", "rate-limited", "certificate")
_MAY_PASS = ("unreachable", "rate-limited", None)


def describe(root: Root, limits: Limits) -> Detection | None:
    pod, seconds = root.object, root.wait.seconds
    if not (failure := start_failure(pod)):
        return _slow_pull(root, limits)
    image = image_of(pod, failure)
    report, answer = _best_answer(failure, image)
    cause, context = _settle(pod, image, answer)
    registry = answer.mirror or (image.registry if image else None)
    secret = missing_pull_secret(pod) if cause in ("unauthorized", None) else None
    is_repeated = report is not None and (report.get("count") or 1) > 1
    is_early = seconds is not None and seconds < limits["retry_seconds"] and not is_repeated
    label = "Mirror" if answer.mirror else "Answer"
    state = f"{failure.reason or 'the pull fails'}{f': {image.name}' if image else ''}"
    return Detection(
        title=_TITLES[cause]
        .format(
            who=pod.workload.name or "A pod",
            registry=registry or "the registry",
            image=image.short if image else "",
        )
        .replace("  ", " ")
        .strip(),
        severity=root.severity,
        confidence=(
            "possible"
            if is_early and cause in _MAY_PASS
            else "confirmed"
            if cause and cause == answer.cause
            else "probable"
        ),
        subject=_subject(pod, cause, registry, secret[0] if secret else None),
        evidence=[
            *([cite(report, label, shortened(answer.words))] if report else []),
            *(secret[1:] if secret else ()),
            root.cite("Image", state),
            *context,
        ],
        why=None if report else "The input does not have the registry's answer.",
        facts={
            **_facts(pod, image),
            "cause": None if cause == AMBIGUOUS else cause,
            "registry": registry,
            "secret": secret[0].name if secret else None,
        },
        tags={
            *([AMBIGUOUS] if cause == AMBIGUOUS else []),
            *(["mirror"] if answer.mirror else []),
            *(["missing-secret"] if secret else []),
            *([] if report else ["no-answer"]),
            *(["plain-http"] if "HTTP response to HTTPS" in answer.words else []),
        },
    )


def _best_answer(failure: StartFailure, image: Image | None) -> tuple[Row | None, Answer]:
    """Return the newest message that gives a cause, or else one that has the runtime's error."""
    named = [each for each in failure.reports if image and f'"{image.name}"' in message_of(each)]
    answers = [(each, read_answer(message_of(each))) for each in (*named, *failure.reports)]
    known = [pair for pair in answers if pair[1].cause]
    errors = [x for x in answers if re.search("to pull image .*: |rpc error", x[0]["message"])]
    return next(iter(known or errors), (None, read_answer(failure.reason or "")))


def _settle(
    pod: KubeObject, image: Image | None, answer: Answer
) -> tuple[str | None, list[Evidence]]:
    """Return the cause, and what the other pods add to the answer."""
    if image and answer.cause == AMBIGUOUS:
        return absent_or_private(pod, image)
    return answer.cause, pulls_elsewhere(pod, image, answer.cause) if image else []


def _subject(
    pod: KubeObject, cause: str | None, registry: str | None, secret: KubeObject | None
) -> Subject:
    if registry and cause in _OF_THE_REGISTRY:
        return Subject("Registry", registry)
    if cause == "no-space" and pod["node"]:
        return Subject("Node", pod["node"], node=pod["node"])
    return (secret or pod.workload).subject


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
        facts={**_facts(pod, None), "cause": None},
        tags={"slow"},
    )


def _facts(pod: KubeObject, image: Image | None) -> dict[str, str | None]:
    return {
        **pod_facts(pod),
        "image": image.name if image else None,
        "repository": image.repository if image else None,
    }


RULE = root_rule("image-pull", (PODS,), describe)
