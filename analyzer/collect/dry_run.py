"""Print the commands of a collection without running any."""

import shlex
from collections.abc import Iterator

from analyzer.collect import urls
from analyzer.collect.client import SHOW_CONTEXT, Client
from analyzer.collect.plan import MAX_NODES, MAX_PODS, Plan
from analyzer.collect.resources import EVENTS, declared_resources
from analyzer.collect.urls import Resource
from analyzer.schema.collection import Part
from analyzer.wording import span

_CUSTOM = Resource("GROUP", "RESOURCE", ("VERSION",), namespaced=True, kind=None)
_PODS: dict[Part, str] = {
    "pod-logs": "unhealthy pods",
    "control-plane-logs": "pods of the control plane",
}


def script(plan: Plan, client: Client) -> str:
    """Return the commands, with comments. A word in capitals stands for what the cluster says."""
    lines = [
        "# Words in capitals come from the cluster's answers.",
        shlex.join(client.command(*SHOW_CONTEXT)),
        "# The commands below are all HTTP GETs. Each gets the --context that this one shows.",
    ]
    for each in (urls.VERSION, urls.API_GROUPS, *_lists(plan), *_logs(plan)):
        is_comment = each.startswith("#")
        lines.append(each if is_comment else shlex.join(client.command("get", "--raw", each)))
    return "\n".join(lines) + "\n"


def _lists(plan: Plan) -> Iterator[str]:
    yield "# Lists, if the cluster serves their group. A further page adds &continue=TOKEN."
    if not plan.namespaces:
        yield "# A list that is refused is tried again in the context's namespace."
    groups = {x: ("VERSION" if x else "v1",) for kind in plan.kinds for x in kind.groups}
    for resource in (EVENTS, *declared_resources(plan.kinds, groups)):
        yield from _first_pages(resource, plan)
    if plan.custom_resources:
        yield "# Each custom resource, and what a deleted namespace still holds, but for Secrets."
        yield from _first_pages(_CUSTOM, plan)
        yield urls.page(_CUSTOM, "VERSION", None if plan.namespaces else "NAMESPACE")


def _first_pages(resource: Resource, plan: Plan) -> Iterator[str]:
    for namespace in resource.scopes(plan.namespaces):
        yield urls.page(resource, resource.versions[0], namespace)


def _logs(plan: Plan) -> Iterator[str]:
    for part, pods in _PODS.items():
        if part in plan.parts:
            yield f"# The containers of up to {MAX_PODS[part]} {pods}."
            for previous in (False, True):
                yield urls.pod_log("NAMESPACE", "POD", "CONTAINER", part, previous=previous)
    nodes = (*plan.nodes, "NODE")
    if {"kubelet-logs", "dumps"} & {*plan.parts}:
        yield f"# NODE: up to {MAX_NODES} nodes that are not Ready or hold stuck pods."
    if "kubelet-logs" in plan.parts:
        yield "# The kubelet's log: on OpenShift, elsewhere, and if the second shows such a file."
        for node in nodes:
            yield urls.kubelet_log(node, is_openshift=True)
            yield urls.kubelet_log(node, is_openshift=False)
            yield urls.kubelet_log_file(node)
    if "dumps" in plan.parts:
        yield f"# The kubelet's goroutines, twice and {span(plan.interval)} apart."
        yield from map(urls.kubelet_dump, nodes)
