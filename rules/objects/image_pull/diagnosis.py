"""Weigh the registry's answer with the pod's pull secrets and the images that other pods run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from analyzer.rulekit import Evidence, KubeObject, Row, kinds, listed
from analyzer.signals.blockers.pod_state import container_state
from analyzer.signals.blockers.start_failures import StartFailure
from analyzer.signals.indexes import grouped
from analyzer.signals.object_evidence import message_of
from analyzer.signals.snapshot import Snapshot
from analyzer.signals.snapshot.memo import remembered

from .answers import AMBIGUOUS, DOCKER_HUB, Answer, Image, read_answer

_NAMED_IMAGE = re.compile(r'image (?:tag )?"([^"]+)"')
_RUNTIME_ERROR = re.compile("(?:pull|inspect) image .*: |rpc error")


class _Running(NamedTuple):
    pod: KubeObject
    image: Image


@dataclass(frozen=True)
class FailedPull:
    """A container whose image cannot be pulled."""

    pod: KubeObject
    failure: StartFailure

    @cached_property
    def image(self) -> Image | None:
        """The image of the container that fails, from the pod's spec or from a message."""
        specs = self.pod.rows(kinds.CONTAINER_SPECS)
        names = [each["image"] for each in specs if each["container"] == self.failure.container]
        name = next(filter(None, (*names, *map(_named_image, self.failure.reports))), None)
        return Image.parse(name) if name else None

    @cached_property
    def report(self) -> Row | None:
        """The newest message that gives a cause, or else one that has the runtime's error."""
        # `describe` does not say which container an event is about.
        others = {each["image"] for each in self.pod.rows(kinds.CONTAINER_SPECS)}
        others -= {self.image.name if self.image else None}
        own = [each for each in self.failure.reports if _named_image(each) not in others - {None}]
        known = [each for each in own if read_answer(message_of(each)).cause]
        errors = [each for each in own if _RUNTIME_ERROR.search(each["message"])]
        return next(iter(known or errors), None)

    @cached_property
    def answer(self) -> Answer:
        return read_answer(message_of(self.report) if self.report else self.failure.reason or "")

    @property
    def registry(self) -> str | None:
        return self.answer.mirror or (self.image.registry if self.image else None)

    @cached_property
    def cause(self) -> str | None:
        """The answer's cause. An ambiguous one is decided by the rest of the input, if possible."""
        if self.answer.cause != AMBIGUOUS or not self.image:
            return self.answer.cause
        if self.image.repository.startswith(f"{DOCKER_HUB}/library/"):
            return "not-found"  # Docker Hub's official images are all public.
        if self.missing_secret or self._same_repository:
            return "unauthorized"
        return "not-found" if self._earlier_images else AMBIGUOUS

    @property
    def secret_warning(self) -> Row | None:
        return self.pod.event("FailedToRetrieveImagePullSecret")

    @cached_property
    def missing_secret(self) -> KubeObject | None:
        """A pull secret that does not exist, if that can explain the answer."""
        if self.answer.cause not in ("unauthorized", AMBIGUOUS, None):
            return None
        warning = self.secret_warning
        if warning and (named := re.search(r"secrets \(([\w.-]+)", warning["message"])):
            secret = self.pod.snapshot.get("Secret", self.pod.namespace, named[1])
            return None if secret.presence == "present" else secret
        return next((x for x in self.pod.refers_to("pull-secret") if x.presence == "absent"), None)

    def comparison(self) -> Iterator[Evidence]:
        """Cite a pod that runs a similar image, and so shows a tag, node or secret that works."""
        others = self._same_repository or self._earlier_images
        useful = (x for x in others if self.cause != "not-found" or x.image != self.image)
        if self.cause and (found := next(useful, None)):
            other, image = found
            own = self.pod["pull_secrets"] or ()
            secrets = [each for each in other["pull_secrets"] or () if each not in own]
            using = f", with the pull secret {listed(secrets)}" if secrets else ""
            where = f" on {other['node']}" if other["node"] else ""
            yield other.cite("Compare", f"{other} runs {image.name}{where}{using}")

    @property
    def _same_repository(self) -> list[_Running]:
        running = _running_images(self.pod.snapshot)
        return running.get(self.image.repository, []) if self.image else []

    @cached_property
    def _earlier_images(self) -> list[_Running]:
        """The workload's pods that run another repository of that owner, with the same secrets."""
        owner = self.image.repository.rpartition("/")[0] if self.image else None
        running = _running_by_workload(self.pod.snapshot).get(self.pod.workload, ())
        return [
            _Running(other, image)
            for other, image in running
            if other is not self.pod and image.repository.rpartition("/")[0] == owner
            if other["pull_secrets"] == self.pod["pull_secrets"]
        ]


def _named_image(report: Row) -> str | None:
    return named[1] if (named := _NAMED_IMAGE.search(message_of(report))) else None


@remembered
def _running_images(snapshot: Snapshot) -> dict[str, list[_Running]]:
    """Return, by repository, the pods that run an image of it."""
    running = (
        _Running(pod, Image.parse(spec["image"]))
        for pod in snapshot.listed("Pod")
        for spec in pod.rows(kinds.CONTAINER_SPECS)
        if spec["image"] and (state := container_state(pod, spec["container"]))
        if state["state"] == "running"
    )
    return grouped((each.image.repository, each) for each in running)


@remembered
def _running_by_workload(snapshot: Snapshot) -> dict[KubeObject, list[_Running]]:
    return grouped((x.pod.workload, x) for each in _running_images(snapshot).values() for x in each)
