"""Decide whether the input could have shown a hang."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import ACTIVITY, Missing, Tables
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.coverage import has_peer_logs, logs, unseen_outage, usable_logs
from analyzer.signals.etcd.outages import REQUEST_TIMEOUT
from analyzer.signals.etcd.quorum.losses import quorum_losses
from analyzer.signals.etcd.stuck_calls import dumps_of_clients
from analyzer.signals.etcd.unreachable_reports import unreachable_reports


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if unseen_outage(tables):
        yield Missing("API calls timed out, and no etcd log covers that time")
        return
    if any(loss.confidence == "possible" for loss in quorum_losses(tables)):
        yield Missing("the input cannot tell one lost member from lost quorum")
        return
    servers = {
        stream: log
        for stream, log in logs(tables).items()
        if log.component in ("kube-apiserver", "audit") and log.end - log.start > REQUEST_TIMEOUT
    }
    losses = [each.start for each in absences(tables) if each.is_abrupt and each.start]
    for loss in losses:
        if not any(log.start <= loss + REQUEST_TIMEOUT <= log.end for log in servers.values()):
            yield Missing("no API server log covers the minute after a member was lost")
            return
    yield tables[ACTIVITY].filter(pl.col("stream").is_in(list(servers)))
    yield dumps_of_clients(tables)
    # Members that were all there rule it out too.
    if has_peer_logs(tables) and not unreachable_reports(tables):
        yield usable_logs(tables)
