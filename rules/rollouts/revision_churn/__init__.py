"""One config map or secret keeps forcing new revisions of a static pod.

The etcd, kube-apiserver, kube-controller-manager and kube-scheduler operators make a new revision
whenever one of their inputs changes. An input that flaps, because two writers disagree about it, or
that is required but missing, makes one revision after another, and each that is installed restarts
the operand. The installer's delay, which ended revision storms, does nothing against this.

Evidence: `RevisionTriggered`, `StartingNewRevision` and `RevisionCreate` events, as objects, as a
table or in the operator's log, and the `revision-status-N` config maps, which outlive them.
Revisions count once however often they are announced. A slower churn that lasts hours is reported
as `possible`. So is an excerpt that shows only one trigger, and either ends among its revisions or
skips enough revision numbers.

Look-alikes: an install makes many revisions, but for different reasons. A high revision number only
means an old cluster. A short burst that ended within an install or upgrade is `low`. Where the
input has no history of the cluster, low revision numbers are taken as the sign of an install.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import EVENTS, Detection, Limits, Missing, Rule, Tables
from analyzer.signals.installs import event_operand, install_steps, is_in_excerpt
from analyzer.signals.revision_triggers import triggers
from analyzer.signals.rollouts import rollouts
from analyzer.signals.windows import longest_duration, longest_episode

from .describe import describe, has_paused

# A log that is shorter than the default window could not have shown a whole churn.
_SHORTEST_LOG_SECONDS = 600


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for revisions in triggers(tables).partition_by("operand"):
        by_trigger = revisions.partition_by("axis", "trigger")
        series = [rows for rows in by_trigger if rows.height >= limits["revisions"]]
        if episodes := _episodes(series, limits["window"], limits["revisions"]):
            yield describe(tables, limits, episodes, "confirmed")
        elif episodes := _episodes(series, limits["slow_window"], limits["slow_revisions"]):
            yield describe(tables, limits, episodes, "possible")
        elif len(by_trigger) == 1 and _is_excerpt_of_churn(tables, limits, revisions):
            yield describe(tables, limits, [revisions], "possible")


def _is_excerpt_of_churn(tables: Tables, limits: Limits, revisions: pl.DataFrame) -> bool:
    """Return True if the few revisions that one trigger made may be part of many more."""
    if longest_duration(revisions) > limits["window"]:
        return False
    numbered = revisions["revision"][-1] - revisions["revision"][0] + 1
    return bool(numbered >= limits["revisions"]) or (
        revisions.height >= limits["excerpt_revisions"] and not has_paused(tables, revisions)
    )


def _episodes(series: list[pl.DataFrame], seconds: float, least: float) -> list[pl.DataFrame]:
    """Return each trigger's longest episode, the longest first."""
    # An age such as `3h` is too coarse to place a revision within minutes.
    placed = (rows.filter(pl.col("slack") < seconds) for rows in series)
    episodes = (longest_episode(rows, seconds, least) for rows in placed if rows.height)
    return sorted(filter(len, episodes), key=len, reverse=True)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    revisions = triggers(tables)
    of_operators = tables.where(EVENTS, event_operand().is_not_null(), kind="Deployment")
    if revisions.is_empty() and of_operators.is_empty():
        return
    if revisions.height and min(revisions["slack"]) >= _SHORTEST_LOG_SECONDS:
        yield Missing("the ages of the revisions are too coarse")
        return
    is_long_enough = ~is_in_excerpt(tables, _SHORTEST_LOG_SECONDS)
    is_exact = pl.col("slack") < _SHORTEST_LOG_SECONDS
    seen = [revisions.filter(is_long_enough, is_exact), of_operators.filter(is_long_enough)]
    yield from seen if any(map(len, seen)) else [Missing("the operator's log is too short")]


RULE = Rule("revision-churn", detect, looks_at, reads=(triggers, install_steps, rollouts))
