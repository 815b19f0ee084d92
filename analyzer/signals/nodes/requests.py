"""Find failed HTTP requests, above all heartbeats, and classify their errors."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import FLAG
from analyzer.signals.hosts import hosts
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.tables import Tables, signal

_HEARTBEATS = (
    "Error updating node status",
    "Unable to update node status",
    "failed to update node lease",
    "failed to update lease, error",
    "Failed to update lease",
    "lease exists, will retry",
)
_NODE_LEASES = "kube-node-lease"

# Go wraps errors from the outside in, so the leftmost of these is the one that counts.
_ERRORS = {
    "gave-up": r"(?:read|write): (?:connection timed out|no route to host)",
    "closed": r"use of closed network connection",
    "health-check": r"http2: client connection lost",
    "refused": r"connection refused",
    "unreachable": r"dial tcp \S+ (?:i/o timeout|connect: [nc]\w+ [rti])|dial tcp: "
    r"|while waiting for connection|TLS handshake timeout",
    "throttled": r"client rate limiter",
    "summary": r"exceeds retry count",
    "answered": r"rpc error|etcdserver: |the server was unable|Timeout: request did not",
    "timeout": r'Client\.Timeout exceeded|context deadline exceeded|request canceled(?:$|["\\])',
}

_URL = r'(?:Get|Put|Post|Patch|Delete|Head) \\*"?https?://'
_WATCH = r"(watch) (?:stream|of \S+ ended with)"
_PROBE = r"[pP]robe (?:failed|status=|for |errored)"
_FAILED = Message(
    "request-failed",
    (
        *_HEARTBEATS,
        "Client.Timeout exceeded",
        "error retrieving resource lock",
        "Error retrieving lease lock",
        "read: connection timed out",
        "write: connection timed out",
        "read: no route to host",
        "use of closed network connection",
        "http2: client connection lost",
    ),
    where="|".join([*_HEARTBEATS, _URL, _WATCH]),
    unless=f"{OPERATOR_STATUS}|{_PROBE}",
    fields={
        "heartbeat": f"({'|'.join(_HEARTBEATS)})",
        # Leader elections and API servers renew leases too, in the same words.
        "election": r"(leaderelection\.go|lease optimistically| lock=)",
        "lease_namespace": r"/namespaces/([\w-]+)/leases",
        "named": r'(?:getting|for) node \\*"([\w.-]+)|(?:node-lease/leases|v1/nodes)/([\w.-]+)',
        "server": _URL + r'([^/\s"\\]+)',
        "api": rf"https?://[^/\s]+/(api)s?/|{_WATCH}",
        "deadline": r"[?&]timeout=(\w+)",
        "error": f"({'|'.join(_ERRORS.values())})",
        "socket": r"tcp (\S+->\S+): (?:\w+: (?:connection timed out|no route)|use of closed)",
    },
    most_rows=50_000,
)


@signal(_FAILED)
def failed_requests(tables: Tables) -> pl.DataFrame:
    """Return the records of failed requests, in time order.

    `error` is a key of `_ERRORS`, or `other`. `heartbeat` says whether the request was a node's
    status or lease update. `node` is the client's host, and `socket` is `local->peer`.
    """
    if (hits := tables[_FAILED]).is_empty():
        return pl.Schema({**hits.schema, "heartbeat": FLAG}).to_frame()
    heartbeat = (
        pl.col("heartbeat").is_not_null()
        & pl.col("election").is_null()
        & (pl.col("lease_namespace").fill_null(_NODE_LEASES) == _NODE_LEASES)
        & pl.col("component").ne_missing("kube-apiserver")
    )
    own_name = pl.when(heartbeat).then("named")
    # A file often has no host in its path, but a heartbeat names its node for the whole process.
    of_process = own_name.drop_nulls().first().over("stream", "pid")
    kinds = [
        pl.when(pl.col("error").str.contains(f"^(?:{pattern})")).then(pl.lit(kind))
        for kind, pattern in _ERRORS.items()
    ]
    return hits.with_columns(
        heartbeat=heartbeat,
        node=hosts(tables).column(pl.coalesce(own_name, of_process, "node")),
        error=pl.coalesce(*kinds, pl.lit("other")),
    )


@signal(failed_requests)
def failed_heartbeats(tables: Tables) -> pl.DataFrame:
    """Return the failed requests that were a node's status or lease update."""
    failures = failed_requests(tables)
    return failures.filter("heartbeat") if len(failures) else failures
