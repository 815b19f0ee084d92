"""What keeps a drain from finishing: the pods that stay, and the budgets that protect them."""

from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import Evidence, Tables, cite, listed, signal
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.rollouts import BUDGETS
from analyzer.schema.table import Row
from analyzer.signals.moments import newest

_FIELDS = {
    "victim": r'(?:evicting|waiting for) pods?[/ ]\\*"([^"\\]+)|\* Pods? (?:\S+/)?([^\s:,]+)[:,]',
    "home": r'" (?:-n|in namespace) \\*"([^"\\]+)|\* Pods? ([^\s/]+)/',
    "refused": "(would violate the pod's disruption budget)",
    "budget": r"The disruption budget (\S+) needs",
    "slow": "(error when waiting for pod|deletionTimestamp)",
}
HOLDOUT = Message(
    "eviction-failed",
    (
        "error when evicting pod",
        "error when waiting for pod",
        "violate the pod's disruption budget",
    ),
    unless=r"Event\(v1\.ObjectReference",
    fields=_FIELDS,
)


@dataclass(frozen=True)
class Blocker:
    evidence: list[Evidence]
    cause: str | None
    """`budget`, `slow-pod`, or null if nothing shows it."""
    facts: dict[str, str | None]


@signal(HOLDOUT)
def holdouts(tables: Tables) -> pl.DataFrame:
    """Mentions of a pod that did not leave, in logs, events and conditions."""
    columns = ("path", "line", "text", "time", *_FIELDS)
    reports = [tables[EVENTS], tables[CONDITIONS]]
    quoted = [
        rows.filter(pl.col("message").str.contains_any(list(HOLDOUT.literals)))
        .with_columns(_extract(name, pattern) for name, pattern in _FIELDS.items())
        .select(*columns, about="name")
        for rows in reports
        if not rows.is_empty()
    ]
    return pl.concat([tables[HOLDOUT].select(*columns, about=pl.lit(None, pl.String)), *quoted])


def _extract(name: str, pattern: str) -> pl.Expr:
    groups = pl.col("message").str.extract_groups(pattern).struct
    return pl.coalesce(groups.field("*")).alias(name)


def blocker(tables: Tables, seen: pl.DataFrame) -> Blocker:
    """The likeliest blocker of the drains whose `holdouts` are `seen`."""
    refusals = seen.drop_nulls("refused")
    pod = _commonest(refusals if refusals.height else seen)
    cause = "budget" if refusals.height else "slow-pod" if seen["slow"].count() else None
    budgets = [] if cause == "slow-pod" else _budgets(tables, pod)
    budget: Row = budgets[0] if len(budgets) == 1 else {}
    named: Row = pod or {}
    evidence = [_budget_evidence(budgets, pod)] if budgets else []
    if pod:
        evidence.append(cite(pod, "Pod" if budgets else "Blocker", _pod_note(pod, cause)))
    return Blocker(
        evidence,
        cause or ("budget" if budgets else None),
        {
            "budget": named.get("budget") or budget.get("name"),
            "pod": named.get("victim"),
            "pod_namespace": named.get("home") or budget.get("namespace"),
        },
    )


def _commonest(seen: pl.DataFrame) -> Row | None:
    ranked = seen.sort(
        pl.col("victim").is_null(),
        pl.col("budget").is_null(),
        -pl.len().over("victim").cast(pl.Int64),
        maintain_order=True,
    )
    return ranked.row(0, named=True) if ranked.height else None


def _budgets(tables: Tables, pod: Row | None) -> list[Row]:
    """The budgets that allow nothing and may cover `pod`."""
    budgets = newest(tables[BUDGETS], "namespace", "name").filter(
        pl.col("allowed") == 0, pl.col("expected").fill_null(1) > 0
    )
    if pod and pod["home"]:
        budgets = budgets.filter(pl.col("namespace").fill_null(pod["home"]) == pod["home"])
    if pod and pod["budget"]:
        budgets = budgets.filter(name=pod["budget"])
    rows: list[Row] = [*budgets.sort("namespace", "name").rows(named=True)]
    # Selectors are not matched; a budget is nearly always named after its workload.
    victim = (pod and pod["victim"]) or ""
    workload = victim.partition("-")[0]
    return [row for row in rows if workload and row["name"].startswith(workload)] or rows


def _budget_evidence(budgets: list[Row], pod: Row | None) -> Evidence:
    names = [_qualified(budget["namespace"], budget["name"]) for budget in budgets]
    note = f"{listed(names, most=2)} {'allow' if len(names) > 1 else 'allows'} 0 disruptions"
    if len(budgets) == 1 and None not in (budgets[0]["healthy"], budgets[0]["needed"]):
        note += f" ({budgets[0]['healthy']} healthy, {budgets[0]['needed']} needed)"
    label = "Blocker" if pod and len(budgets) == 1 else "Suspect"
    return cite(budgets[0], label, note, inferred=not (pod and pod["budget"]))


def _pod_note(pod: Row, cause: str | None) -> str:
    name = _qualified(pod["home"], pod["victim"]) if pod["victim"] else "a pod"
    if cause == "budget":
        budget = f"budget {pod['budget']}" if pod["budget"] else "a disruption budget"
        return f"{budget} keeps {name}"
    return f"{name} {'does not terminate' if cause else 'could not be evicted'}"


def _qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name
