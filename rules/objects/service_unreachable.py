"""A Service cannot deliver traffic, because its selector or ports do not fit its pods.

Evidence: a selector that matches no pod, while a workload of the same name or with nearly those
labels runs; a named target port that no container declares; a target port or protocol that differs
from the one that a probe or the program's log shows in use. A Service whose pods are not ready is
reported as those pods.

Look-alikes: a Service with no selector, or of type ExternalName; a target port that is not declared
but that a probe checks or the log names. These are leads only: a workload that is scaled to zero, a
Service with no workload at all, and a port or protocol that differs only from `containerPort`,
since a program may listen on any port.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Missing,
    Root,
    Row,
    Tables,
    cite,
    kinds,
    listed,
    root_rule,
    rows_of,
)
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.object_state import is_ready
from analyzer.signals.services import Mismatch, mismatch_of
from analyzer.signals.services.backends import (
    backends,
    has_endpoints,
    is_scaled_to_zero,
    pod_labels,
)

_MAY_WORK = "The Service may work: a program can listen on a port that it does not declare."


def describe(root: Root, limits: Limits) -> Detection:
    service, mismatch = root.object, mismatch_of(root.object)
    selected, port = backends(service), mismatch.port if mismatch else None
    backend = mismatch.backend.workload if mismatch else next(iter(selected), None)
    cause: str | None = mismatch.cause if mismatch else None
    if mismatch and port:
        problem, evidence = _wrong_port(mismatch, port)
    elif mismatch:
        problem, evidence = _wrong_selector(service, mismatch.backend)
    elif backend and is_scaled_to_zero(service):
        cause, problem = "scaled-to-zero", f"has no pods: {backend.name} is scaled to zero"
        evidence = [backend.cite("Workload", f"{backend} has 0 replicas")]
    else:
        problem, evidence = _no_endpoints(service)
    confidence = _confidence(service, mismatch)
    may_work = confidence == "possible" and port and port["target_port"].isdigit()
    return Detection(
        title=f"{service} {problem}",
        severity="low" if confidence == "possible" else "high",
        confidence=confidence,
        subject=service.subject,
        evidence=evidence,
        why=_MAY_WORK if may_work else None,
        related=[backend.subject] if backend else (),
        facts={
            "cause": cause,
            "selector": ",".join(service["selector"] or ()) or None,
            "workload": backend and backend.kubectl_name,
            "target_port": port and port["target_port"],
        },
        tags=["may-work"] if may_work else [],
    )


def _confidence(service: KubeObject, mismatch: Mismatch | None) -> Confidence:
    has_ready_pod = any(map(is_ready, backends(service)))
    if not mismatch:
        return "probable" if service["selector"] and has_ready_pod else "possible"
    if not mismatch.is_likely:
        return "possible"
    # Pods that are not ready would have no endpoints anyway.
    could_serve = mismatch.cause == "selector" or has_ready_pod
    return "confirmed" if could_serve and has_endpoints(service) is False else "probable"


def _no_endpoints(service: KubeObject) -> tuple[str, list[Evidence]]:
    selector = ",".join(service["selector"] or ())
    evidence = [service.cite("Selector", selector or "not in the input")]
    if ready := next(filter(is_ready, backends(service)), None):
        evidence.append(ready.cite("Pods", f"{ready} is ready"))
        return "has no endpoints, though its pods are ready", evidence
    return "has no endpoints", evidence


def _wrong_selector(service: KubeObject, nearest: KubeObject) -> tuple[str, list[Evidence]]:
    labels = pod_labels(nearest)
    unmet = [each for each in service["selector"] if each not in labels]
    keys, values = zip(*(each.partition("=")[::2] for each in unmet), strict=True)
    instead = [x for x in labels if x.partition("=")[0] in keys or x.partition("=")[2] in values]
    has = f"has {','.join(instead)}" if instead else f"has no label {listed(keys)}"
    return f"selects {','.join(unmet)}, which no pod has", [
        service.cite("Selector", f"{','.join(service['selector'])} matches no pod"),
        nearest.cite("Nearest", f"{nearest} {has}"),
    ]


def _wrong_port(mismatch: Mismatch, port: Row) -> tuple[str, list[Evidence]]:
    backend, target = mismatch.backend, f"{port['target_port']}/{port['protocol']}"
    declared = listed([_port_name(each) for each in backend.rows(kinds.CONTAINER_PORTS)])
    note = f"declares {declared}" if declared else "is ready, but is not among the endpoints"
    evidence = [
        cite(port, "Service", f"port {port['port']} goes to the target port {target}"),
        backend.cite("Pods", f"{backend} {note}"),
    ]
    if used := mismatch.in_use:
        user = f"its {used['probe']} probe checks" if "probe" in used else "it listens on"
        evidence.append(cite(used, "In use", f"{user} port {used['port']}"))
    instead = f"declare {declared}" if declared else "lack it"
    return f"targets port {target}, but its pods {instead}", evidence


def _port_name(declared: Row) -> str:
    name = f" ({declared['port_name']})" if declared["port_name"] else ""
    return f"{declared['port']}/{declared['protocol']}{name}"


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    services = blocker_graph(tables).snapshot.listed("Service")
    selecting = [each for each in services if each["selector"] or not each.shows("selector")]
    judged = {each for each in selecting if each["form"] != "table" and backends(each)}
    yield rows_of(judged)
    if unjudged := [each for each in selecting if each not in judged]:
        yield Missing(f"the ports or pods of {unjudged[0]} are not in the input")


RULE = root_rule("service-unreachable", (), describe, looks_at=looks_at)
