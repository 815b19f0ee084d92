"""A PersistentVolumeClaim has no volume, or a pod names a claim that does not exist.

A claim gets a volume from its class's provisioner, or from the volumes that were made by hand. The
cluster does not say why none of those fits, so this rule compares them with the claim.

Evidence: the claim's phase and events, its storage class, the volumes of that class, and the
scheduler's message about the pod.

Look-alikes: a claim with `WaitForFirstConsumer` whose pod is missing or cannot be scheduled for
another reason, which is healthy. A claim that no pod uses, which is `low`.
"""

from analyzer.rulekit import Detection, KubeObject, Limits, Root, kinds, root_rule, span
from analyzer.signals.blockers.claims import CLAIM_MISSING
from analyzer.signals.object_evidence import named_alike
from analyzer.signals.object_state import all_pods_show
from analyzer.signals.placement.attachments import pods_using
from analyzer.signals.placement.scheduler import without_preemption
from analyzer.signals.placement.volumes import provisioner_of

from .explanations import explain

# The names of claims are short, and often differ by a whole word: `data` and `data-old`.
_LEAST_SIMILARITY = 0.6


def describe(root: Root, limits: Limits) -> Detection | None:
    if root.object.kind == "Pod":
        return _from_pod(root)
    claim, seconds = root.object, root.wait.seconds
    found = explain(claim, root.wait.row)
    may_pass = found.may_pass and root.wait.is_shorter_than(limits["provision_seconds"])
    if may_pass and claim.is_timed:
        return None
    pods = [each for each in root.blocked if each.kind == "Pod"]
    waiting = [x.cite("Pod", f"{x.name or 'a pod'} waits for the claim") for x in pods[:1] if x.row]
    state = root.wait.state
    if seconds and claim.is_timed and claim["phase"] != "Lost":
        state += f" after {span(seconds)}"
    is_unused = not pods and _is_unused(claim)
    is_shown = (found.cause or pods) and not may_pass
    return Detection(
        title=f"Claim {_path(claim)} {found.problem}",
        severity="low" if is_unused else root.severity,
        confidence="probable" if is_shown else "possible",
        subject=claim.subject,
        evidence=[*found.evidence, claim.cite("Claim", state), *waiting],
        facts=_facts(found.cause, claim),
        tags=found.tags,
    )


def _from_pod(root: Root) -> Detection:
    """Describe a pod whose claim does not exist, is being deleted, or is not in the input."""
    pod, verdict = root.object, root.wait.row
    claim = next(iter(root.wait.on), None)
    who = pod.workload.name or "a pod"
    is_missing = root.wait.state == CLAIM_MISSING
    said = without_preemption((verdict and verdict["message"]) or "")
    evidence = [root.cite("Scheduler", said)] if said else []
    evidence.append(pod.cite("Pod", f"{pod.name or 'a pod'} waits for the claim"))
    if claim and is_missing:
        title = f"Claim {_path(claim)} does not exist, so {who} cannot start"
        if similar := named_alike(claim, _LEAST_SIMILARITY):
            evidence.append(similar.cite("Similar", f"there is a claim {similar.name}"))
    elif claim and claim["terminating"]:
        title = f"Claim {_path(claim)} is being deleted, so {who} cannot start"
    else:
        title = f"{pod.workload if pod.name else 'A pod'} waits for a claim that is not bound"
    return Detection(
        title=title,
        severity=root.severity,
        confidence="confirmed" if is_missing and said else "probable",
        subject=(claim or pod.workload).subject,
        evidence=evidence,
        facts=_facts("claim-missing" if is_missing else None, claim),
        tags=() if is_missing or (claim and claim.row) else ["lacks-input"],
    )


def _is_unused(claim: KubeObject) -> bool:
    """Return True if the input would have shown a pod that uses the claim, and shows none."""
    snapshot, namespace = claim.snapshot, claim.namespace
    shows_pods = all_pods_show(snapshot, namespace, "volumes") and snapshot.listed("Pod", namespace)
    return bool(claim["form"] == "describe" or shows_pods) and not pods_using(claim)


def _facts(cause: str | None, claim: KubeObject | None) -> dict[str, str | None]:
    return {
        "cause": cause,
        "storage_class": claim["storage_class"] if claim else None,
        "provisioner": provisioner_of(claim) if claim else None,
    }


def _path(claim: KubeObject) -> str:
    return "/".join(filter(None, (claim.namespace, claim.name)))


RULE = root_rule("claim-unbound", (kinds.CLAIMS,), describe)
