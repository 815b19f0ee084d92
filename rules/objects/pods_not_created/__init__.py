"""The API server refuses a workload's pods, so no pod exists to look at.

Evidence: the `ReplicaFailure` condition or a `FailedCreate` event while pods are missing, the
controller manager's log, or kubectl's error. The message names a quota, a service account, Pod
Security, a security context constraint, a limit range or a policy. If the input lacks the message,
a full quota or a missing service account is named as the probable cause.

Look-alikes: a refusal from before the pods were created; the first seconds of a namespace, before
its service accounts exist; `would violate PodSecurity`, which only warns; a full quota that no pod
waits for. A webhook that cannot be called is `webhook-failing`.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Root, Tables, root_rule, rows_of
from analyzer.signals.admission.workloads import has_its_pods
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.admission import pod_refusal
from analyzer.signals.snapshot import WORKLOAD_KINDS

from .causes import explain


def describe(root: Root, limits: Limits) -> Detection | None:
    if not (refusal := pod_refusal(root.object)):
        return None
    workload, found = root.object.workload, explain(root.object, refusal)
    # Many workloads can wait for one quota or account. Other causes are fixed in the workload.
    is_shared = refusal.cause in ("quota", "service-account")
    subject = refusal.refuser if is_shared and refusal.refuser else workload
    return Detection(
        title=found.title,
        severity="low" if "repaired" in found.tags else root.severity,
        confidence="confirmed" if refusal.message and refusal.cause else "probable",
        subject=subject.subject,
        evidence=[root.cite("Refused", found.says), *found.evidence],
        why=found.why,
        facts={
            "cause": refusal.cause,
            "workload": workload.kubectl_name,
            "controller": root.object.kubectl_name,
            "refuser": refusal.refuser and refusal.refuser.name,
            **found.facts,
        },
        tags=found.tags,
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    snapshot = blocker_graph(tables).snapshot
    workloads = [each for kind in WORKLOAD_KINDS for each in snapshot.listed(kind)]
    judged = {x for x in workloads if has_its_pods(x) or x["form"] != "table" or x.events}
    yield rows_of(judged)
    if unjudged := [x for x in workloads if x["desired"] and x not in judged]:
        yield Missing(f"no conditions or events of {unjudged[0]}, which may lack pods")


RULE = root_rule("pods-not-created", (), describe, looks_at=looks_at)
