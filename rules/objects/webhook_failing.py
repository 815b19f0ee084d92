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
    Confidence,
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
from analyzer.signals.admission.webhooks import last_error, webhook_service
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.webhooks import call_failure, current_calls, is_repaired
from analyzer.signals.services.backends import backend_evidence, has_endpoints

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
    tags = {
        "by-url": not service,
        "cycle": root.is_in_cycle,
        "repaired": repaired,
        "no-configuration": not configuration.row,
        "backend-unknown": service and service.presence == "unknown",
    }
    return Detection(
        title=f"Webhook {webhook} {_problem(root, cause, repaired)}",
        severity="low" if repaired else "high" if root.is_in_cycle else root.severity,
        confidence=_confidence(root, service, limits) if calls else "possible",
        subject=configuration.subject,
        identity=webhook,
        evidence=[*evidence, *backend_evidence(service), *_scope(configuration, webhook)],
        facts={
            "cause": cause,
            "webhook": webhook,
            "configuration": configuration.row and configuration.kubectl_name,
            "service": service and service.name,
            "service_namespace": service and service.namespace,
        },
        tags=[tag for tag, applies in tags.items() if applies],
    )


def _problem(root: Root, cause: str | None, repaired: bool) -> str:
    if root.is_in_cycle:
        return "is down, and rejects its own pods"
    held = listed([str(each) for each in root.workloads], most=1)
    if repaired:
        waiting = f"has endpoints again, but {held} has not been retried"
        return waiting if held else "had no endpoints"
    return f"{_PROBLEMS[cause]}, which blocks {held}" if held else _PROBLEMS[cause]


def _confidence(root: Root, service: KubeObject | None, limits: Limits) -> Confidence:
    if root.blocked or (service and has_endpoints(service) is False):
        return "confirmed"
    # An error that kubectl printed has no time, and counts as lasting.
    return "possible" if root.wait.is_shorter_than(limits["lasting_seconds"]) else "probable"


def _scope(configuration: KubeObject, webhook: str | None) -> list[Evidence]:
    return [
        cite(hook, "Covers", f"{listed(hook['operations'])} of {listed(hook['resources'])}")
        for hook in configuration.rows(kinds.WEBHOOKS)
        if hook["webhook"] == webhook and hook["operations"] and hook["resources"]
    ]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    judged = []
    for configuration, hooks in blocker_graph(tables).snapshot.rows(kinds.WEBHOOKS).items():
        for hook in hooks:
            service = webhook_service(configuration, hook["webhook"])
            if hook["failure_policy"] == "Ignore" or (service and has_endpoints(service)):
                judged.append(configuration)
            else:
                yield Missing(f"the backend of webhook {hook['webhook']} is not in the input")
    yield rows_of(judged)


RULE = root_rule("webhook-failing", (), describe, looks_at=looks_at)
