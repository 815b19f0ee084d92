"""Find the Secret or ConfigMap without which a pod cannot start."""

import re
from dataclasses import dataclass

from analyzer.kinds import VOLUMES
from analyzer.schema.table import Row
from analyzer.signals.blockers.pod_state import (
    AFTER_SANDBOX,
    SANDBOX_FAILURES,
    current_event,
    is_creating,
)
from analyzer.signals.blockers.start_failures import start_failure
from analyzer.signals.object_evidence import message_of
from analyzer.signals.snapshot import KubeObject

_NOT_FOUND = re.compile(r'\b(?P<kind>secret|configmap)s? "(?P<name>[\w.-]+)" not found')
_NO_KEY = re.compile(
    r"find key (?P<key>\S+) in (?P<kind>Secret|ConfigMap) [\w-]+/(?P<name>[\w.-]+)"
)
_OWN_ERROR = re.compile(r'(?:[")] |with): (?:\[(?:.*, )?)?$')
_NO_KEY_IN_VOLUME = re.compile(r"references non-existent (secret|config) key(?:: ([\w.-]+))?")


@dataclass(frozen=True)
class MissingConfig:
    """A Secret or ConfigMap that a pod needs, and that does not exist or lacks a key."""

    source: KubeObject
    key: str | None
    report: Row | None
    """The message that says so; None if the source is only missing from a list."""

    @property
    def state(self) -> str:
        return f"has no key {self.key}" if self.key else "does not exist"


def missing_config(pod: KubeObject) -> MissingConfig | None:
    """Return the Secret or ConfigMap that a container's environment or a volume waits for."""
    if failure := start_failure(pod):
        if failure.is_pull or failure.reason not in (None, "CreateContainerConfigError"):
            return None
        reports, needed = failure.reports, pod.refers_to("environment")
    elif not pod.row or is_creating(pod):
        failed = current_event(pod, "FailedMount", ended_by=(*AFTER_SANDBOX, *SANDBOX_FAILURES))
        reports = [each for each in pod.events if failed and each["reason"] == "FailedMount"]
        # The kubelet mounts volumes first. If it got further, a list that lacks one was trimmed.
        is_mounted = current_event(pod, *AFTER_SANDBOX, *SANDBOX_FAILURES) is not None
        needed = [each for each in _mounted(pod) if each.presence == "absent" and not is_mounted]
    else:
        return None
    named = filter(None, (_named_config(pod, report) for report in reports))
    # The kubelet tries again only after a while, so its last error may name what now exists.
    if found := next((x for x in named if x.key or x.source.presence != "present"), None):
        return found
    unlisted = [each for each in needed if each.presence.endswith("absent")]
    return MissingConfig(unlisted[0], None, None) if unlisted and not reports else None


def _named_config(pod: KubeObject, report: Row) -> MissingConfig | None:
    message = message_of(report)
    if found := _NO_KEY.search(message) or _NOT_FOUND.search(message):
        if "MountVolume" in message and not _OWN_ERROR.search(message[: found.start()]):
            return None  # A storage driver's own Secret, which may be in any namespace.
        kind = "Secret" if found["kind"].lower() == "secret" else "ConfigMap"
        source = pod.snapshot.get(kind, pod.namespace, found["name"])
        return MissingConfig(source, found.groupdict().get("key"), report)
    if found := _NO_KEY_IN_VOLUME.search(message):
        volumes = (x for x in pod.rows(VOLUMES) if f'volume "{x["volume"]}"' in message)
        name = next((each["secret"] or each["config_map"] for each in volumes), None)
        kind = "Secret" if found[1] == "secret" else "ConfigMap"
        return MissingConfig(pod.snapshot.get(kind, pod.namespace, name), found[2] or "?", report)
    return None


def _mounted(pod: KubeObject) -> list[KubeObject]:
    required = {x["secret"] or x["config_map"] for x in pod.rows(VOLUMES) if not x["optional"]}
    return [each for each in pod.refers_to("mounts") if each.name in required]
