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

from analyzer.rulekit import (
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Missing,
    Point,
    Rule,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.schema.objects import EVENTS, VERSIONS
from analyzer.signals.installs import event_operand, install_steps, is_in_excerpt
from analyzer.signals.revision_triggers import triggers
from analyzer.signals.rollouts import rollouts
from analyzer.signals.time_axis import collection_end
from analyzer.signals.windows import longest_duration, longest_episode, plot_position

# A log that is shorter than the default window could not have shown a whole churn.
_SHORTEST_LOG_SECONDS = 600


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for revisions in triggers(tables).partition_by("operand"):
        is_frequent = pl.len().over("axis", "trigger") >= limits["revisions"]
        series = revisions.filter(is_frequent).partition_by("axis", "trigger")
        if episodes := _episodes(series, limits["window"], limits["revisions"]):
            yield _detection(tables, limits, episodes, "confirmed")
        elif episodes := _episodes(series, limits["slow_window"], limits["slow_revisions"]):
            yield _detection(tables, limits, episodes, "possible")
        elif _is_excerpt_of_churn(tables, limits, revisions):
            yield _detection(tables, limits, [revisions], "possible")


def _is_excerpt_of_churn(tables: Tables, limits: Limits, revisions: pl.DataFrame) -> bool:
    """Return True if the few revisions that the input shows may be part of many more."""
    if (
        revisions.n_unique(["axis", "trigger"]) > 1
        or longest_duration(revisions) > limits["window"]
    ):
        return False
    numbered = revisions["revision"][-1] - revisions["revision"][0] + 1
    return bool(numbered >= limits["revisions"]) or (
        revisions.height >= limits["excerpt_revisions"] and not _has_paused(tables, revisions)
    )


def _episodes(series: list[pl.DataFrame], seconds: float, least: float) -> list[pl.DataFrame]:
    """Return each trigger's longest episode, the longest first."""
    # An age such as `3h` is too coarse to place a revision within minutes.
    placed = (rows.filter(pl.col("slack") < seconds) for rows in series)
    episodes = (longest_episode(rows, seconds, least) for rows in placed if rows.height)
    return sorted(
        (episode for episode in episodes if episode.height), key=lambda episode: -episode.height
    )


def _detection(
    tables: Tables, limits: Limits, episodes: list[pl.DataFrame], confidence: Confidence
) -> Detection:
    episode = episodes[0]
    first, last = episode.row(0, named=True), episode.row(-1, named=True)
    operand, trigger, seconds = first["operand"], first["trigger"], longest_duration(episode)
    kind, _, name = trigger.partition("/")
    has_ended = _has_paused(tables, episode, at_least=limits["window"])
    during = _planned_change(tables, limits, episode)
    is_usual = during is not None and episode.height <= limits["usual_revisions"]
    others = sorted({other["trigger"][0] for other in episodes} - {trigger})
    change = "was missing" if first["missing"] else "changed"
    ending = f", during {during}" if during else ""
    evidence = [
        cite(first, "First", f"revision {first['revision']}: {trigger} {change}"),
        cite(last, "Last", f"revision {last['revision']}, {span(seconds)} later{ending}"),
        *_cite_installs(tables, episode),
    ]
    if others:
        evidence.append(
            cite(episodes[1].row(0, named=True), "Also", f"churn from {listed(others)}")
        )
    return Detection(
        title=f"{trigger} forced {episode.height} revisions of {operand} in {span(seconds)}",
        severity="low" if is_usual else "medium",
        confidence=confidence,
        subject=Subject("StaticPod", operand, f"openshift-{operand}"),
        evidence=evidence,
        why=(
            "The operator starts a revision at every sync while a required input is missing."
            if first["missing"]
            else "Each change to this input makes a revision, and installing one restarts the pod."
        ),
        start=first["time"],
        end=last["time"],
        ongoing=False if has_ended else None,
        facts={
            "operand": operand,
            "trigger": trigger,
            "revisions": episode.height,
            "first_revision": first["revision"],
            "last_revision": last["revision"],
            "duration_seconds": round(seconds),
            "other_triggers": others,
            "during": during,
            "trigger_kind": kind if name else None,
            "trigger_name": name or None,
            "operator_namespace": f"openshift-{operand}-operator",
        },
        tags={"openshift", "missing" if first["missing"] else "flapping"},
        identity=f"{operand} {trigger}",
        picture=Curves(
            tuple(
                Point(trigger, plot_position(row), row["revision"])
                for row in episode.rows(named=True)
            ),
            f"{operand} revision created",
        ),
    )


def _has_paused(tables: Tables, episode: pl.DataFrame, at_least: float = 0) -> bool:
    """Return True if the input goes on for well past the time of the next revision."""
    now, last = collection_end(tables), episode.row(-1, named=True)
    quiet = (now - last["time"]).total_seconds() if now and last["time"] else 0
    if last["axis"]:
        quiet = -last["at"]
    return bool(quiet > max(at_least, 3 * longest_duration(episode) / episode.height))


def _planned_change(tables: Tables, limits: Limits, episode: pl.DataFrame) -> str | None:
    """Return the install or upgrade that the revisions were part of."""
    if during := rollouts(tables).explains(episode["time"][0], episode["time"][-1], operands=()):
        return during
    is_like_install = (
        tables[VERSIONS]["started"].count() == 0
        and episode["revision"][-1] <= limits["install_revision"]
        and longest_duration(episode) <= limits["usual_length"]
        and _has_paused(tables, episode)
    )
    return "what looks like the install" if is_like_install else None


def _cite_installs(tables: Tables, episode: pl.DataFrame) -> list[Evidence]:
    done = install_steps(tables).filter(
        pl.col("step").is_in(["completed", "succeeded", "current"]),
        pl.col("revision").is_in(episode["revision"].implode()),
        operand=episode["operand"][0],
    )
    if done.is_empty():
        return []
    note = f"{done['revision'].n_unique()} of them reached a node"
    return [cite(done.row(0, named=True), "Installed", note)]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    of_operators = tables[EVENTS].filter(event_operand().is_not_null(), kind="Deployment")
    revisions = triggers(tables)
    if revisions.is_empty() and of_operators.is_empty():
        return
    is_long_enough = ~is_in_excerpt(tables, _SHORTEST_LOG_SECONDS)
    is_exact = pl.col("slack") < _SHORTEST_LOG_SECONDS
    if revisions.height and revisions.filter(is_exact).is_empty():
        yield Missing("the ages of the revisions are too coarse")
        return
    seen = [revisions.filter(is_long_enough, is_exact), of_operators.filter(is_long_enough)]
    yield from seen if any(map(len, seen)) else [Missing("the operator's log is too short")]


RULE = Rule("revision-churn", detect, looks_at, reads=(triggers, install_steps, rollouts))
