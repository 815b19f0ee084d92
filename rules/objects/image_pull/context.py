"""What the pod's pull secrets and the images of other pods say about a failed pull."""

import re
from collections import defaultdict

from analyzer.rulekit import CONTAINER_SPECS, Evidence, KubeObject, cite, listed
from analyzer.signals.blockers.pod_state import containers, message_of
from analyzer.signals.blockers.startup import StartFailure
from analyzer.signals.snapshot import Snapshot

from .answers import AMBIGUOUS, DOCKER_HUB, Image


def image_of(pod: KubeObject, failure: StartFailure) -> Image | None:
    """Return the image of the container that fails, from the pod's spec or from a message."""
    specs = (x["image"] for x in pod.rows(CONTAINER_SPECS) if x["container"] == failure.container)
    quoted = (re.search(r'image (?:tag )?"([^"]+)"', message_of(x)) for x in failure.reports)
    name = next(filter(None, (*specs, *(each[1] for each in quoted if each))), None)
    return Image.parse(name) if name else None


def missing_pull_secret(pod: KubeObject) -> tuple[KubeObject, Evidence] | None:
    """Return a pull secret that the pod names and that does not exist."""
    event = pod.event("FailedToRetrieveImagePullSecret")
    if event and (named := re.search(r"secrets \(([\w.-]+)", event["message"])):
        secret = pod.snapshot.get("Secret", pod.namespace, named[1])
        if secret.presence != "present":
            return secret, cite(event, "Secret", f"the kubelet cannot read pull secret {named[1]}")
    for secret in pod.refers_to("pull-secret"):
        if secret.presence == "absent":
            return secret, pod.cite("Secret", f"its pull secret {secret.name} does not exist")
    return None


def absent_or_private(pod: KubeObject, image: Image) -> tuple[str, list[Evidence]]:
    """Decide whether a repository that the registry denies is absent or private, if possible."""
    if missing_pull_secret(pod):
        return "unauthorized", []
    if others := pod.snapshot.derive(_running).get(image.repository):
        return "unauthorized", [_cite_other(pod, *others[0])]
    if image.repository.startswith(f"{DOCKER_HUB}/library/"):
        return "not-found", []  # Docker Hub's official images are all public.
    # The pods that it replaces, if they run a repository of the same owner with the same secrets.
    owner = image.repository.rpartition("/")[0]
    for repository, running in pod.snapshot.derive(_running).items():
        for other, pulled in running if repository.rpartition("/")[0] == owner else ():
            if other.workload is pod.workload and other["pull_secrets"] == pod["pull_secrets"]:
                return "not-found", [_cite_other(pod, other, pulled)]
    return AMBIGUOUS, []


def pulls_elsewhere(pod: KubeObject, image: Image, cause: str | None) -> list[Evidence]:
    """Cite a pod that runs an image of the same repository: its tag or its secrets work."""
    others = pod.snapshot.derive(_running).get(image.repository, [])
    if cause in ("not-found", "platform"):
        others = [pair for pair in others if pair[1].name != image.name]
    return [_cite_other(pod, *pair) for pair in others[:1] if cause]


def _cite_other(pod: KubeObject, other: KubeObject, image: Image) -> Evidence:
    secrets = [x for x in other["pull_secrets"] or () if x not in (pod["pull_secrets"] or ())]
    using = f", with the pull secret {listed(secrets)}" if secrets else ""
    return other.cite("Compare", f"{other} runs {image.short} on {other['node']}{using}")


def _running(snapshot: Snapshot) -> dict[str, list[tuple[KubeObject, Image]]]:
    """Return, by repository, the pods that run an image of it."""
    found = defaultdict(list)
    for pod in snapshot.listed("Pod"):
        running = {each["name"] for each in containers(pod) if each["state"] == "running"}
        for spec in pod.rows(CONTAINER_SPECS):
            if spec["image"] and spec["container"] in running:
                image = Image.parse(spec["image"])
                found[image.repository].append((pod, image))
    return dict(found)
