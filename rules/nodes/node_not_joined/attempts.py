"""Find the errors of kubelets, kubeadm, k3s and RKE2 as they try to join, and classify them."""

from collections.abc import Mapping

import polars as pl

from analyzer.rulekit import Message, Row, Tables, signal
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.agents import agent_activity, agent_node
from analyzer.signals.nodes.host_logs import Host, by_host, with_hosts

_REQUEST = "cannot create certificate signing request"
# The first pattern that matches decides.
_CAUSES = {
    "untrusted-api": r"x509: |cluster CA found in cluster-info|CA hash does not match",
    "api-unreachable": r"dial tcp|connection re[fs]|no route to|no such host|i/o timeout|: EOF"
    r"|deadline exceeded|Client\.Timeout|handshake timeout|Service Unavailable|Bad Gateway",
    "unauthorized": rf"Unauthorized|not authorized|JWS signature|it has expired|password rejected"
    rf"|{_REQUEST}.*(?:forbidden|cannot create)|User \W*system:(?:node|bootstrap):|is not allowed",
    "certificate-request": r"system:anonymous|request was not signed",
}
# The agents of k3s and RKE2.
_OF_RANCHER = (
    *("Waiting to retrieve agent configuration", "Failed to validate connection to cluster at"),
    *("failed to get CA certs", "token CA hash does not match"),
    "not a member of the etcd cluster",
)
_FAILED = Message(
    "join-failed",
    (
        *("Unable to register node", _REQUEST, "ertificate request was not signed"),
        *("couldn't validate the identity of the API Server", "could not find a JWS signature"),
        *("is invalid for this cluster or it has expired", "lease exists, will retry"),
        *_OF_RANCHER,
    ),
    # A node that has joined also renews its certificates and its lease, and those calls can fail.
    where=r"register node|validate the identity|JWS|it has expired"
    r"|agent configuration|connection to cluster|CA certs.*/cacer|token CA hash"
    r"|data store connection: this server"
    rf"|run Kubelet|system:anonymous|{_REQUEST}.*(?:Unauthorized|forbidden)|client.*not signed",
    fields={
        **{cause: f"({pattern})" for cause, pattern in _CAUSES.items()},
        "named": r'register node \\?"([\w.-]+)| node="([\w.-]+)"',
        "server": r"https://([\w.-]+(?::\d+)?|\[[\da-f:]+\]:\d+)",
        "gave_up": r"(error execution phase|run Kubelet|level=fatal)",
        "rancher": f"({'|'.join(_OF_RANCHER)})",
    },
)
JOINED = Message(
    "node-joined",
    ("Successfully registered node", "This node has joined the cluster"),
    fields={"named": r'registered node(?:" node=")? ?([\w.-]+)'},
)


@signal(_FAILED, agent_activity)
def join_errors(tables: Tables) -> pl.DataFrame:
    """Return the errors, each with its `cause` or null."""
    if tables.are_empty(_FAILED):
        return tables[_FAILED]
    causes = (pl.when(pl.col(each).is_not_null()).then(pl.lit(each)) for each in _CAUSES)
    return _named(tables, tables[_FAILED]).with_columns(cause=pl.coalesce(causes))


@signal(JOINED, agent_activity)
def joins(tables: Tables) -> Mapping[Host, list[Row]]:
    """Return the records that say that a host has joined, by host."""
    return by_host(_named(tables, tables[JOINED]))


def _named(tables: Tables, records: pl.DataFrame) -> pl.DataFrame:
    """Set `node` to the name under which the writer registers."""
    if records.is_empty():
        return records
    own_name = pl.coalesce("named", pl.col("named").drop_nulls().last().over("stream"), "node")
    named = with_hosts(tables, records.with_columns(node=agent_node(tables)))
    return named.with_columns(node=hosts(tables).column(own_name))
