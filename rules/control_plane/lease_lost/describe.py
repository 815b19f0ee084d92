"""Describe losses that came together as a detection."""

from collections.abc import Iterator, Sequence

from analyzer.rulekit import (
    MOST_CITED,
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Row,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    listed,
)
from analyzer.signals.platform import shows_openshift
from analyzer.signals.rollouts import rollouts, with_rollout

from .losses import LeaseLoss

_ERROR_WORDS = {
    "deadline exceeded": "timed out",
    "Client.Timeout": "timed out",
    "time allotted": "timed out",
    "x509": "a certificate error",
}
_ERROR_TAGS = {"too many requests": "rejected", "x509": "certificate"}


def describe(losses: Sequence[LeaseLoss], tables: Tables, limits: Limits) -> Detection:
    """Return the detection, lowered if the losses are usual or the input cannot tell."""
    start, end, restart = losses[0].time, losses[-1].time, losses[0].restart
    losses = sorted(losses, key=lambda loss: loss.error is None)
    lead, names = losses[0], list(dict.fromkeys(loss.controller for loss in losses))
    failing_since = min((loss.failure["time"] for loss in losses if loss.failure), default=start)
    rollout = restart or rollouts(tables).explains(failing_since, end)
    doubt = None if rollout else _doubt(losses, tables)
    subject, title, why = _words(losses, names)
    return Detection(
        title=title,
        severity="low" if rollout else _severity(losses, limits),
        confidence="possible" if doubt else _confidence(lead),
        subject=subject,
        evidence=list(_evidence(losses)),
        why=f"{why} {doubt}" if doubt else with_rollout(why, rollout),
        start=start,
        end=end,
        ongoing=False if all(loss.is_recovered for loss in losses) else None,
        facts={"controllers": sorted(names), "losses": len(losses), "error": lead.error},
        tags=set(_tags(losses, tables)),
        hosts=sorted({loss.row["node"] for loss in losses} - {None}),
        picture=Lanes(tuple(bar for loss in losses for bar in _bars(loss))) if start else None,
    )


def _words(losses: Sequence[LeaseLoss], names: Sequence[str]) -> tuple[Subject, str, str]:
    """Return the subject, the title and the reason."""
    if len(names) > 1:
        subject = Subject("Lease")
        title = f"{counted(len(names), 'controller')} lost their leader leases together"
        why = f"{listed(names)} share little but the API server and etcd."
    else:
        subject = Subject("Lease", names[0], losses[0].row["namespace"])
        times = f" {len(losses)} times" if len(losses) > 1 else ""
        title = f"{names[0]} lost its leader lease and exited{times}"
        why = "It could not renew the lease in time. That is nearly always a symptom."
    if all(loss.is_local for loss in losses):
        why = "The API server on the same node refused connections."
    return subject, title, why


def _severity(losses: Sequence[LeaseLoss], limits: Limits) -> Severity:
    if len(losses) == 1 and not (losses[0].has_cause or losses[0].lacks_context):
        return "low"
    # Only controllers that can reach any API server show that all of them were unavailable.
    remote = {loss.controller for loss in losses if not loss.is_local}
    return "high" if len(remote) >= limits["many_controllers"] else "medium"


def _confidence(lead: LeaseLoss) -> Confidence:
    if lead.has_cause:
        return "confirmed"
    return "probable" if lead.row["lease"] else "possible"


def _doubt(losses: Sequence[LeaseLoss], tables: Tables) -> str | None:
    """Return why the input cannot tell these losses from harmless ones, if it cannot."""
    if len({(loss.controller, loss.row["stream"]) for loss in losses}) < len(losses):
        return None  # A controller that loses its lease again is not healthy.
    if all(loss.lacks_context and not loss.has_cause for loss in losses):
        return "The log begins too late to show whether it was only told to stop."
    if not _is_openshift(losses, tables):
        return None
    if all(loss.is_local for loss in losses):
        return "That is usual when a new revision restarts it, but the input shows no rollout then."
    if not rollouts(tables).has_install and all(loss.is_new_leader for loss in losses):
        return "That is usual early in an install, and the input does not show the cluster's age."
    return None


def _is_openshift(losses: Sequence[LeaseLoss], tables: Tables) -> bool:
    leases = (loss.row["lease"] or "" for loss in losses)
    return any(lease.startswith("openshift-") for lease in leases) or shows_openshift(tables)


def _tags(losses: Sequence[LeaseLoss], tables: Tables) -> Iterator[str]:
    yield from (_ERROR_TAGS.get(loss.error or "", "unavailable") for loss in losses)
    if all(loss.is_local for loss in losses):
        yield "local"
    if _is_openshift(losses, tables):
        yield "openshift"


def _evidence(losses: Sequence[LeaseLoss]) -> Iterator[Evidence]:
    lead = losses[0]
    if lead.failure:
        error = _ERROR_WORDS.get(lead.error, lead.error) if lead.error else "see the line"
        yield cite(lead.failure, "Renewal", f"a renewal fails: {error}")
    yield from (cite(loss.row, "Lost", loss.controller) for loss in losses[:MOST_CITED])
    if lead.lease:
        yield cite(lead.lease, "Lease", _lease_state(lead.lease, lead))


def _lease_state(lease: Row, loss: LeaseLoss) -> str:
    if not lease["holder"]:
        return "nobody holds it now"
    if lease["renewed"] and loss.time and lease["renewed"] <= loss.time:
        return "not renewed since: when it was listed, no other instance had taken over"
    held, changes = f"last held by {lease['holder']}", lease["transitions"]
    return f"{held}, after {counted(changes, 'change')} of leader" if changes else held


def _bars(loss: LeaseLoss) -> Iterator[Span]:
    time = loss.row["time"]
    if loss.failure and loss.failure["time"] < time:
        yield Span(loss.controller, loss.failure["time"], time, "renewals fail", "waiting")
    yield Span(loss.controller, time, None, "lease lost", "fault")
