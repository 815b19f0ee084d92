"""The API server cannot call an admission webhook, and so rejects the requests that it covers.

Evidence: `failed calling webhook` in a controller's event or condition, in a log or in kubectl's
error. The chain goes on to the webhook's Service and pods; if one of those is stuck for a reason of
its own, that is reported instead. A webhook that rejects its own pods is a cycle. A webhook with
`failurePolicy: Fail` and no backend is a lead, even if no call is seen to fail.

Look-alikes: a webhook that fails open blocks nothing. One that answers `denied the request` works;
see `pods-not-created`.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Missing,
    Root,
    Tables,
    cite,
    kinds,
    listed,
    root_rule,
    rows_of,
)
from analyzer.signals.backends import has_endpoints
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.admission import call_failure, current_calls, is_repaired
from analyzer.signals.blockers.services import backend_evidence
from analyzer.signals.refusals import last_error, webhook_service

_PROBLEMS = {
    "no-endpoints": "has no endpoints",
    "no-service": "has no Service",
    "wrong-port": "calls a port that its Service lacks",
    "certificate": "fails the certificate check",
    "timeout": "does not answer in time",
    "refused": "refuses connections",
    None: "cannot be called",
}


def describe(root: Root, limits: Limits) -> Detection:
    configuration, service = root.object, next(iter(root.wait.on), None)
    if calls := current_calls(configuration):
        webhook, cause = calls[0].webhook, call_failure(calls[0].message)
        evidence = [cite(calls[0].row, "Fails", last_error(calls[0].message))]
    else:
        webhook = (root.wait.row or {})["webhook"]
        cause = "no-service" if service and service.presence == "absent" else "no-endpoints"
        evidence = [root.cite("Policy", "failurePolicy is Fail; the input shows no failed call")]
    repaired = service is not None and is_repaired(service, cause)
    is_proven = calls and (root.blocked or (service and has_endpoints(service) is False))
    title = f"Webhook {webhook} {'has endpoints again' if repaired else _PROBLEMS[cause]}"
    if root.is_in_cycle:
        title = f"Webhook {webhook} is down, and rejects its own pods"
    elif held := [str(each) for each in root.workloads]:
        title += (
            f", but {listed(held, 1)} still waits"
            if repaired
            else f", which blocks {listed(held, 1)}"
        )
    return Detection(
        title=title,
        severity="low" if repaired else "high" if root.is_in_cycle else root.severity,
        confidence="confirmed" if is_proven else "possible",
        subject=configuration.subject,
        identity=webhook,
        evidence=[*evidence, *backend_evidence(service), *_scope(configuration, webhook)],
        facts={
            "cause": cause,
            "webhook": webhook,
            "configuration": f"{configuration.kind.lower()}/{configuration.name}"
            if configuration.row
            else None,
            "service": service and service.name,
            "service_namespace": service and service.namespace,
        },
        tags=[
            tag
            for tag, applies in {
                "cycle": root.is_in_cycle,
                "repaired": repaired,
                "no-configuration": not configuration.row,
                "backend-unknown": service
                and service.presence == "unknown"
                and cause != "no-service",
            }.items()
            if applies
        ],
    )


def _scope(configuration: KubeObject, webhook: str | None) -> list[Evidence]:
    return [
        cite(hook, "Covers", f"{listed(hook['operations'])} of {listed(hook['resources'])}")
        for hook in configuration.rows(kinds.WEBHOOKS)
        if hook["webhook"] == webhook and hook["operations"] and hook["resources"]
    ]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    for configuration, hooks in blocker_graph(tables).snapshot.rows(kinds.WEBHOOKS).items():
        for hook in hooks:
            service = webhook_service(configuration, hook["webhook"])
            if hook["failure_policy"] == "Ignore" or (service and has_endpoints(service)):
                yield rows_of([configuration])
            else:
                yield Missing(f"the backend of webhook {hook['webhook']} is not in the input")


RULE = root_rule("webhook-failing", (), describe, looks_at=looks_at)
