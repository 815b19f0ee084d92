"""A client keeps sending requests on a connection that is already closed.

Old versions of Go's HTTP/2 transport could leave a closed connection in their pool, typically after
a network interface flapped. Every request then fails at once, from the same source port. Nothing is
waiting on TCP, so it does not heal after 15 minutes: it lasts until the process is restarted.

Evidence: `use of closed network connection` on HTTP requests of one process, from one local address
and port, over minutes. An excerpt that holds only such errors makes it possible.

Look-alikes: a burst of the same error when a kubelet closes its connections on purpose or a program
shuts down; errors that each come from a new port; a listener or a gRPC dial that is being closed;
a connection that is silently dead, whose requests time out (`http-stall`).
"""

import polars as pl

from analyzer.rulekit import (
    Detection,
    Episode,
    Limits,
    Subject,
    Tables,
    counted,
    counting_rule,
    signal,
)
from analyzer.signals.nodes.groups import identity_of
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.streams import program

_CONNECTION = ("stream", "pid", "socket")


@signal(failed_requests)
def repeated_failures(tables: Tables) -> pl.DataFrame:
    """Return the failures on each closed connection that was used more than once."""
    failures = failed_requests(tables)
    if "closed" not in set(failures["error"]):
        return failures.clear()
    closed = failures.filter(pl.col("socket").is_not_null(), error="closed")
    repeated = closed.filter(pl.col("count").sum().over(_CONNECTION) > 1)
    return repeated.with_columns(pl.col("heartbeat").any().over(_CONNECTION))


def is_fault(episode: Episode, limits: Limits) -> bool:
    return episode.seconds >= limits["stuck_seconds"] and episode.count >= limits["requests"]


def describe(episode: Episode, limits: Limits) -> Detection | None:
    if not (is_fault(episode, limits) or episode.is_excerpt):
        return None
    # Where several programs are stuck together, the kubelet matters most.
    worst = max((episode, *episode.others), key=lambda each: each["heartbeat"])
    node, is_kubelet = worst["node"], worst["heartbeat"]
    who = ("The kubelet" if is_kubelet else program(worst.first)) + (f" on {node}" if node else "")
    process = Subject("Process", program(worst.first), worst["namespace"], node)
    return Detection(
        title=f"{who} {'has ' if worst.ongoing else ''}reused a closed connection{worst.lasting()}",
        severity="high" if is_kubelet else "medium",
        confidence="confirmed",
        subject=Subject("Node", node, node=node) if is_kubelet else process,
        evidence=episode.evidence(f"{counted(episode.count, 'request')} failed from one port"),
        why="Once the HTTP/2 transport keeps it in its pool, only a restart ends this.",
        ruled_out=["a silently dead connection: these requests fail at once"],
        facts={
            "duration_seconds": round(worst.seconds),
            "failures": worst.count,
            "socket": worst["socket"],
            "local_port": worst["socket"].partition("->")[0].rpartition(":")[2],
            "nodes": episode.nodes,
        },
        tags={"kubelet" if is_kubelet else "api-client" if worst["api"] else "other-client"},
        identity=identity_of(episode.nodes),
    )


RULE = counting_rule(
    "stuck-connection",
    repeated_failures,
    describe=describe,
    is_fault=is_fault,
    by=_CONNECTION,
    logged_by="^kubelet$",
)
