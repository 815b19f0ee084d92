"""Report the hosts that fail to register, with one finding for each cause."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from analyzer.rulekit import (
    MOST_CITED,
    Detection,
    Episode,
    Limits,
    Row,
    Subject,
    Tables,
    cite,
    counted,
    find_episodes,
)
from analyzer.signals.nodes.evidence import quote
from analyzer.signals.nodes.groups import identity_of, with_other_nodes
from analyzer.signals.nodes.host_logs import host_of, is_after
from analyzer.signals.nodes.node_objects import nodes_by_name, ready_conditions

from .attempts import join_errors, joins

# A kubelet repeats its certificate request about twice a minute.
_RECENT = timedelta(minutes=2)
# For each cause: the end of the title, and the mechanism.
_CAUSES = {
    "api-unreachable": (
        "the API is unreachable",
        "No API server answers at that address: it is down, or DNS, a load balancer or a firewall "
        "is wrong.",
    ),
    "untrusted-api": (
        "the API's certificate is not trusted",
        "The host has another cluster's CA or a wrong clock, or the certificate has expired or "
        "lacks that name.",
    ),
    "unauthorized": (
        "the API rejects the credentials",
        "Its token or certificate is wrong or has expired, or lacks the right to join.",
    ),
    "certificate-request": (
        "no client certificate was issued",
        "A kubelet is anonymous until its certificate request has been approved and signed.",
    ),
    None: ("the registration fails", "The quoted error says why."),
}


@dataclass(frozen=True)
class _Failure:
    """One host's failed attempts."""

    episode: Episode
    error: Row
    """The error that gives the cause."""
    has_ended: bool
    is_sure: bool


def failed_registrations(tables: Tables, limits: Limits) -> list[Detection]:
    """Return the findings, those that go on first."""
    errors = join_errors(tables)
    alike: defaultdict[tuple[object, ...], list[_Failure]] = defaultdict(list)
    for episode in find_episodes(tables, errors, gap_seconds=limits["gap_seconds"], by=["node"]):
        if failure := _assess(episode, limits):
            alike[failure.has_ended, failure.is_sure, failure.error["cause"]].append(failure)
    return sorted(map(_describe, alike.values()), key=lambda each: each.ongoing is False)


def _assess(episode: Episode, limits: Limits) -> _Failure | None:
    """Return None for a host that joined in the usual time."""
    has_ended = episode.ongoing is False or _has_joined(episode)
    if has_ended and episode.seconds < limits["late_seconds"]:
        return None
    error = _deciding_error(episode)
    # Waiting does not help a program that has given up, or a token that is refused.
    is_refusal = error["cause"] in ("unauthorized", "untrusted-api")
    is_final = bool(episode["gave_up"]) or (is_refusal and episode.count >= limits["refusals"])
    is_sure = is_final or episode.seconds >= limits["joining_seconds"]
    # A Node that is listed as Ready, with no time, may have joined since.
    is_ready = nodes_by_name(episode.tables).get(episode["node"], {}).get("ready") == "True"
    return _Failure(episode, error, has_ended, is_sure and (has_ended or not is_ready))


def _deciding_error(episode: Episode) -> Row:
    """Return the recent error of the earliest step. A refused token also leaves it anonymous."""
    records = episode.records.to_dicts()
    recent = [x for x in records if not episode.end or x["last_time"] >= episode.end - _RECENT]
    refusals = [each for each in recent if each["cause"] == "unauthorized"]
    is_vague = recent[-1]["cause"] in ("certificate-request", None)
    return refusals[-1] if refusals and is_vague else recent[-1]


def _has_joined(episode: Episode) -> bool:
    """Return True if the node registered, or sent a heartbeat, after its last error."""
    tables, last = episode.tables, episode.records.row(-1, named=True)
    for name, heartbeat in ready_conditions(tables)["name", "heartbeat"].iter_rows():
        if name and name == last["node"] and heartbeat and episode.end and heartbeat > episode.end:
            return True
    return any(is_after(each, last) for each in joins(tables)[host_of(last)])


def _describe(alike: Sequence[_Failure]) -> Detection:
    first, *others = alike
    episode, error = first.episode, first.error
    node, cause = episode["node"], error["cause"]
    nodes = sorted({each.episode["node"] for each in alike} - {None})
    verb = "could not join for a long time" if first.has_ended else "cannot join"
    problem, why = _CAUSES[cause]
    evidence = [cite(error, "Error", quote(error["text"]))]
    if episode.count > 1:
        note = f"of {counted(episode.count, 'failed attempt')}{episode.lasting('in')}"
        evidence.append(cite(episode.first, "First", note))
    for other in others[: MOST_CITED - 1]:
        evidence.append(cite(other.error, "Also", f"on {other.episode['node'] or 'another host'}"))
    return Detection(
        title=f"{with_other_nodes(node or 'A node', len(nodes))} {verb}: {problem}",
        severity="low" if first.has_ended else "high" if first.is_sure else "medium",
        confidence="probable" if first.is_sure else "possible",
        subject=Subject("Node", node, node=node),
        evidence=evidence,
        why=why,
        start=episode.start,
        end=episode.end,
        ongoing=False if first.has_ended else episode.ongoing or first.is_sure or None,
        facts={
            "cause": cause,
            # The agents of k3s and RKE2 call the servers through a local load balancer.
            "server": None if episode["rancher"] else error["server"],
            "duration_seconds": round(episode.seconds),
            "nodes": nodes,
        },
        tags={*filter(None, [cause]), "rancher" if episode["rancher"] else "kubelet"},
        hosts=nodes,
        identity=identity_of(nodes),
    )
