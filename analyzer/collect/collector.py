"""Run one collection: the objects first, then the logs and dumps that they point to."""

import math
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

from analyzer.collect import urls
from analyzer.collect.archive import Archive, new_archive
from analyzer.collect.calls import Calls, Progress, Task
from analyzer.collect.client import Answer, Client
from analyzer.collect.cluster import Cluster, current_cluster, server_version
from analyzer.collect.logs import LogReader
from analyzer.collect.objects import Lister, Targets
from analyzer.collect.plan import MAX_NODES, MAX_PODS, Plan
from analyzer.collect.resources import Groups, served_groups
from analyzer.collect.targets import one_of_each_first, suspect_nodes
from analyzer.errors import UsageError
from analyzer.schema.collection import Call, Part
from analyzer.wording import counted, listed, span

T = TypeVar("T")
Notice: TypeAlias = Callable[[str], None]

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Collection:
    """The result of `collect_bundle`."""

    path: Path
    server: str
    context: str | None
    calls: tuple[Call, ...]

    @property
    def failed(self) -> tuple[Call, ...]:
        """The calls that were refused, hung, failed or were cut short."""
        return tuple(each for each in self.calls if each.has_failed)

    @property
    def is_empty(self) -> bool:
        """True if no list, log or dump could be read."""
        # The calls for the version and the API groups have no kind.
        return not any(x.outcome == "ok" and (x.kind or x.part != "objects") for x in self.calls)


def collect(
    path: Path, plan: Plan, client: Client, progress: Progress | None, notice: Notice
) -> Collection:
    """Write the archive. On Ctrl-C, finish it with what was read, and then raise."""
    if not shutil.which(client.program):
        raise UsageError(f"{client.program} was not found; install oc or kubectl, or give --client")
    collector = _Collector(plan, client, Calls(progress), notice)
    # Ctrl-C reaches only the main thread, so it cannot break into a write.
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(collector.write, path)
        try:
            # Polars' signal handler restarts a wait with no timeout, so Ctrl-C would not end it.
            while not wait([running], _POLL_SECONDS).done:
                pass
            return running.result()
        except KeyboardInterrupt:
            client.stop()
            if running.exception() is None:
                notice(f"{path} holds what was read so far")
            raise
        finally:
            client.stop()


class _Collector:
    """Goes through the steps of a collection, and records what it leaves out."""

    def __init__(self, plan: Plan, client: Client, calls: Calls, notice: Notice) -> None:
        self._plan = plan
        self._client = client
        self._calls = calls
        self._notice = notice

    def write(self, path: Path) -> Collection:
        with new_archive(path) as archive:
            cluster = current_cluster(self._client)
            # A `use-context` in another terminal must not move the rest to another cluster.
            self._client.context = cluster.context
            self._notice(f"reading {cluster} with {self._client.program}")
            version = server_version(self._client, cluster)
            archive.add_timestamp()
            self._record("the version", urls.VERSION, version)
            if version.is_ok:
                archive.add("version.json", version.body)
            groups = self._groups()
            targets = self._read_objects(archive, cluster, groups)
            is_openshift = "config.openshift.io" in groups
            self._read_logs(LogReader(self._client, archive, is_openshift=is_openshift), targets)
            header = {"server": cluster.server, "context": cluster.context}
            archive.add("calls.jsonl", self._calls.as_json_lines(header))
        return Collection(path, cluster.server, cluster.context, tuple(self._calls.made))

    def _groups(self) -> Groups:
        """Return the API groups. Without an answer, try `v1` of those that the kinds name."""
        answer = self._client.get(urls.API_GROUPS)
        self._record("the API groups", urls.API_GROUPS, answer)
        if "groups" in answer.fields():
            return served_groups(answer.fields())
        return {group: ("v1", "v1beta1") for kind in self._plan.kinds for group in kind.groups}

    def _read_objects(self, archive: Archive, cluster: Cluster, groups: Groups) -> Targets:
        lister = Lister(self._client, archive, self._plan, groups, cluster.namespace)
        self._calls.run(lister.declared_kinds())
        if self._plan.custom_resources:
            self._calls.run(lister.custom_resources())
            self._calls.run(lister.namespace_contents(self._calls.made))
        return lister.targets

    def _read_logs(self, reader: LogReader, targets: Targets) -> None:
        """Take the first dumps, read the logs while the interval runs, and take the second."""
        first = self._calls.run(reader.dumps(self._nodes("dumps", targets), "first"))
        # The name of a dump gives its time to the second, and two must differ.
        due = time.monotonic() + max(self._plan.interval, 1)
        self._calls.run(
            [
                *reader.kubelet_logs(self._nodes("kubelet-logs", targets)),
                *self._pod_logs(reader, "pod-logs", targets),
                *self._pod_logs(reader, "control-plane-logs", targets),
            ]
        )
        if dumped := [each.node for each in first if each.node and each.outcome == "ok"]:
            self._wait(due, dumped)
            self._calls.run(reader.dumps(dumped, "second"))

    def _nodes(self, part: Part, targets: Targets) -> list[str]:
        """Return the nodes whose kubelets a part reads: the named ones, then the unhealthy."""
        if part not in self._plan.parts:
            return []
        named = self._plan.nodes
        others = [x for x in suspect_nodes(targets.not_ready_nodes, targets.pods) if x not in named]
        subject = "goroutine dumps" if part == "dumps" else "kubelet logs"
        if not named and not others:
            self._leave_out(part, subject, "no node was found unhealthy; name one with --node")
        return [*named, *self._limited(part, subject, others, MAX_NODES, "node")]

    def _pod_logs(self, reader: LogReader, part: Part, targets: Targets) -> list[Task]:
        if part not in self._plan.parts:
            return []
        if part == "control-plane-logs":
            subject = "the control plane's logs"
            pods = [x for x in targets.pods if x.is_control_plane]
        else:
            # An unhealthy pod of the control plane is read once, with the longer tail.
            also_read = "control-plane-logs" in self._plan.parts
            subject = "the logs of unhealthy pods"
            pods = [
                x for x in targets.pods if x.is_unhealthy and not (also_read and x.is_control_plane)
            ]
        pods = one_of_each_first(each for each in pods if each.runs)
        if not pods:
            self._leave_out(part, subject, "no such pod with a log was listed")
        return [*reader.pod_logs(self._limited(part, subject, pods, MAX_PODS[part], "pod"), part)]

    def _limited(
        self, part: Part, subject: str, chosen: Sequence[T], limit: int, noun: str
    ) -> Sequence[T]:
        if len(chosen) > limit:
            message = f"{limit} of {counted(len(chosen), noun)} were read"
            self._calls.made.append(Call(part, subject, "over-limit", message))
        return chosen[:limit]

    def _wait(self, due: float, nodes: Sequence[str]) -> None:
        """Wait until the second dumps are due, and count each second as progress."""
        seconds = math.ceil(due - time.monotonic())
        if seconds <= 0 or self._client.stopped.is_set():
            return
        self._notice(
            f"waiting {span(seconds)} for the second dump of {listed(nodes)}; "
            "Ctrl-C keeps what was read"
        )
        self._calls.expect(seconds)
        for _ in range(seconds):
            if self._client.stopped.wait(1):
                return
            self._calls.advance()

    def _leave_out(self, part: Part, subject: str, why: str) -> None:
        self._calls.made.append(Call(part, subject, "not-served", why))

    def _record(self, subject: str, url: str, answer: Answer) -> None:
        self._calls.made.append(Call("objects", subject, answer.outcome, answer.message, url=url))
