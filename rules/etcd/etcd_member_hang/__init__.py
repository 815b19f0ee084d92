"""The API kept waiting on an etcd member that had vanished, although the others had quorum.

A host that loses power or its network sends no FIN and no RST. The other members notice within
five seconds and carry on, but an API server's etcd client can go on sending into the dead
connection until the kernel gives up, about 15 minutes later. A client with keepalive moves on
within 40 seconds, if it has another endpoint and no proxy stands in between. What matters is the
client inside the API server or the proxy: upgrading or restoring etcd changes nothing.

Evidence: a member that stopped answering, and API calls that kept failing from about then for
longer than a failover takes. The member shows in its peers' logs (text or JSON), in the dial and
read errors of any client, in the etcd operator's health checks, in `etcdctl`, or as sockets that
get no acknowledgement. The calls show in the API server's timeouts and traces, in its audit log, in
the errors of kubelets and operators, or as old calls in its goroutine dump. A proxy shows in
`--etcd-servers`, in its own log, or as the owner of a dead socket. Quorum is reported as intact
only with proof: an election, a health check that passed, or a peer that kept its leader. Timeouts
with no lost member, or with only a failed DNS lookup, are at most `possible`.

Look-alikes: a failover that worked, with errors for under a minute at the loss and a few more at
the return (`etcd-member-lost`). A member that was stopped, whose host refuses connections. Lost
quorum (`etcd-quorum-lost`). The log of the member that was cut off, which reports all the others as
lost. Watches and keepalives, which are old by design. Health checks and start-up errors in the
audit log.
"""

from collections.abc import Collection, Iterator

import polars as pl

from analyzer.rulekit import ACTIVITY, Detection, Limits, Missing, Rule, Tables
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.coverage import has_peer_logs, unseen_outage, usable_activity
from analyzer.signals.etcd.hangs import READS, Hang, hangs
from analyzer.signals.etcd.outages import REQUEST_TIMEOUT
from analyzer.signals.etcd.quorum.losses import is_quorum_in_doubt
from analyzer.signals.etcd.reports.trust import unreachable_reports
from analyzer.signals.etcd.stuck_calls import dumps_of_clients
from analyzer.signals.rollouts import rollouts
from analyzer.signals.streams import Log, logs

from . import server_log
from .describe import describe_hang, describe_lead
from .leads import is_worth_a_lead, outage_in_excerpt
from .route import PROXY_STARTED


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = [
        describe_hang(hang, hang.absence, tables, limits) if hang.absence else describe_lead(hang)
        for hang in hangs(tables, limits["failover"])
        if hang.absence or is_worth_a_lead(hang, tables, limits)
    ]
    if not found and (outage := outage_in_excerpt(tables)):
        return [describe_lead(Hang(None, outage, None))]
    return found


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    servers = {
        stream: log
        for stream, log in logs(tables).items()
        if log.component in ("kube-apiserver", "audit") and log.end - log.start > REQUEST_TIMEOUT
    }
    if unseen_outage(tables):
        yield Missing("API calls timed out, and no etcd log covers that time")
    elif is_quorum_in_doubt(tables):
        yield Missing("the input cannot tell one lost member from lost quorum")
    elif not _cover_each_loss(servers.values(), tables):
        yield Missing("no API server log covers the minute after a member was lost")
    else:
        yield tables.where(ACTIVITY, pl.col("stream").is_in(list(servers)))
        yield dumps_of_clients(tables)
        # Members that were all there rule it out too.
        if has_peer_logs(tables) and not unreachable_reports(tables):
            yield usable_activity(tables)


def _cover_each_loss(servers: Collection[Log], tables: Tables) -> bool:
    """Return True if a call that was sent when a member was lost would have timed out in a log."""
    losses = (each.start for each in absences(tables) if each.is_abrupt and each.start)
    return all(any(x.start <= loss + REQUEST_TIMEOUT <= x.end for x in servers) for loss in losses)


RULE = Rule(
    "etcd-member-hang",
    detect,
    looks_at,
    reads=(*READS, usable_activity, rollouts, PROXY_STARTED, *server_log.READS),
)
