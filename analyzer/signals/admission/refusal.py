"""Read the message in which the API server refuses a request, and find the object behind it."""

import re
from dataclasses import dataclass

from analyzer.kinds import LIMITS, WEBHOOKS
from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject, Snapshot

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
_ABOVE_LIMIT = re.compile(r"must be less than or equal to (\S+) limit")
_NOT_A_FAULT = re.compile(r"because it is being terminated|\" already exists")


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


def read_refusal(refused: KubeObject, row: Row, seconds: float | None = None) -> Refusal | None:
    """Return the refusal in the message of an event or a condition."""
    message = (row["message"] or "").replace('\\"', '"')
    if _NOT_A_FAULT.search(message):
        return None
    if limit_range := _sets_low_default(refused, message):
        return Refusal("limit-range", limit_range, row, message, seconds=seconds)
    for cause, pattern in _CAUSES.items():
        if found := pattern.search(message):
            named = found.groupdict()
            webhook = named.get("name") if cause in (FAILED_CALL, "denied") else None
            return Refusal(cause, _refuser(refused, cause, named), row, message, webhook, seconds)
    is_denied = " is forbidden: " in message
    return Refusal("denied" if is_denied else None, None, row, message, seconds=seconds)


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


def _sets_low_default(refused: KubeObject, message: str) -> KubeObject | None:
    """Return the limit range whose default limit is below a pod's request, which is invalid."""
    found = _ABOVE_LIMIT.search(message)
    for each in refused.snapshot.listed("LimitRange", refused.namespace) if found else ():
        defaults = (x for x in each.rows(LIMITS) if x["default_limit"])
        if found and any(x["resource"] == found[1] for x in defaults):
            return each
    return None


def _configuration(snapshot: Snapshot, webhook: str) -> KubeObject:
    """Return the configuration that holds a webhook. Several may use one name."""
    holders = [
        (configuration, hook)
        for configuration, hooks in snapshot.rows(WEBHOOKS).items()
        for hook in hooks
        if hook["webhook"] == webhook
    ]

    def rank(holder: tuple[KubeObject, Row]) -> tuple[bool, bool, str]:
        configuration, hook = holder
        covers_pods = "pods" in (hook["resources"] or ())
        return hook["failure_policy"] == "Ignore", not covers_pods, str(configuration)

    return min(holders, key=rank)[0] if holders else snapshot.get(WEBHOOK, None, webhook)
