"""Services that have no ready pod, or that do not fit their pods."""

from analyzer.signals.admission.workloads import refusal_of
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.listening import LISTENING
from analyzer.signals.object_state import is_ready
from analyzer.signals.services import mismatch_of
from analyzer.signals.services.backends import backends, has_endpoints, is_scaled_to_zero
from analyzer.signals.snapshot import KubeObject

_MISMATCH_STATES = {
    "selector": "its selector matches no pod",
    "target-port": "targets a port that its pods do not declare",
    "protocol": "uses another protocol than its pods",
}


def _is_unreachable(service: KubeObject) -> Wait | None:
    has_no_selector = service.shows("selector") and not service["selector"]
    if has_no_selector or service["type"] == "ExternalName" or service["terminating"]:
        return None
    selected, endpoints = backends(service), has_endpoints(service)
    pods = [each for each in selected if each.kind == "Pod"]
    workloads = [x for x in selected if x.kind != "Pod" and x["desired"] != 0]
    is_up = any(map(is_ready, pods)) or any(x.ready_pods for x in workloads if not x.pods)
    mismatch = mismatch_of(service)
    if (pods or workloads) and not is_up and not (mismatch and mismatch.holds_if_unready):
        has_no_pod = all(each["terminating"] for each in pods)
        on = [*pods, *(each for each in workloads if has_no_pod or _is_refused(each))]
        return Wait("has no ready pod", on=dict.fromkeys(on), only_if_blocked=not service.row)
    if mismatch:
        state, is_unsure = _MISMATCH_STATES[mismatch.cause], not mismatch.is_likely
        return Wait(state, rule="service-unreachable", is_last_resort=is_unsure)
    if is_scaled_to_zero(service):
        on_zero = dict.fromkeys(selected, "scaled to zero")
        return Wait("has no pods", on=on_zero, rule="service-unreachable", is_last_resort=True)
    if endpoints is False and service.row:
        on_pods = dict.fromkeys(pods)  # One that keeps restarting can be ready for a moment.
        return Wait("has no endpoints", on=on_pods, rule="service-unreachable", is_last_resort=True)
    return None


def _is_refused(workload: KubeObject) -> bool:
    return any(refusal_of(x) for x in (workload, *workload.children) if x.kind != "Pod")


CHECKS = (WaitCheck(("Service",), _is_unreachable, reads=(LISTENING,)),)
