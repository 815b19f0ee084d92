"""An aggregated API is not available. That breaks discovery, and stalls namespace deletions.

Evidence: the APIService's condition `Available=False`, or a client's or the API server's error
about its discovery. The chain goes on to its Service and pods; if one of those is stuck for a
reason of its own, that is reported instead.

Look-alikes: an API whose server is starting or rolling out.
"""

from analyzer.rulekit import Detection, Limits, Root, kinds, listed, root_rule
from analyzer.signals.services.backends import backend_evidence

_PROBLEMS = {
    "ServiceNotFound": ": its Service does not exist",
    "ServicePortError": ": its Service lacks the port",
    "EndpointsNotFound": ": its Service has no endpoints",
    "MissingEndpoints": ": its Service has no endpoints",
    "FailedDiscoveryCheck": ": its server does not answer",
}


def describe(root: Root, limits: Limits) -> Detection:
    api, service = root.object, next(iter(root.wait.on), None)
    shown = root.wait.row or {}
    reason = shown["reason"] if api.condition("Available") else None
    evidence = [root.cite("Says", shown["message"] or root.wait.state), *backend_evidence(service)]
    namespaces = [each for each in root.blocked if each.kind == "Namespace"]
    if names := listed([each.name or "a namespace" for each in namespaces]):
        evidence.append(namespaces[0].cite("Blocks", f"the deletion of {names}"))
    is_unseen = service and service.presence == "unknown" and reason != "ServiceNotFound"
    tags = {
        "no-answer": reason == "FailedDiscoveryCheck",
        "api-unknown": not service,
        "backend-unknown": is_unseen,
        "blocks-deletion": namespaces,
    }
    return Detection(
        title=f"APIService {api.name} is not available{_PROBLEMS.get(reason or '', '')}",
        severity="high" if len(namespaces) > 1 else "medium",
        confidence="confirmed" if reason else "probable" if root.blocked else "possible",
        subject=api.subject,
        evidence=evidence,
        why="Until it answers, clients cannot list all APIs, and no namespace can be deleted.",
        facts={
            "reason": reason,
            "service": service and service.name,
            "service_namespace": service and service.namespace,
        },
        tags=[tag for tag, applies in tags.items() if applies],
    )


RULE = root_rule("api-service-unavailable", (kinds.API_SERVICES,), describe)
