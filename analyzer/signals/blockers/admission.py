"""Controllers whose pods the API server refuses, and the webhooks that it calls."""

import re

from analyzer.kinds import WEBHOOKS
from analyzer.schema.logs import Message
from analyzer.signals.backends import has_endpoints
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.refusals import (
    FAILED_CALL,
    WEBHOOK,
    Refusal,
    failed_call_of,
    failed_calls,
    read_refusal,
    refusal_of,
    webhook_service,
)
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject, LoggedEvent

WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", WEBHOOK)

_REFUSER_STATES = {
    "quota": "refuses the pods",
    "service-account": "does not exist",
    "limit-range": "refuses the pods' requests or limits",
    "denied": "denies the pods",
}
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

_QUOTE = r'\\*"'
_KUBECTL_REFUSED = Message(
    "pod-refused",
    ("Error from server", 'The pods "'),
    where=r'[Pp]ods "[^"]+" is (?:forbidden|invalid): .*(?:quota|service account|PodSecurity'
    r"|validate against any| per (?:Container|Pod) is |denied request)",
    unless="operation is not allowed",  # About `exec` or `attach`.
    fields={"object_name": r'ods "([^"]+)" is ', "message": r'(pods "[^"]+" is .*)'},
)
_REPLICA_SET_REFUSED = Message(
    "replica-set-refused",
    (" failed with pods ",),
    where=rf"[Ss]ync {_QUOTE}\S+ failed with pods \S+ is forbidden",
    fields={
        "object_namespace": rf"ync {_QUOTE}([\w-]+)/",
        "object_name": rf"ync {_QUOTE}[\w-]+/([\w.-]+)",
        "message": r'failed with (pods .*?)(?:" logger=.*)?$',
    },
)
# A call that fails open is logged in the same words, but without these.
_CALL_FAILED = Message(
    "webhook-call-failed",
    ("Internal error occurred: failed calling", "Failed calling webhook, failing closed"),
    unless=r'Event\(v1\.ObjectReference|"Event occurred"|\(dry run\)',
    fields={
        "object_name": rf"failed calling (?:admission )?webhook {_QUOTE}([\w.-]+)",
        "message": r'(failed calling (?:admission )?webhook .*?)(?:"[ ,]"?\w+"?[=:].*)?$',
    },
)


def call_failure(message: str) -> str | None:
    """Return why a webhook could not be called, such as `timeout`."""
    return next((x for x, (words, _) in _CALL_FAILURES.items() if re.search(words, message)), None)


def current_calls(configuration: KubeObject) -> list[Refusal]:
    """Return the failed calls of a configuration's webhooks."""
    return failed_calls(configuration.snapshot).get(configuration, [])


def pod_refusal(refused: KubeObject) -> Refusal | None:
    """Return why a workload's pods, or a pod that kubectl was to create, are refused."""
    if refused.kind != "Pod":
        return refusal_of(refused)
    events = () if refused.row else refused.events
    event = next((each for each in events if each["reason"] == "FailedCreate"), None)
    return read_refusal(refused, event) if event else None


def _is_refused(controller: KubeObject) -> Wait | None:
    if not (refusal := pod_refusal(controller)):
        return None
    # A Deployment repeats the condition of its ReplicaSet. Whichever has the message counts.
    children = (x for x in controller.children if x.kind in WORKLOAD_KINDS)
    if any(each.message or not refusal.message for each in filter(None, map(refusal_of, children))):
        return None
    on: dict[KubeObject, str | None] = {}
    if refusal.refuser:
        on[refusal.refuser] = _refuser_state(refusal.refuser, refusal.cause)
    elif controller.namespace and (level := re.search(r'PodSecurity "(\w+)', refusal.message)):
        namespace = controller.snapshot.get("Namespace", None, controller.namespace)
        on[namespace] = f"enforces Pod Security level {level[1]}"
    return Wait(
        "is refused" if controller.kind == "Pod" else "cannot create pods",
        on=on,
        rule=None if refusal.cause == FAILED_CALL else "pods-not-created",
        seconds=refusal.seconds,
        row=refusal.row,
    )


def _refuser_state(refuser: KubeObject, cause: str | None) -> str | None:
    if cause == "service-account" and refuser.row:
        return "exists now"
    return _REFUSER_STATES.get(cause or "")


def _waits_for_webhook(resource: KubeObject) -> Wait | None:
    if resource.kind in (*WORKLOAD_KINDS, WEBHOOK, "Namespace"):
        return None
    if not (call := failed_call_of(resource)) or not call.refuser:
        return None
    return Wait("not ready", on={call.refuser: None}, seconds=call.seconds, row=call.row)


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


def is_repaired(service: KubeObject, cause: str | None) -> bool:
    """Return True if a Service has the endpoints that a failed call did not find."""
    return cause in ("no-endpoints", "no-service") and bool(has_endpoints(service))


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


CHECKS = (
    WaitCheck(
        (*WORKLOAD_KINDS, "Pod"),
        _is_refused,
        logged=(
            LoggedEvent(_KUBECTL_REFUSED, "Pod", "FailedCreate"),
            LoggedEvent(_REPLICA_SET_REFUSED, "ReplicaSet", "FailedCreate"),
        ),
    ),
    WaitCheck(WEBHOOK_KINDS, _cannot_be_called, [LoggedEvent(_CALL_FAILED, WEBHOOK, "FailedCall")]),
    WaitCheck(None, _waits_for_webhook),
)
