"""Aggregated APIs that are not available."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import KubeObject, LoggedEvent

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


_LOGGED = LoggedEvent(_DISCOVERY_FAILED, "APIService", "FailedDiscovery", _API_SERVICE_NAME)
CHECKS = (WaitCheck(("APIService",), _api_is_unavailable, [_LOGGED]),)
