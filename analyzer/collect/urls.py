"""Every URL that is ever requested. The collection and the dry run both take them from here."""

from dataclasses import dataclass
from urllib.parse import urlencode

from analyzer.collect.plan import TAIL_LINES
from analyzer.schema.collection import Part

VERSION = "/version"
API_GROUPS = "/apis"

_PAGE_SIZE = 500
_LARGE_OBJECTS_PAGE_SIZE = 50
_LARGE_OBJECTS = ("clusterserviceversions", "configmaps", "customresourcedefinitions")


@dataclass(frozen=True)
class Resource:
    """A type of object as the API serves it, such as `deployments.apps`."""

    group: str
    plural: str
    versions: tuple[str, ...]
    """The API versions to try, the preferred one first."""
    namespaced: bool
    kind: str | None
    """None if only the plural is known."""

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def scopes(self, namespaces: tuple[str, ...]) -> tuple[str | None, ...]:
        """Return the namespaces in which to list it. None stands for the whole cluster."""
        has_scope = self.namespaced or self.kind == "Namespace"
        return namespaces if namespaces and has_scope else (None,)


def page(resource: Resource, version: str, namespace: str | None, token: str | None = None) -> str:
    """Return the URL of a page of a list. `token` is the `continue` of the page before."""
    if resource.kind == "Namespace" and namespace:
        # A user who may not list namespaces can usually get their own.
        return f"/api/v1/namespaces/{namespace}"
    api = f"/apis/{resource.group}/{version}" if resource.group else f"/api/{version}"
    scope = f"/namespaces/{namespace}" if namespace else ""
    size = _LARGE_OBJECTS_PAGE_SIZE if resource.plural in _LARGE_OBJECTS else _PAGE_SIZE
    query = {"limit": size, **({"continue": token} if token else {})}
    return f"{api}{scope}/{resource.plural}?{urlencode(query)}"


def pod_log(namespace: str, pod: str, container: str, part: Part, *, previous: bool) -> str:
    query = f"container={container}&timestamps=true&tailLines={TAIL_LINES[part]}"
    run = "&previous=true" if previous else ""
    return f"/api/v1/namespaces/{namespace}/pods/{pod}/log?{query}{run}"


def kubelet_log(node: str, *, is_openshift: bool) -> str:
    lines = TAIL_LINES["kubelet-logs"]
    if is_openshift:
        return f"/api/v1/nodes/{node}/proxy/logs/journal?unit=kubelet&tail={lines}"
    return f"/api/v1/nodes/{node}/proxy/logs/?query=kubelet&tailLines={lines}"


def kubelet_log_file(node: str) -> str:
    return f"/api/v1/nodes/{node}/proxy/logs/kubelet.log"


def kubelet_dump(node: str) -> str:
    return f"/api/v1/nodes/{node}/proxy/debug/pprof/goroutine?debug=2"
