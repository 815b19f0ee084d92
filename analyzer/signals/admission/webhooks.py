"""Find the calls of admission webhooks that fail, and the Services that they go to."""

import re

from analyzer.kinds import WEBHOOKS
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row
from analyzer.signals.admission.refusal import FAILED_CALL, WEBHOOK, Refusal, read_refusal
from analyzer.signals.admission.workloads import refusal_of
from analyzer.signals.indexes import grouped
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

# Webhooks fail whenever their pods restart, so only the end of a log says that one is down.
_CURRENT_LOG_SECONDS = 300
_WEBHOOK_URL = re.compile(r"https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc[:/?\"]")


def failed_call_of(resource: KubeObject) -> Refusal | None:
    """Return the failed call of a webhook that holds an object up, or that a log shows."""
    refusal = None
    if resource.kind in WORKLOAD_KINDS:
        refusal = refusal_of(resource)
    elif resource.kind == WEBHOOK:
        event = resource.event("FailedCall")
        if event and (event["ago"] or 0) <= _CURRENT_LOG_SECONDS:
            refusal = read_refusal(resource, event, event["first_ago"])
    elif failing := _failing_condition(resource):
        refusal = read_refusal(resource, failing, resource.seconds_in(failing))
    return refusal if refusal and refusal.cause == FAILED_CALL else None


@remembered
def failed_calls(snapshot: Snapshot) -> dict[KubeObject | None, list[Refusal]]:
    """Return the failed calls by webhook configuration, those that hold objects up first."""
    conditions = snapshot.rows(CONDITIONS)
    callers = [each for each in snapshot.objects if each in snapshot.events or each in conditions]
    calls = map(failed_call_of, sorted(callers, key=lambda caller: caller.kind == WEBHOOK))
    return grouped((call.refuser, call) for call in calls if call)


def webhook_service(
    configuration: KubeObject, webhook: str | None, message: str = ""
) -> KubeObject | None:
    """Return the Service of a webhook, from its configuration or from the URL in an error."""
    for hook in configuration.rows(WEBHOOKS):
        if hook["webhook"] == webhook and hook["service"]:
            namespace, _, name = hook["service"].partition("/")
            return configuration.snapshot.get("Service", namespace or None, name)
    url = _WEBHOOK_URL.search(message)
    return configuration.snapshot.get("Service", url[2], url[1]) if url else None


def last_error(message: str) -> str:
    """Return a failed call's message from the request on, without the wrappers before it."""
    return re.sub(r'^.*?ailed calling [^"]*"[^"]+": (?:failed to call webhook: )?', "", message)


def _failing_condition(resource: KubeObject) -> Row | None:
    if resource.kind == "Namespace":
        return resource.condition("NamespaceDeletionContentFailure", "True")
    return None if resource.kind == "Pod" else resource.condition("Ready", "False")
