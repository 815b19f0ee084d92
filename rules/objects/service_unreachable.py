"""A Service cannot deliver traffic, because its selector or ports do not fit its pods.

Evidence: a selector that matches no pod, while a workload of the same name or with nearly those
labels runs; a target port or protocol that differs from what the containers declare. A Service
whose pods are not ready is reported as those pods.

Look-alikes: a Service with no selector, or of type ExternalName; a target port that is not declared
but that a probe checks or the program's log names. These are leads only: a workload that is scaled
to zero, a Service with no workload at all, and a port that no container declares where nothing else
points to a mistake, since a program may listen on any port.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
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
from analyzer.signals.backends import (
    backends,
    has_endpoints,
    is_ready,
    is_scaled_to_zero,
    pod_labels,
)
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.service_mismatches import Mismatch, mismatch_of

_UNPROVEN = "No probe or log confirms the declared port. A program may listen on any other."


def describe(root: Root, limits: Limits) -> Detection:
    service = root.object
    mismatch, selector = mismatch_of(service), ",".join(service["selector"] or ())
    backend = mismatch.backend.workload if mismatch else next(iter(backends(service)), None)
    cause = mismatch and mismatch.cause
    if mismatch and mismatch.port:
        problem, evidence = _wrong_port(mismatch, mismatch.port)
    elif mismatch:
        problem, evidence = _wrong_selector(service, mismatch.backend)
    elif backend and is_scaled_to_zero(service):
        cause, problem = "scaled-to-zero", f"has no pods: {backend.name} is scaled to zero"
        evidence = [backend.cite("Workload", f"{backend} has 0 replicas")]
    else:
        problem, evidence = _no_endpoints(service)
    is_likely = (
        mismatch.is_likely if mismatch else bool(selector) and any(map(is_ready, backends(service)))
    )
    # Pods that are not ready would have no endpoints anyway.
    could_serve = cause == "selector" or any(map(is_ready, backends(service)))
    is_proven = cause and is_likely and could_serve and has_endpoints(service) is False
    return Detection(
        title=f"{service} {problem}",
        severity="high" if is_likely else "low",
        confidence="confirmed" if is_proven else "probable" if is_likely else "possible",
        subject=service.subject,
        evidence=evidence,
        why=_UNPROVEN if _is_only_declared(mismatch) else None,
        related=[backend.subject] if backend else (),
        facts={
            "cause": cause,
            "selector": selector or None,
            "workload": backend and backend.kubectl_name,
            "target_port": mismatch and mismatch.port and mismatch.port["target_port"],
        },
    )


def _is_only_declared(mismatch: Mismatch | None) -> bool:
    """Return True if no probe or log shows that the program uses the port that it declares."""
    if not (mismatch and mismatch.port) or mismatch.in_use:
        return False
    return mismatch.cause == "target-port" and bool(mismatch.port["target_port"].isdigit())


def _no_endpoints(service: KubeObject) -> tuple[str, list[Evidence]]:
    selector = ",".join(service["selector"] or ())
    evidence = [service.cite("Selector", selector or "not in the input")]
    if ready := next(filter(is_ready, backends(service)), None):
        return "has no endpoints, though its pods are ready", [
            *evidence,
            ready.cite("Pods", f"{ready} is ready"),
        ]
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
    declared = listed(
        [
            f"{each['port']}/{each['protocol']}{f' ({name})' if name else ''}"
            for each in backend.rows(kinds.CONTAINER_PORTS)
            for name in [each["port_name"]]
        ]
    )
    note = f"declares {declared}" if declared else "is ready, but is not among the endpoints"
    evidence = [
        cite(port, "Service", f"port {port['port']} goes to the target port {target}"),
        backend.cite("Pods", f"{backend} {note}"),
    ]
    if used := mismatch.in_use:
        user = f"its {used['probe']} probe checks" if "probe" in used else "it listens on"
        evidence.append(cite(used, "In use", f"{user} port {used['port']}"))
    return (
        f"targets port {target}, but its pods {f'declare {declared}' if declared else 'lack it'}",
        evidence,
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    services = blocker_graph(tables).snapshot.listed("Service")
    selecting = [each for each in services if each["selector"] or not each.shows("selector")]
    judged = {each for each in selecting if each["form"] != "table" and backends(each)}
    yield rows_of(judged)
    if unjudged := [each for each in selecting if each not in judged]:
        yield Missing(f"the ports or pods of {unjudged[0]} are not in the input")


RULE = root_rule("service-unreachable", (), describe, looks_at=looks_at)
