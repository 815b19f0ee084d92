"""Find out which cluster the client reads, and whether it answers."""

import os
from dataclasses import dataclass

from analyzer.collect import urls
from analyzer.collect.client import SHOW_CONTEXT, Answer, Client, without_login
from analyzer.collect.plan import is_name
from analyzer.errors import UnreachableError
from analyzer.kinds.values import get_map, get_maps, text


@dataclass(frozen=True)
class Cluster:
    """Where the client's context points."""

    server: str
    context: str | None
    namespace: str
    """The context's namespace."""

    def __str__(self) -> str:
        return f"{self.server} (context {self.context})" if self.context else self.server


def current_cluster(client: Client) -> Cluster:
    """Return the cluster of the client's context. This reads only the kubeconfig."""
    answer = client.run(*SHOW_CONTEXT)
    config = answer.fields()
    cluster, context = (
        next(iter(get_maps(config.get(key))), {}) for key in ("clusters", "contexts")
    )
    if server := text(get_map(cluster, "cluster").get("server")):
        namespace = get_map(context, "context").get("namespace", "")
        name = text(context.get("name"))
        return Cluster(without_login(server), name, namespace if is_name(namespace) else "default")
    # In a pod with no kubeconfig, the client uses the pod's service account.
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    if host and not client.context and not client.kubeconfig:
        return Cluster(host, None, "default")
    raise UnreachableError(f"no cluster to read: {answer.message or 'no context is set'}")


def server_version(client: Client, cluster: Cluster) -> Answer:
    """Ask for the version, and raise if the cluster does not answer or refuses the login."""
    answer = client.get(urls.VERSION)
    if answer.is_ok and "gitVersion" not in answer.fields():
        answer = Answer("failed", "the answer is not that of a Kubernetes API server")
    is_only_forbidden = answer.outcome == "refused" and "cannot get path" in (answer.message or "")
    if not answer.is_ok and not is_only_forbidden:
        raise UnreachableError(f"cannot read {cluster}: {answer.message or answer.outcome}")
    return answer
