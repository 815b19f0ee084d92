"""What keeps a deleted namespace: its content, or an API that does not answer."""

import re

from analyzer.kinds import BUILT_IN
from analyzer.schema.table import Row
from analyzer.signals.admission.webhooks import failed_call_of
from analyzer.signals.blockers.deletion.obstacle import (
    CLAIM_PROTECTION,
    FOREGROUND,
    Obstacle,
    instances,
    waits_for,
)
from analyzer.signals.indexes import grouped
from analyzer.signals.object_evidence import message_of
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered
from analyzer.wording import listed

# What the namespace controller writes into a namespace's conditions.
_FAILED_API = re.compile(r"([a-z][a-z0-9.-]+)/(v\d\w*): ")
_REMAINING = re.compile(r"([a-z0-9]+)\.([a-z0-9.-]*) has (\d+) resource instances")
_FINALIZER = re.compile(r"(\S+) in \d+ resource instances")
_ONLY_WAITING = re.compile(r"1 remaining: unexpected items still remain")
_CONVERSION_SERVICE = re.compile(r"conversion webhook .*?https://([\w-]+)\.([\w-]+)\.svc")


def namespace_obstacle(namespace: KubeObject) -> Obstacle | None:
    """Return what keeps a namespace, or None if it is not being deleted."""
    discovery, failure, finalizers, content = (
        namespace.condition(f"Namespace{each}", "True")
        for each in (
            "DeletionDiscoveryFailure",
            "DeletionContentFailure",
            "FinalizersRemaining",
            "ContentRemaining",
        )
    )
    if not (namespace["terminating"] or discovery or failure or finalizers or content):
        return None
    get, left = namespace.snapshot.get, _content_of(namespace, content)
    if discovery:
        failed = _FAILED_API.findall(message_of(discovery))
        apis = {get("APIService", None, f"{v}.{group}"): "fails discovery" for group, v in failed}
        names = listed([f"{group}/{version}" for group, version in failed], most=2)
        reason = f"API {names} does not answer" if failed else "API discovery fails"
        return Obstacle("api-unavailable", reason, on={**apis, **left}, row=discovery)
    if failure and not _ONLY_WAITING.search(message_of(failure)):
        if service := _CONVERSION_SERVICE.search(message_of(failure)):
            left = {get("Service", service[2], service[1]): None, **left}
        elif (call := failed_call_of(namespace)) and call.refuser:
            left = {call.refuser: None, **left}
        return Obstacle("teardown-failed", "its content cannot be deleted", on=left, row=failure)
    named = _FINALIZER.findall(message_of(finalizers)) if finalizers else []
    if named := [each for each in named if each not in (FOREGROUND, CLAIM_PROTECTION)]:
        reason = f"its content {waits_for(named)}"
        return Obstacle("finalizer", reason, on=left, row=finalizers, finalizers=named)
    if left or content:
        return Obstacle(None, "objects are left in it", on=left, row=content)
    own = [*(namespace["finalizers"] or ()), *(namespace["spec_finalizers"] or ())]
    if own := [each for each in own if each != "kubernetes"]:
        return Obstacle("finalizer", waits_for(own), finalizers=own)
    return Obstacle(None, "the input does not show why")


def _content_of(namespace: KubeObject, remaining: Row | None) -> dict[KubeObject, str | None]:
    """Return what is left in a namespace. A nameless object stands for a kind that is not shown."""
    inside = _by_namespace(namespace.snapshot).get(namespace.name, [])
    left: dict[KubeObject, str | None] = {each: None for each in inside if each["terminating"]}
    for plural, group, count in _REMAINING.findall(message_of(remaining) if remaining else ""):
        if shown := instances(inside, plural, group):
            left |= {each: "is left" for each in shown if each not in left}
        else:
            kind = BUILT_IN.named(f"{plural}.{group}" if group else plural).kind
            left[namespace.snapshot.get(kind, namespace.name, None)] = (
                f"{count} left, not in the input"
            )
    return left


@remembered
def _by_namespace(snapshot: Snapshot) -> dict[str | None, list[KubeObject]]:
    return grouped((x.namespace, x) for x in snapshot.objects if x.row and x.namespace)
