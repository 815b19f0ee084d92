"""Find what the API server logged about its etcd client during a hang."""

from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import Evidence, Message, Need, Tables, cite_first
from analyzer.signals.etcd.hangs import Hang
from analyzer.signals.etcd.outages import failed_calls

RESTART_TAKES = timedelta(seconds=90)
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


def calls_during(hang: Hang, tables: Tables) -> pl.DataFrame:
    """Return the API calls that failed during the hang."""
    return failed_calls(tables).filter(pl.col("time").is_between(hang.start, hang.end))


def client_version(hang: Hang, tables: Tables) -> str:
    """Return the tag for the API server's etcd client, which selects the fixes."""
    v2_error = pl.col("text").str.contains("or misconfigured")
    logged = hang.outage and not calls_during(hang, tables).filter(v2_error).is_empty()
    return "v2-client" if logged or (hang.stuck and hang.stuck.v2) else "v3-client"


def cite_timeouts(hang: Hang, tables: Tables) -> list[Evidence]:
    lines = _logged(_CALL_TIMED_OUT, hang, hang.start, hang.end, tables)
    return cite_first(lines, "Storage", "its calls to etcd timed out")


def cite_keepalive(hang: Hang, tables: Tables) -> list[Evidence]:
    lines = _logged(_KEEPALIVE, hang, hang.start, hang.end, tables)
    return cite_first(lines, "Keepalive", "it dropped a connection")


def cite_restart(hang: Hang, tables: Tables) -> list[Evidence]:
    lines = _logged(_SERVING, hang, hang.end, hang.end and hang.end + RESTART_TAKES, tables)
    return cite_first(lines, "Restart", "the timeouts ended when the API server restarted")


def _logged(
    message: Message, hang: Hang, start: datetime | None, end: datetime | None, tables: Tables
) -> pl.DataFrame:
    """Return the records of `message` in a period, from the API servers that hung."""
    if hang.outage is None or tables[message].is_empty():
        return tables[message].clear()
    servers = calls_during(hang, tables).filter(source="server")["stream"].drop_nulls()
    from_server = pl.col("stream").is_in(servers.unique().to_list())
    return tables[message].filter(from_server, pl.col("time").is_between(start, end))
