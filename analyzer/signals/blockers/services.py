"""Services with no endpoints, and the aggregated APIs behind them."""

import polars as pl

from analyzer.schema.detection import Evidence
from analyzer.schema.logs import Message
from analyzer.signals.backends import backends, has_endpoints, is_ready, is_scaled_to_zero
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.listening import LISTENING
from analyzer.signals.refusals import refusal_of
from analyzer.signals.service_mismatches import mismatch_of
from analyzer.signals.snapshot import KubeObject, LoggedEvent
from analyzer.wording import counted

_MISMATCH_STATES = {
    "selector": "its selector matches no pod",
    "target-port": "targets a port that its pods do not declare",
    "protocol": "uses another protocol than its pods",
}
# What the reason of an APIService's condition says about its Service.
_BACKEND_STATES = {
    "ServiceNotFound": "does not exist",
    "ServicePortError": "lacks the APIService's port",
    "EndpointsNotFound": "has no endpoints",
    "MissingEndpoints": "has no endpoints",
    "FailedDiscoveryCheck": "does not answer the API server",
}

# The API server and the controllers try discovery again within a minute.
_CURRENT_LOG_SECONDS = 120
_GROUP_VERSION = r"[a-z][a-z0-9.-]+/v\d\w*"
_UNAVAILABLE = "(?:the server is currently unable to handle the request|stale GroupVersion)"
_DISCOVERY_FAILED = Message(
    "api-discovery-failed",
    (
        "get resource list for ",
        "the complete list of server APIs: ",
        "ing or missing response from",
    ),
    where=rf"{_GROUP_VERSION}: {_UNAVAILABLE}|\S failed with: failing or missing response from",
    fields={
        "object_name": rf"({_GROUP_VERSION}): {_UNAVAILABLE}|(v\d[\w.-]+) failed with: failing",
        "message": rf'({_GROUP_VERSION}: {_UNAVAILABLE}[^,"\n]*)'
        r'|(failing or missing response from .*?)(?:" logger=.*)?$',
    },
)
# Clients name an API `metrics.k8s.io/v1beta1`, and its APIService is `v1beta1.metrics.k8s.io`.
_API_SERVICE_NAME = pl.col("object_name").str.replace(r"^(.+)/(.+)$", "${2}.${1}")


def _is_unreachable(service: KubeObject) -> Wait | None:
    has_no_selector = service.shows("selector") and not service["selector"]
    if has_no_selector or service["type"] == "ExternalName" or service["terminating"]:
        return None
    selected, endpoints = backends(service), has_endpoints(service)
    pods = [each for each in selected if each.kind == "Pod"]
    workloads = [x for x in selected if x.kind != "Pod" and x["desired"] != 0]
    is_up = any(map(is_ready, pods)) or any(x.ready_pods for x in workloads if not x.pods)
    mismatch = mismatch_of(service)
    if (pods or workloads) and not is_up and not (mismatch and mismatch.holds_if_unready):
        has_no_pod = all(each["terminating"] for each in pods)
        on = [*pods, *(each for each in workloads if has_no_pod or _is_refused(each))]
        return Wait("has no ready pod", on=dict.fromkeys(on), only_if_blocked=not service.row)
    if mismatch:
        state, is_unsure = _MISMATCH_STATES[mismatch.cause], not mismatch.is_likely
        return Wait(state, rule="service-unreachable", is_last_resort=is_unsure)
    if is_scaled_to_zero(service):
        on_zero = dict.fromkeys(selected, "scaled to zero")
        return Wait("has no pods", on=on_zero, rule="service-unreachable", is_last_resort=True)
    if endpoints is False and service.row:
        on_pods = dict.fromkeys(pods)  # One that keeps restarting can be ready for a moment.
        return Wait("has no endpoints", on=on_pods, rule="service-unreachable", is_last_resort=True)
    return None


def _is_refused(workload: KubeObject) -> bool:
    return any(refusal_of(x) for x in (workload, *workload.children) if x.kind != "Pod")


def backend_evidence(service: KubeObject | None) -> list[Evidence]:
    """Cite what the input shows behind the Service of a webhook or an aggregated API."""
    if not service or not service.row:
        return []
    selected, selector = backends(service), ",".join(service["selector"] or ())
    if ready := sum(map(is_ready, selected)):
        state = f"has {counted(ready, 'ready pod')}"
    elif is_scaled_to_zero(service):
        state = f"selects {selected[0]}, which is scaled to zero"
    elif has_endpoints(service) is not False:
        return []
    elif selected or not selector:
        state = "has no ready endpoint"
    else:
        state = f"has no endpoints, and no pod in the input has the labels {selector}"
    return [service.cite("Backend", f"{service} {state}")]


def _api_is_unavailable(api: KubeObject) -> Wait | None:
    rule = "api-service-unavailable"
    if unavailable := api.condition("Available", "False"):
        reason = unavailable["reason"]
        return Wait(
            f"not available ({reason})" if reason else "not available",
            on=dict.fromkeys(api.refers_to("backend"), _BACKEND_STATES.get(reason)),
            rule=rule,
            seconds=api.seconds_in(unavailable),
            row=unavailable,
        )
    event = None if api.condition("Available") else api.event("FailedDiscovery")
    if event and (event["ago"] or 0) <= _CURRENT_LOG_SECONDS:
        return Wait(
            "does not answer", on=dict.fromkeys(api.refers_to("backend")), rule=rule, row=event
        )
    return None


CHECKS = (
    WaitCheck(("Service",), _is_unreachable, reads=(LISTENING,)),
    WaitCheck(
        ("APIService",),
        _api_is_unavailable,
        [LoggedEvent(_DISCOVERY_FAILED, "APIService", "FailedDiscovery", _API_SERVICE_NAME)],
    ),
)
