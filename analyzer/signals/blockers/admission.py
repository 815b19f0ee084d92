"""Workloads whose pods the API server refuses."""

import re

from analyzer.schema.logs import Message
from analyzer.signals.admission.refusal import FAILED_CALL, Refusal, read_refusal
from analyzer.signals.admission.workloads import refusal_of
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject, LoggedEvent

_REFUSER_STATES = {
    "quota": "refuses the pods",
    "service-account": "does not exist",
    "limit-range": "refuses the pods' requests or limits",
    "denied": "denies the pods",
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


_LOGGED = (
    LoggedEvent(_KUBECTL_REFUSED, "Pod", "FailedCreate"),
    LoggedEvent(_REPLICA_SET_REFUSED, "ReplicaSet", "FailedCreate"),
)
CHECKS = (WaitCheck((*WORKLOAD_KINDS, "Pod"), _is_refused, _LOGGED),)
