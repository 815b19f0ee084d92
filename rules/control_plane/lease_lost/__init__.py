"""A controller could not renew its leader lease, and exited.

A leader that cannot renew its lease in time must assume that another has taken over, so it stops.
This is nearly always a symptom. When several lose their leases together, the API server or etcd was
unavailable; when one does, look at its node and its path to the API too.

Evidence: `failed to renew lease` and the exit with `leaderelection lost` or `leader election lost`,
in a log or in a message that quotes one; the errors of the renewals before it, which say why. The
Lease object shows whether another instance took over.

Look-alikes: a program that is told to stop gives its lease up in the same words; `failed to acquire
lease` on a standby; renewals that fail and then succeed. Losses that fall within an install,
upgrade or rollout, and a single loss with no error before it, are `low`. A controller that calls
only its own node's API server loses its lease whenever that server restarts, which says nothing
about the others. On OpenShift, a loss that is usual for an install or a rollout is only `possible`
if the input cannot show whether there was one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from analyzer.rulekit import (
    MOST_CITED,
    Detection,
    Episode,
    Lanes,
    Limits,
    Missing,
    Row,
    Rule,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    find_episodes,
    listed,
    rows_or_logs,
)
from analyzer.signals.episodes import program
from analyzer.signals.platform import shows_openshift
from analyzer.signals.rollouts import rollouts, with_rollout

from .losses import ACQUIRED, LOST, RENEWAL_FAILED, STOPPING, find_losses

_ERROR_WORDS = {
    "deadline exceeded": "timed out",
    "Client.Timeout": "timed out",
    "time allotted": "timed out",
    "x509": "a certificate error",
}
_ERROR_TAGS = {"too many requests": "rejected", "x509": "certificate"}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    losses = find_losses(tables, limits)
    if losses.is_empty():
        return
    # A rollout restarts one API server after another, so each of these losses is judged alone.
    restarts = [_local_restart(loss, tables) for loss in losses.iter_rows(named=True)]
    losses = losses.with_columns(restart=pl.Series(restarts, dtype=pl.String))
    losses = losses.with_columns(
        is_planned=pl.col("restart").is_not_null(),
        is_openshift=pl.col("lease").str.starts_with("openshift-") | shows_openshift(tables),
        losses_in_log=pl.len().over("stream"),
    )
    gap = limits["together_seconds"]
    episodes = find_episodes(tables, losses, gap_seconds=gap, by=["is_planned"])
    for episode in sorted(episodes, key=lambda each: -each.count):
        yield _judged(episode, limits)


def _local_restart(loss: Row, tables: Tables) -> str | None:
    """Return the rollout that stopped the API server on the controller's own node, if any."""
    if not loss["is_local"]:
        return None
    since = loss["failing_since"]
    return rollouts(tables).explains(since, since, loss["node"], operands=["kube-apiserver"])


def _judged(episode: Episode, limits: Limits) -> Detection:
    """Describe the losses, and lower the finding if they are usual or the input cannot tell."""
    losses = episode.records.sort(pl.col("error").is_null(), maintain_order=True).to_dicts()
    found = _describe(episode, losses, limits)
    start = min(filter(None, (each["failing_since"] for each in losses)), default=episode.start)
    if rollout := episode["restart"] or rollouts(episode.tables).explains(start, episode.end):
        return replace(found, severity="low", why=with_rollout(found.why or "", rollout))
    if doubt := _doubt(episode.tables, losses, limits):
        return replace(found, confidence="possible", why=f"{found.why} {doubt}")
    return found


def _doubt(tables: Tables, losses: Sequence[Row], limits: Limits) -> str | None:
    """Return why the input cannot tell these losses from harmless ones, if it cannot."""
    if len({(_name(each), each["stream"]) for each in losses}) < len(losses):
        return None  # A controller that loses its lease again is not healthy.
    if all(each["lacks_context"] and not (each["failure"] or each["error"]) for each in losses):
        return "The log begins too late to show whether it was only told to stop."
    if not any(each["is_openshift"] for each in losses):
        return None
    if all(each["is_local"] for each in losses):
        return "That is usual when a new revision restarts it, but the input shows no rollout then."
    if not rollouts(tables).has_install and all(_is_new_leader(x, limits) for x in losses):
        return "That is usual early in an install, and the input does not show the cluster's age."
    return None


def _is_new_leader(loss: Row, limits: Limits) -> bool:
    # A controller that keeps losing its lease is also a new leader each time.
    if loss["losses_in_log"] >= limits["many_losses"]:
        return False
    held = loss["acquired"] and loss["time"] - loss["acquired"]
    return held is not None and held.total_seconds() < limits["new_leader_seconds"]


def _describe(episode: Episode, losses: Sequence[Row], limits: Limits) -> Detection:
    lead, names = losses[0], list(dict.fromkeys(map(_name, losses)))
    evidence = [cite(each, "Lost", _name(each)) for each in losses[:MOST_CITED]]
    if lead["failure"]:
        error = _ERROR_WORDS.get(lead["error"], lead["error"] or "see the line")
        evidence.insert(0, cite(lead["failure"], "Renewal", f"a renewal fails: {error}"))
    if lease := lead["listed"]:
        evidence.append(cite(lease, "Lease", _lease_state(lease, lead)))
    if len(names) > 1:
        title = f"{counted(len(names), 'controller')} lost their leader leases together"
        why = f"{listed(names)} share little but the API server and etcd."
        subject = Subject("Lease")
    else:
        title = f"{names[0]} lost its leader lease and exited"
        title += f" {len(losses)} times" if len(losses) > 1 else ""
        why = "It could not renew the lease in time. That is nearly always a symptom."
        subject = Subject("Lease", names[0], lead["namespace"])
    tags = {_ERROR_TAGS.get(each["error"], "unavailable") for each in losses}
    if all(each["is_local"] for each in losses):
        why = "The API server on the same node refused connections."
        tags.add("local")
    if any(each["is_openshift"] for each in losses):
        tags.add("openshift")
    has_cause = lead["failure"] or lead["error"]
    is_minor = len(losses) == 1 and not has_cause and not lead["lacks_context"]
    return Detection(
        title=title,
        severity="low" if is_minor else _severity(losses, limits),
        confidence="confirmed" if has_cause else "probable" if lead["lease"] else "possible",
        subject=subject,
        evidence=evidence,
        why=why,
        start=episode.start,
        end=episode.end,
        ongoing=False if all(each["is_recovered"] for each in losses) else None,
        facts={"controllers": sorted(names), "losses": len(losses), "error": lead["error"]},
        tags=tags,
        hosts=episode.nodes,
        picture=Lanes(tuple(bar for x in losses for bar in _bars(x))) if episode.start else None,
    )


def _lease_state(lease: Row, loss: Row) -> str:
    if not lease["holder"]:
        return "nobody holds it now"
    if lease["renewed"] and loss["time"] and lease["renewed"] <= loss["time"]:
        return "not renewed since: when it was listed, no other instance had taken over"
    held, changes = f"last held by {lease['holder']}", lease["transitions"]
    return f"{held}, after {counted(changes, 'change')} of leader" if changes else held


def _severity(losses: Sequence[Row], limits: Limits) -> Severity:
    # Only controllers that can reach any API server show that all of them were unavailable.
    remote = {_name(each) for each in losses if not each["is_local"]}
    return "high" if len(remote) >= limits["many_controllers"] else "medium"


def _name(loss: Row) -> str:
    lease = loss["lease"] and loss["lease"].partition("/")[2]
    return str(loss["container"] or lease or program(loss, "A controller"))


def _bars(loss: Row) -> Iterator[Span]:
    if loss["failing_since"] and loss["failing_since"] < loss["time"]:
        yield Span(_name(loss), loss["failing_since"], loss["time"], "renewals fail", "waiting")
    yield Span(_name(loss), loss["time"], None, "lease lost", "fault")


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    records = [tables[LOST], tables[RENEWAL_FAILED]]
    return rows_or_logs(tables, records, "scheduler|operator|controller|csi")


RULE = Rule(
    "lease-lost", detect, looks_at, reads=(LOST, RENEWAL_FAILED, ACQUIRED, STOPPING, rollouts)
)
