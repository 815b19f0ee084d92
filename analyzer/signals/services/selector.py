"""Find the pods that a Service whose selector matches none was meant for."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from analyzer.kinds.values import as_map
from analyzer.signals.indexes import SimilarWords, grouped
from analyzer.signals.object_state import all_pods_show
from analyzer.signals.objects import is_listed_whole
from analyzer.signals.services.backends import (
    has_endpoints,
    is_ruled_out,
    named_like,
    pod_labels,
    possible_backends,
    shows_all_labels,
)
from analyzer.signals.services.mismatch import Mismatch
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

# Two label values are this similar if one is a misspelling of the other, or has a short suffix.
_SIMILAR = 0.75
# A value that more workloads share, such as the name of a team, does not point to one of them.
_MOST_PER_VALUE = 8


class _Nearness(NamedTuple):
    is_meant: bool
    is_near: bool
    similarity: float


def wrong_selector(service: KubeObject) -> Mismatch | None:
    """Return the workload that has a Service's name or nearly its labels, if there is one."""
    wanted = as_map(service["selector"])
    namesakes = [x for x in named_like(service) if is_ruled_out(service, x) and x["desired"] != 0]

    def nearness(each: KubeObject) -> _Nearness:
        similarity = _similarity(wanted, as_map(pod_labels(each)))
        is_near = each in namesakes or similarity >= _SIMILAR
        # A second Service, for replicas or a canary, may select nothing on purpose.
        is_meant = each.shared_name == service.name or (is_near and not _has_service(each))
        return _Nearness(is_meant, is_near, similarity)

    by_value, values = _by_label_value(service.snapshot, service.namespace)
    similar = {each for value in wanted.values() for each in values.near(value)}
    labelled = sorted({x for each in similar for x in by_value[each][:_MOST_PER_VALUE]}, key=str)
    nearest = max([*labelled, *namesakes], key=nearness, default=None)
    if nearest is None or not (found := nearness(nearest)).is_near:
        return None
    return Mismatch("selector", nearest, found.is_meant and _selects_nothing(service))


@remembered
def _by_label_value(
    snapshot: Snapshot, namespace: str | None
) -> tuple[dict[str, list[KubeObject]], SimilarWords]:
    """Return one pod of each running workload, or the workload, under each value of its labels."""
    running = grouped(
        ((each.namespace, each.shared_name), each)
        for each in possible_backends(snapshot, namespace)
        if shows_all_labels(each) and each["desired"] != 0 and not each["terminating"]
    )
    firsts = (each[0] for each in running.values())
    by_value = grouped((value, x) for x in firsts for value in set(as_map(pod_labels(x)).values()))
    return by_value, SimilarWords(by_value)


@remembered
def _has_service(backend: KubeObject) -> bool:
    return any(each.referred_by("selects", "Service") for each in (backend, *backend.pods))


def _selects_nothing(service: KubeObject) -> bool:
    """Return True if the input rules out pods that it does not show."""
    snapshot, namespace = service.snapshot, service.namespace
    if has_endpoints(service) is False:
        return True
    if not is_listed_whole(snapshot.tables, "Pod", namespace):
        return False
    # A table shows no labels of pods, but with `-o wide` the selectors of their workloads.
    pods = (each for each in snapshot.listed("Pod", namespace) if not each.has_finished)
    return all_pods_show(snapshot, namespace, "labels") or all(
        is_ruled_out(service, pod) or is_ruled_out(service, pod.workload) for pod in pods
    )


def _similarity(wanted: Mapping[str, str], labels: Mapping[str, str]) -> float:
    """Return how near labels come to the requirement that they meet worst, from 0 to 1."""
    return min(
        SequenceMatcher(None, value, labels[key]).ratio()
        if key in labels
        else _SIMILAR * (value in labels.values())  # The right value under another key.
        for key, value in wanted.items()
    )
