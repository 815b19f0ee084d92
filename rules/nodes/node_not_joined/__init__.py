"""A node cannot join the cluster: it cannot register, or it never gets a network plugin.

To join, a host must reach the API, trust its certificate, be let in by its token, get a client
certificate approved, register, and get a network plugin. The cause is the first of these steps that
still fails. A node whose certificate has expired must take the same steps again.

Evidence: the kubelet's errors as it registers; the output of `kubeadm join`; the logs of k3s and
RKE2 agents; a Ready condition that has lacked a network plugin since the node was created.

Look-alikes: every new kubelet is refused as `system:anonymous` until its certificate is issued, and
has no network for a minute or two. The first nodes of an install wait for the API. These are not
reported if the node then joins, unless that took very long.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    CONDITIONS,
    MOST_CITED,
    NODES,
    Detection,
    Episode,
    Limits,
    Missing,
    Row,
    Rule,
    Subject,
    Tables,
    cite,
    counted,
    find_episodes,
    rows_or_logs,
)
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.nodes.describe import identity_of, with_other_nodes
from analyzer.signals.nodes.host_logs import on_host_of
from analyzer.signals.nodes.kubelet_faults import fault_episodes
from analyzer.signals.nodes.quoting import quote
from analyzer.signals.objects import current

from .attempts import join_errors, joins
from .network import without_network

# A kubelet repeats its certificate request about twice a minute.
_RECENT = timedelta(minutes=2)
_CAUSES = {
    "api-unreachable": (
        "the API is unreachable",
        "No API server answers at that address: it is down, or DNS, a load balancer or a firewall "
        "is wrong.",
    ),
    "untrusted-api": (
        "the API's certificate is not trusted",
        "The host has another cluster's CA or a wrong clock, or the certificate lacks that name.",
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


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    errors = join_errors(tables)
    episodes = find_episodes(tables, errors, gap_seconds=limits["gap_seconds"], by=["node"])
    alike: defaultdict[tuple[object, ...], list[Detection]] = defaultdict(list)
    for found in filter(None, (_describe(each, limits) for each in episodes)):
        alike[found.ongoing is False, found.confidence, found.facts["cause"]].append(found)
    merged = sorted(map(_merged, alike.values()), key=lambda each: each.ongoing is False)
    yield from merged
    unregistered = {node for each in merged if each.ongoing is not False for node in each.hosts}
    yield from without_network(tables, limits, unregistered)


def _describe(episode: Episode, limits: Limits) -> Detection | None:
    has_ended = episode.ongoing is False or _has_joined(episode)
    if has_ended and episode.seconds < limits["late_seconds"]:
        return None
    error, node = _deciding_error(episode), episode["node"]
    cause = error["cause"]
    # Waiting does not help a program that has given up, or a token that is refused.
    is_refused = cause in ("unauthorized", "untrusted-api") and episode.count >= limits["refusals"]
    is_sure = episode.seconds >= limits["joining_seconds"] or is_refused or episode["gave_up"]
    # A Node that is listed as Ready, with no time, may have joined since.
    is_sure = is_sure and (has_ended or not _is_ready(episode.tables, node))
    evidence = [cite(error, "Error", quote(error["text"]))]
    if episode.count > 1:
        note = f"of {counted(episode.count, 'failed attempt')}{episode.lasting('in')}"
        evidence.append(cite(episode.first, "First", note))
    return Detection(
        title="",
        severity="low" if has_ended else "high" if is_sure else "medium",
        confidence="probable" if is_sure else "possible",
        subject=Subject("Node", node, node=node),
        evidence=evidence,
        why=_CAUSES[cause][1],
        start=episode.start,
        end=episode.end,
        ongoing=False if has_ended else episode.ongoing or (True if is_sure else None),
        facts={
            "cause": cause,
            # The agents of k3s and RKE2 call the servers through a local load balancer.
            "server": None if episode["rancher"] else error["server"],
            "duration_seconds": round(episode.seconds),
        },
        tags={*filter(None, [cause]), "rancher" if episode["rancher"] else "kubelet"},
    )


def _deciding_error(episode: Episode) -> Row:
    """Return the recent error of the earliest step. A refused token also leaves it anonymous."""
    records = episode.records
    if episode.end:
        records = records.filter(pl.col("last_time") >= episode.end - _RECENT)
    last = records.row(-1, named=True)
    if last["cause"] in ("certificate-request", None):
        earlier = records.filter(pl.col("cause").is_in(["unauthorized", last["cause"] or ""]))
        ranked = earlier.sort(pl.col("cause") == "unauthorized", maintain_order=True)
        return ranked.row(-1, named=True) if len(ranked) else last
    return last


def _has_joined(episode: Episode) -> bool:
    """Return True if the node registered, or sent a heartbeat, after its last error."""
    tables, last = episode.tables, episode.records.row(-1, named=True)
    is_later = (pl.col("path") == last["path"]) & (pl.col("line") > last["last_line"])
    if episode.end:
        is_later |= pl.col("time") >= episode.end
        heartbeats = tables[CONDITIONS].filter(kind="Node", type="Ready", name=last["node"] or "")
        if len(heartbeats.filter(pl.col("heartbeat") > episode.end)):
            return True
    return not joins(tables).filter(is_later, on_host_of(last)).is_empty()


def _is_ready(tables: Tables, node: str | None) -> bool:
    return not current(tables, NODES).filter(name=node or "", ready="True").is_empty()


def _merged(alike: list[Detection]) -> Detection:
    first, *others = alike
    nodes = sorted({each.subject.node for each in alike if each.subject.node})
    who = with_other_nodes(first.subject.node or "A node", len(nodes))
    verb = "could not join for a long time" if first.ongoing is False else "cannot join"
    also = [
        replace(each.evidence[0], label="Also", note=f"on {each.subject.node or 'another host'}")
        for each in others[: MOST_CITED - 1]
    ]
    return replace(
        first,
        title=f"{who} {verb}: {_CAUSES[first.facts['cause']][0]}",
        evidence=[*first.evidence, *also],
        facts={**first.facts, "nodes": nodes},
        hosts=nodes,
        identity=identity_of(nodes),
    )


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    """Return the hosts' own logs. A host that never joined is in no list of nodes."""
    return rows_or_logs(tables, [join_errors(tables), joins(tables)], "^(?:kubelet|k3s|rke2)$")


RULE = Rule(
    "node-not-joined", detect, looks_at, reads=(join_errors, joins, fault_episodes, blocker_graph)
)
