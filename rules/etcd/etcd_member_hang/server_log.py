"""Find what the API server logged about its etcd client during a hang."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Evidence, Message, Need, Tables, cite_first
from analyzer.signals.etcd.hangs import Hang, calls_during

RESTART_TAKES = timedelta(seconds=90)
"""A restarted server or proxy logs its start this close to the last timeout."""

# The `target` of these lines names the client, and not the member that failed.
_CALL_TIMED_OUT = Message(
    "etcd-call-timed-out", ("retrying of unary invoker failed",), where="DeadlineExceeded"
)
_KEEPALIVE = Message(
    "etcd-keepalive-fired",
    ("keepalive ping failed to receive ACK",),
    where="etcd|apiserver received an error|unable to sync kubernetes service",
)
_SERVING = Message("apiserver-serving", ("Serving securely on ",))
READS: tuple[Need, ...] = (_CALL_TIMED_OUT, _KEEPALIVE, _SERVING)


def client_version(hang: Hang, tables: Tables) -> str:
    """Return the tag for the API server's etcd client, which selects the fixes."""
    v2_error = pl.col("text").str.contains("or misconfigured")
    logged = hang.outage and not calls_during(hang, tables).filter(v2_error).is_empty()
    return "v2-client" if logged or (hang.stuck and hang.stuck.v2) else "v3-client"


def cite_server_log(hang: Hang, tables: Tables) -> Iterator[Evidence]:
    """Cite the calls to etcd, the keepalive and the restart of the API servers that hung."""
    if hang.outage is None:
        return
    start, end = hang.outage.start, hang.outage.end
    servers = calls_during(hang, tables).filter(source="server")["stream"].unique().to_list()
    during = pl.col("time").is_between(start, end)
    just_after = pl.col("time").is_between(end, end + RESTART_TAKES)
    for message, period, label, note in (
        (_CALL_TIMED_OUT, during, "Storage", "its calls to etcd timed out"),
        (_KEEPALIVE, during, "Keepalive", "it dropped a connection"),
        (_SERVING, just_after, "Restart", "the timeouts ended when the API server restarted"),
    ):
        lines = tables.where(message, pl.col("stream").is_in(servers), period)
        yield from cite_first(lines, label, note)
