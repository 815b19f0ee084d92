"""Why the API server refuses to create a pod, or cannot call an admission webhook."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from analyzer.kinds import LIMITS, QUOTA_RESOURCES, WEBHOOKS
from analyzer.kinds.values import quantity
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row
from analyzer.signals.snapshot import CURRENT_SECONDS, WORKLOAD_KINDS, KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

WEBHOOK = "Webhook"
"""The kind that stands for a webhook whose configuration is not in the input."""
FAILED_CALL = "failed-call"
"""The cause of a refusal that no policy decided: a webhook could not be called."""

_CAUSES = {
    cause: re.compile(pattern)
    for cause, pattern in {
        FAILED_CALL: r'ailed calling (?:admission )?webhook "(?P<name>[^"]+)"',
        # A webhook may use any words, so it comes before the built-in admission plugins.
        "denied": r'admission webhook "(?P<name>[^"]+)" denied the request'
        r"|ValidatingAdmissionPolicy '(?P<policy>[^']+)'",
        "quota": r"(?:[Ee]xceeded quota|[Ff]ailed quota|unknown for quota): (?P<name>[\w.-]+)"
        r"|insufficient quota to ",
        "service-account": r"(?:looking up service|token found for service) account "
        r'"?(?:(?P<namespace>[\w-]+)/)?(?P<name>[\w.-]+)',
        "pod-security": r"violates PodSecurity|unable to validate against any|PodSecurityPolicy: ",
        "limit-range": r"(?:maximum|minimum) (?P<resource>\S+) usage per \w+ is "
        r"(?P<bound>\w[\w.]*\b)"
        r"|(?P<ratio_of>[\w./-]+) max limit to request ratio per ",
        "invalid-spec": r'" is invalid: ',
    }.items()
}
# Webhooks fail whenever their pods restart, so only the end of a log says that one is down.
_CURRENT_LOG_SECONDS = 300
_NOT_A_FAULT = re.compile(r"because it is being terminated|\" already exists")
_WEBHOOK_URL = re.compile(r"https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc[:/?\"]")
_NEEDED_BY_EVERY_POD = re.compile(r"(?:count/)?pods|(?:requests\.|limits\.)?(?:cpu|memory)")


@dataclass(frozen=True)
class Refusal:
    """The API server's answer to the last attempt to create a pod."""

    cause: str | None
    refuser: KubeObject | None
    """The quota, service account, namespace, limit range, policy or webhook configuration."""
    row: Row
    """The event or condition that shows it."""
    message: str = ""
    """Empty if the input lacks it. The cause is then inferred."""
    webhook: str | None = None
    seconds: float | None = None
    """How long pods have been refused."""


def refusal_of(controller: KubeObject) -> Refusal | None:
    """Return why a workload cannot create its pods now. Old refusals do not count."""
    if controller["terminating"] or has_its_pods(controller):
        return None
    failure = _create_failure(controller)
    event = controller.event("FailedCreate", "ReplicaSetCreateError")
    if event and not failure and not _is_current(controller, event):
        event = None
    if not failure and not event:
        return _infer_from_counts(controller)
    seconds = controller.seconds_in(failure) if failure else None
    if seconds is None and event:
        attempts = (x["first_ago"] for x in controller.events if x["reason"] == event["reason"])
        seconds = max(filter(None, attempts), default=event["first_ago"])
    # The condition keeps the first error, so an event is more recent.
    rows = [each for each in (event, failure) if each]
    if told := next((each for each in rows if each["message"]), None):
        return read_refusal(controller, told, seconds)
    return _infer(controller, rows[0], seconds)


def read_refusal(refused: KubeObject, row: Row, seconds: float | None = None) -> Refusal | None:
    """Return the refusal in the message of an event or a condition."""
    message = (row["message"] or "").replace('\\"', '"')
    if _NOT_A_FAULT.search(message):
        return None
    for cause, pattern in _CAUSES.items():
        if found := pattern.search(message):
            named = found.groupdict()
            webhook = named.get("name") if cause in (FAILED_CALL, "denied") else None
            return Refusal(cause, _refuser(refused, cause, named), row, message, webhook, seconds)
    is_denied = " is forbidden: " in message
    return Refusal("denied" if is_denied else None, None, row, message, seconds=seconds)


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
    found = defaultdict(list)
    callers = (
        x for x in snapshot.objects if x in snapshot.events or x in snapshot.rows(CONDITIONS)
    )
    for each in sorted(callers, key=lambda caller: caller.kind == WEBHOOK):
        if call := failed_call_of(each):
            found[call.refuser].append(call)
    return dict(found)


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


def _failing_condition(resource: KubeObject) -> Row | None:
    if resource.kind == "Namespace":
        return resource.condition("NamespaceDeletionContentFailure", "True")
    return None if resource.kind == "Pod" else resource.condition("Ready", "False")


def _create_failure(controller: KubeObject) -> Row | None:
    conditions = (
        controller.condition("ReplicaFailure", "True"),
        controller.condition("Progressing", "False"),
    )
    reasons = ("FailedCreate", "ReplicaSetCreateError")
    return next((each for each in conditions if each and each["reason"] in reasons), None)


def has_its_pods(controller: KubeObject) -> bool:
    """Return True if the state of a workload, or of its owner, shows that no pod is missing."""
    if controller.kind == "Job":
        has_ended = any(controller.condition(each, "True") for each in ("Complete", "Failed"))
        return has_ended or bool(controller["suspended"] or controller["completed"])
    desired = controller["desired"]
    if desired is None:
        outer = controller.workload
        return outer is not controller and has_its_pods(outer)
    created = [controller[each] for each in ("current", "updated") if controller[each] is not None]
    return bool(min(created, default=controller.ready_pods or 0) >= desired)


def _is_current(controller: KubeObject, failed: Row) -> bool:
    """Return True if a refusal was the last attempt of a controller that sets no condition."""
    if controller.kind != "StatefulSet" and _lacks_pods(controller):
        return True
    ago = failed["ago"] or 0
    return ago <= CURRENT_SECONDS and not any(
        each["reason"] == "SuccessfulCreate"
        and (each["ago"] or 0) <= ago
        and " Claim " not in each["message"]
        for each in controller.events
    )


def _lacks_pods(controller: KubeObject) -> bool:
    desired, created = controller["desired"], controller["current"]
    return desired is not None and created is not None and created < desired


def _infer_from_counts(controller: KubeObject) -> Refusal | None:
    """Return a refusal for missing pods, from a table that shows no conditions."""
    is_table = controller["form"] == "table" and controller.kind != "Deployment"
    if not (controller.row and is_table and _lacks_pods(controller)):
        return None
    inferred = _infer(controller, controller.row, controller.age)
    return inferred if inferred.cause else None


def _infer(controller: KubeObject, row: Row, seconds: float | None) -> Refusal:
    """Return a refusal whose message is not in the input, with the cause that objects suggest."""
    for account in controller.refers_to("service-account"):
        if account.presence in ("absent", "probably-absent"):
            return Refusal("service-account", account, row, seconds=seconds)
    for quota in controller.snapshot.listed("ResourceQuota", controller.namespace):
        if not quota["scopes"] and any(used_up(quota)):
            return Refusal("quota", quota, row, seconds=seconds)
    return Refusal(None, None, row, seconds=seconds)


def used_up(quota: KubeObject) -> Iterator[Row]:
    """Yield the resources that pods need and of which a quota has nothing left."""
    for each in quota.rows(QUOTA_RESOURCES):
        used, hard = quantity(each["used"]), quantity(each["hard"])
        is_needed = _NEEDED_BY_EVERY_POD.fullmatch(each["resource"] or "")
        if is_needed and used is not None and hard is not None and used >= hard:
            yield each


def _refuser(refused: KubeObject, cause: str, named: dict[str, str | None]) -> KubeObject | None:
    snapshot, name = refused.snapshot, named.get("name")
    namespace = refused.namespace or named.get("namespace")
    if cause == "quota" and name:
        return snapshot.get("ResourceQuota", namespace, name)
    if cause == "service-account":
        return snapshot.get("ServiceAccount", namespace, name)
    if cause == "limit-range":
        return _limit_range(refused, named["resource"] or named["ratio_of"], named["bound"])
    if policy := named.get("policy"):
        return snapshot.get("ValidatingAdmissionPolicy", None, policy)
    return _configuration(snapshot, name) if name else None


def _limit_range(refused: KubeObject, resource: str | None, bound: str | None) -> KubeObject | None:
    """Return the limit range that sets a bound. The API server's message does not name it."""
    for each in refused.snapshot.listed("LimitRange", refused.namespace):
        for item in each.rows(LIMITS):
            sets_it = bound in (item["min"], item["max"]) if bound else item["max_ratio"]
            if item["resource"] == resource and sets_it:
                return each
    return None


def _configuration(snapshot: Snapshot, webhook: str) -> KubeObject:
    """Return the configuration that holds a webhook. Several may use one name."""
    holders = [
        (
            hook["failure_policy"] == "Ignore",
            "pods" not in (hook["resources"] or ()),
            str(each),
            each,
        )
        for each, hooks in snapshot.rows(WEBHOOKS).items()
        for hook in hooks
        if hook["webhook"] == webhook
    ]
    best = min(holders, key=lambda holder: holder[:3], default=None)
    return best[-1] if best else snapshot.get(WEBHOOK, None, webhook)


def has_room(resource: Row, requested: str | None) -> bool:
    """Return True if a quota certainly has the requested amount of one resource left."""
    used, hard, more = map(quantity, (resource["used"], resource["hard"], requested))
    return used is not None and hard is not None and more is not None and used + more <= hard


def last_error(message: str) -> str:
    """Return a failed call's message from the request on, without the wrappers before it."""
    return re.sub(r'^.*?ailed calling [^"]*"[^"]+": (?:failed to call webhook: )?', "", message)
