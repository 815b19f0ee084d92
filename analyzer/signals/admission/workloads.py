"""Find why a workload cannot create its pods now."""

import re
from collections.abc import Iterator

from analyzer.kinds import QUOTA_RESOURCES
from analyzer.kinds.values import quantity
from analyzer.schema.table import Row
from analyzer.signals.admission.refusal import Refusal, read_refusal
from analyzer.signals.snapshot import CURRENT_SECONDS, KubeObject

_NEEDED_BY_EVERY_POD = re.compile(r"(?:count/)?pods|(?:requests\.|limits\.)?(?:cpu|memory)")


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
        attempts = (x for x in controller.events if x["reason"] == event["reason"])
        seconds = controller.seconds_recurring(max(attempts, key=lambda x: x["first_ago"] or 0))
    # The condition keeps the first error, so an event is more recent.
    rows = [each for each in (event, failure) if each]
    if told := next((each for each in rows if each["message"]), None):
        return read_refusal(controller, told, seconds)
    return _infer(controller, rows[0], seconds)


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


def used_up(quota: KubeObject) -> Iterator[Row]:
    """Yield the resources that pods need and of which a quota has nothing left."""
    for each in quota.rows(QUOTA_RESOURCES):
        used, hard = quantity(each["used"]), quantity(each["hard"])
        is_needed = _NEEDED_BY_EVERY_POD.fullmatch(each["resource"] or "")
        if is_needed and used is not None and hard is not None and used >= hard:
            yield each


def has_room(resource: Row, requested: str | None) -> bool:
    """Return True if a quota certainly has the requested amount of one resource left."""
    used, hard, more = map(quantity, (resource["used"], resource["hard"], requested))
    return used is not None and hard is not None and more is not None and used + more <= hard


def _create_failure(controller: KubeObject) -> Row | None:
    conditions = (
        controller.condition("ReplicaFailure", "True"),
        controller.condition("Progressing", "False"),
    )
    reasons = ("FailedCreate", "ReplicaSetCreateError")
    return next((each for each in conditions if each and each["reason"] in reasons), None)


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
