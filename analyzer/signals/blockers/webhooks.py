"""Admission webhooks that cannot be called, and the objects that wait for them."""

import re

from analyzer.kinds import WEBHOOKS
from analyzer.schema.logs import Message
from analyzer.signals.admission.refusal import WEBHOOK, Refusal
from analyzer.signals.admission.webhooks import failed_call_of, failed_calls, webhook_service
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.services.backends import has_endpoints
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject, LoggedEvent

_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", WEBHOOK)
# Each cause of a failed call: how the API server words it, and the state of the webhook's Service.
_CALL_FAILURES = {
    "no-endpoints": (r"no endpoints available for service", "has no endpoints"),
    "no-service": (r'service "[^"]+" not found', "does not exist"),
    "wrong-port": (r"no service port \S+ found for service", "lacks the webhook's port"),
    "certificate": (r"x509: |tls: |unable to load root certificates", "fails the TLS handshake"),
    "timeout": (
        r"deadline exceeded|i/o timeout|Timeout exceeded|handshake timeout",
        "does not answer",
    ),
    "refused": (r"connection refused|no route to host", "refuses connections"),
}

# A call that fails open is logged in the same words, but without these.
_CALL_FAILED = Message(
    "webhook-call-failed",
    ("Internal error occurred: failed calling", "Failed calling webhook, failing closed"),
    unless=r'Event\(v1\.ObjectReference|"Event occurred"|\(dry run\)',
    fields={
        "object_name": r'failed calling (?:admission )?webhook \\*"([\w.-]+)',
        "message": r'(failed calling (?:admission )?webhook .*?)(?:"[ ,]"?\w+"?[=:].*)?$',
    },
)


def call_failure(message: str) -> str | None:
    """Return why a webhook could not be called, such as `timeout`."""
    return next((x for x, (words, _) in _CALL_FAILURES.items() if re.search(words, message)), None)


def current_calls(configuration: KubeObject) -> list[Refusal]:
    """Return the failed calls of a configuration's webhooks."""
    return failed_calls(configuration.snapshot).get(configuration, [])


def is_repaired(service: KubeObject, cause: str | None) -> bool:
    """Return True if a Service has the endpoints that a failed call did not find."""
    return cause in ("no-endpoints", "no-service") and bool(has_endpoints(service))


def _cannot_be_called(configuration: KubeObject) -> Wait | None:
    for call in current_calls(configuration):
        service = webhook_service(configuration, call.webhook, call.message)
        cause = call_failure(call.message)
        state = _CALL_FAILURES[cause][1] if cause else None
        if service and is_repaired(service, cause):
            state = "has endpoints now"
        return Wait(
            f"webhook {call.webhook} cannot be called" if configuration.row else "cannot be called",
            on={service: state} if service else {},
            rule="webhook-failing",
            seconds=call.seconds,
            row=call.row,
        )
    return _has_no_backend(configuration)


def _has_no_backend(configuration: KubeObject) -> Wait | None:
    """Return a wait for a webhook that would fail, though the input shows no failed call."""
    for hook in configuration.rows(WEBHOOKS) if configuration.row else ():
        service = webhook_service(configuration, hook["webhook"])
        if hook["failure_policy"] != "Fail" or not service:
            continue
        if service.presence == "absent" or has_endpoints(service) is False:
            state = f"webhook {hook['webhook']} has no backend"
            return Wait(state, on={service: None}, rule="webhook-failing", row=hook)
    return None


def _waits_for_webhook(resource: KubeObject) -> Wait | None:
    if resource.kind in (*WORKLOAD_KINDS, WEBHOOK, "Namespace"):
        return None
    if not (call := failed_call_of(resource)) or not call.refuser:
        return None
    return Wait("not ready", on={call.refuser: None}, seconds=call.seconds, row=call.row)


CHECKS = (
    WaitCheck(_KINDS, _cannot_be_called, [LoggedEvent(_CALL_FAILED, WEBHOOK, "FailedCall")]),
    WaitCheck(None, _waits_for_webhook),
)
