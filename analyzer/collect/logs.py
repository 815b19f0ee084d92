"""Read the logs of pods, and the logs and goroutine dumps of kubelets."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from analyzer.collect import urls
from analyzer.collect.archive import Archive
from analyzer.collect.calls import Task
from analyzer.collect.client import Answer, Client
from analyzer.collect.plan import MAX_LOG_BYTES
from analyzer.collect.targets import Pod
from analyzer.schema.collection import Call, Part

# The kubelet answers 200 in all of these cases. Without log queries, it lists /var/log in HTML.
_NO_KUBELET_LOG = re.compile(
    rb"\s*(?:\Z|<|-- No entries --|No journal files|log not found|options present|failed to get)"
)
_NO_POD_LOG = b"unable to retrieve container logs"


class LogReader:
    """Makes the tasks that write logs and dumps into the archive."""

    def __init__(self, client: Client, archive: Archive, *, is_openshift: bool) -> None:
        self._client = client
        self._archive = archive
        self._is_openshift = is_openshift

    def pod_logs(self, pods: Iterable[Pod], part: Part) -> Iterator[Task]:
        return (partial(self._pod_log, pod, *run, part) for pod in pods for run in pod.runs)

    def kubelet_logs(self, nodes: Iterable[str]) -> Iterator[Task]:
        return (partial(self._kubelet_log, node) for node in nodes)

    def dumps(self, nodes: Iterable[str], which: str) -> Iterator[Task]:
        return (partial(self._dump, node, which) for node in nodes)

    def _pod_log(self, pod: Pod, container: str, run: str, part: Part) -> list[Call]:
        url = urls.pod_log(pod.namespace, pod.name, container, part, previous=run == "previous")
        answer = self._client.get(url)
        if answer.body.startswith(_NO_POD_LOG):
            answer = Answer("not-served", "the node no longer has it")
        if answer.is_ok:
            self._archive.add_pod_log(pod.namespace, pod.name, container, run, _tail(answer.body))
        subject = f"the {run} log of {pod.namespace}/{pod.name}/{container}"
        call = Call(part, subject, answer.outcome, answer.message, node=pod.node, url=url)
        return [replace(call, namespace=pod.namespace)]

    def _kubelet_log(self, node: str) -> list[Call]:
        url = urls.kubelet_log(node, is_openshift=self._is_openshift)
        answer = self._client.get(url)
        if _NO_KUBELET_LOG.match(answer.body) and b'href="kubelet.log"' in answer.body:
            answer = self._client.get(url := urls.kubelet_log_file(node))
        if answer.is_ok and _NO_KUBELET_LOG.match(answer.body):
            answer = Answer("not-served", "this kubelet does not serve its log")
        if answer.is_ok:
            self._archive.add_kubelet_log(node, _tail(answer.body))
        subject = f"the kubelet log of {node}"
        return [Call("kubelet-logs", subject, answer.outcome, answer.message, node=node, url=url)]

    def _dump(self, node: str, which: str) -> list[Call]:
        url, taken = urls.kubelet_dump(node), datetime.now(UTC)
        answer = self._client.get(url)
        if answer.is_ok and not answer.body.startswith(b"goroutine "):
            answer = Answer("failed", "the answer is not a goroutine dump")
        if answer.is_ok:
            self._archive.add_kubelet_dump(node, taken, answer.body)
        subject = f"the {which} goroutine dump of {node}"
        return [Call("dumps", subject, answer.outcome, answer.message, node=node, url=url)]


def _tail(log: bytes) -> bytes:
    """Return the last whole lines that fit. The API's `limitBytes` would keep the first."""
    return log if len(log) <= MAX_LOG_BYTES else log[-MAX_LOG_BYTES:].partition(b"\n")[2]
