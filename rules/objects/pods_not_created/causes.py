"""Put each cause of a refusal into words, with the figures that the input gives."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from analyzer.rulekit import Evidence, KubeObject, cite, kinds, listed
from analyzer.signals.admission.refusal import Refusal
from analyzer.signals.admission.workloads import has_room, used_up
from analyzer.signals.object_evidence import named_alike

_PREFIX = re.compile(r"^.*?\" is forbidden: |^Error creating(?: job)?: |^.* failed error: ")
_FIGURES = re.compile(r"requested: (\S+), used: (\S+), limited: (\S+)")
_UNUSABLE_SCC = re.compile(r'provider "[^"]+": Forbidden: not usable by user or serviceaccount,? ?')
_LOW_DEFAULT = "A container that states no limit gets the default, which is less than it requests."


@dataclass(frozen=True)
class Explanation:
    title: str
    says: str
    """The part of the API server's message that matters."""
    why: str | None = None
    evidence: Sequence[Evidence] = ()
    tags: Collection[str] = ()
    facts: Mapping[str, object] = field(default_factory=dict)


def explain(controller: KubeObject, refusal: Refusal) -> Explanation:
    """Return the title, the quoted message and the further evidence for a refusal."""
    workload, refuser = controller.workload, refusal.refuser
    pods = str(workload) if workload.kind == "Pod" else f"the pods of {workload}"
    says = _PREFIX.sub("", refusal.message) or "pods are missing; the message is not in the input"
    tags = () if refusal.message else ("no-message",)
    if refusal.cause == "quota" and refuser:
        return _quota(refuser, refusal.message, says, pods, tags)
    if refusal.cause == "service-account" and refuser:
        return _service_account(refuser, says, pods, tags)
    if refusal.cause == "pod-security":
        return _pod_security(says, pods)
    if refusal.cause == "limit-range":
        name = f"LimitRange {refuser.name}" if refuser else "A LimitRange"
        bounds = [refuser.cite("Limits", f"{name} sets this bound")] if refuser else []
        why = _LOW_DEFAULT if " is invalid: " in refusal.message else None
        return Explanation(f"{name} refuses {pods}", says, why, bounds)
    if refusal.cause == "invalid-spec":
        return Explanation(f"The API server finds {pods} invalid", says)
    if refuser:
        name = f"Webhook {refusal.webhook}" if refusal.webhook else f"Policy {refuser.name}"
        return Explanation(f"{name} denies {pods}", " ".join(says.split()))
    return Explanation(f"The API server refuses to create {pods}", says, tags=tags)


def _quota(
    quota: KubeObject, message: str, says: str, pods: str, tags: Collection[str]
) -> Explanation:
    name = f"Quota {quota.name}"
    if "must specify" in message:
        return Explanation(
            f"{name} refuses {pods} for lack of requests or limits",
            says,
            "A quota on CPU or memory admits only containers that state how much they need.",
            tags={"unspecified"},
        )
    figures = _FIGURES.search(message)
    requested, used, hard = map(_amounts, figures.groups()) if figures else ({}, {}, {})
    rows = [each for each in quota.rows(kinds.QUOTA_RESOURCES) if each["resource"] in requested]
    rows = rows or list(used_up(quota))
    resources = list(requested) or [each["resource"] for each in rows]
    evidence = [
        cite(x, "Quota", f"{x['resource']}: {x['used']} of {x['hard']} used", inferred=not message)
        for x in rows
    ]
    if rows and requested and all(has_room(x, requested.get(x["resource"])) for x in rows):
        title = f"{name} has room again, but {pods} have not been retried"
        return Explanation(title, says, evidence=evidence, tags={"repaired"})
    shortfalls = [
        f"{amount} more {each} would pass the limit of {hard.get(each)}, with {used.get(each)} used"
        for each, amount in requested.items()
    ]
    return Explanation(
        f"{name} has no {listed(resources, most=2) or 'room'} left for {pods}",
        says,
        f"{'; '.join(shortfalls)}." if shortfalls else None,
        evidence,
        tags,
        {"resources": resources, "requested": requested, "used": used, "hard": hard},
    )


def _amounts(printed: str) -> dict[str, str]:
    return dict(each.partition("=")[::2] for each in printed.split(","))


def _service_account(
    account: KubeObject, says: str, pods: str, tags: Collection[str]
) -> Explanation:
    name = f"ServiceAccount {account.name}"
    if "No API token" in says:
        title = f"{name} has no token for {pods}"
        return Explanation(title, says, tags={"no-token"})
    if account.row:
        title = f"{name} exists now, but {pods} have not been retried"
        return Explanation(
            title, says, evidence=[account.cite("Now", "it exists")], tags={"repaired"}
        )
    similar = named_alike(account)
    evidence = [similar.cite("Nearest", f"{similar} exists")] if similar else []
    return Explanation(f"{name} is missing for {pods}", says, evidence=evidence, tags=tags)


def _pod_security(says: str, pods: str) -> Explanation:
    if level := re.search(r'violates PodSecurity "(\w+)', says):
        title = f"Pod Security level {level[1]} refuses {pods}"
        return Explanation(title, says, tags={"levels"}, facts={"level": level[1]})
    if "security context constraint" in says:
        # Most of the message lists the constraints that the service account may not use.
        title = f"No security context constraint admits {pods}"
        errors = says.partition(": ")[2].removeprefix("[").removesuffix("]")
        fields = _UNUSABLE_SCC.sub("", errors).strip(", ")
        return Explanation(title, fields or says, tags={"scc", "openshift"})
    return Explanation(f"No PodSecurityPolicy admits {pods}", says)
