"""A Service cannot deliver traffic, because its selector or ports do not fit its pods.

Evidence: a selector that matches no pod, while a workload of the same name or with nearly those
labels runs; a target port or protocol that differs from what the containers declare. A Service
whose pods are not ready is reported as those pods.

Look-alikes: a Service with no selector, or of type ExternalName. These are leads only: a workload
that is scaled to zero, a Service with no workload at all, and a port that no container declares
where nothing else points to a mistake, since a program may listen on any port.
"""

from analyzer.rulekit import (
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Row,
    cite,
    kinds,
    listed,
    root_rule,
)
from analyzer.signals.backends import Mismatch, backends, has_endpoints, pod_labels
from analyzer.signals.blockers.services import is_scaled_to_zero, mismatch_of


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
        problem = "has no endpoints"
        note = f"no ready pod in the input has the labels {selector}"
        evidence = [service.cite("Service", note if selector else "its selector is not shown")]
    is_likely = bool(mismatch and mismatch.is_likely)
    is_proven = is_likely and has_endpoints(service) is False
    return Detection(
        title=f"{service} {problem}",
        severity="high" if is_likely else "low",
        confidence="confirmed" if is_proven else "probable" if is_likely else "possible",
        subject=service.subject,
        evidence=evidence,
        related=[backend.subject] if backend else (),
        facts={
            "cause": cause,
            "selector": selector or None,
            "workload": backend and f"{backend.kind.lower()}/{backend.name}",
            "target_port": mismatch and mismatch.port and mismatch.port["target_port"],
        },
    )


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
    return (
        f"targets port {target}, but its pods {f'declare {declared}' if declared else 'lack it'}",
        evidence,
    )


RULE = root_rule("service-unreachable", (kinds.SERVICES,), describe)
