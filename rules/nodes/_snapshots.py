"""Clues to a stall in what was captured while it lasted: sockets and goroutine dumps."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import Limits, Tables, cite, counted, span
from analyzer.schema.goroutines import DUMPS, GOROUTINES, STACK_FRAMES
from analyzer.schema.inputs import FILES
from analyzer.schema.probes import SOCKETS
from analyzer.schema.table import Row
from analyzer.signals.hosts import hosts

from ._clue import HEARTBEAT, Clue, Weight
from ._tcp import API_PORTS, ETCD_PORTS, retransmitting_seconds

# Linux gives clients their ports from here up.
_FIRST_EPHEMERAL_PORT = 32768
# Timers fire late, and a slow path starts from a longer wait than the least.
_TIMER_SLACK = 1.15
# A goroutine's minutes count from a garbage collection, which an idle program runs this often.
_COLLECTION_MINUTES = 2

_FRAMES = {
    "round_trip": r"\(\*persistConn\)\.roundTrip$|\(\*(?:http2)?ClientConn\)\.[rR]oundTrip$",
    "reading": r"\(\*Request\)\.transformResponse$",
    "client": r"^net/http\.\(\*Client\)\.(?:[dD]o|Get|Post|send)$",
    "rest": r"\(\*Request\)\.(?:Do|DoRaw)$",
    "heartbeat": r"\.(?:tryUpdateNodeStatus|syncNodeStatus)$|lease\.\(\*controller\)\.sync$",
    "collecting": r"\.(?:setNode\w+|NodeAddresses)$",
    "streaming": r"\(\*Request\)\.(?:[wW]atch\w*|Stream)$|^net/http/httputil\.",
    "read_loop": r"\(\*(?:http2)?ClientConn\)\.readLoop$|\(\*persistConn\)\.readLoop$",
}


def socket_clues(tables: Tables, limits: Limits) -> Iterator[Clue]:
    sockets = tables[SOCKETS]
    if sockets.is_empty():
        return
    to_peer = ["path", "peer_address", "peer_port"]
    established = pl.col("state") == "ESTABLISHED"
    serving = (pl.col("local_port") < _FIRST_EPHEMERAL_PORT) & (
        pl.col("peer_port") >= _FIRST_EPHEMERAL_PORT
    )
    same = ["local_address", "local_port", "peer_address", "peer_port"]
    unanswered = (
        sockets.with_columns(no_route=(pl.col("state") == "SYN_SENT").any().over(to_peer))
        .filter(
            established & ~serving & ~pl.col("no_route"),
            pl.col("send_queue") > 0,
            # `persist` means that the peer answers, but has no room.
            pl.col("timer").fill_null("on") == "on",
            ~pl.col("peer_port").is_in(ETCD_PORTS),
        )
        .with_columns(
            tries=pl.max_horizontal("backoff", "retransmits"), sightings=pl.len().over(same)
        )
        .sort("tries", "silent_seconds", "send_queue", "path", "line", nulls_last=False)
        .unique(to_peer, keep="last", maintain_order=True)
        .join(tables[FILES].select("path", "node", time="taken_at"), on="path", how="left")
        .sort("path", "line")
    )
    for row in unanswered.iter_rows(named=True):
        seconds = _unanswered_seconds(row)
        if row["sightings"] > 1 if seconds is None else seconds >= limits["stall_seconds"]:
            yield _socket_clue(row, seconds, tables)


def _unanswered_seconds(row: Row) -> float | None:
    """The silence includes any idle time before the data was sent; the back-off bounds that."""
    if row["tries"] is None:
        return None
    if row["silent_seconds"] is None:
        return retransmitting_seconds(row["tries"])
    return float(
        min(row["silent_seconds"], retransmitting_seconds(row["tries"] + 1) * _TIMER_SLACK)
    )


def _socket_clue(row: Row, seconds: float | None, tables: Tables) -> Clue:
    server = f"{row['peer_address']}:{row['peer_port']}"
    is_kubelet = row["process"] in ("kubelet", "hyperkube", "openshift")
    to_api = row["peer_port"] in API_PORTS
    # Port 443 serves everything, and an API server can be given any port.
    only_api = to_api and row["peer_port"] != 443
    # Naming another program keeps its socket from passing for the heartbeats of its node.
    bystander = None if is_kubelet or only_api else row["process"]
    if seconds is None:
        note = f"data for {server} still unsent in {row['sightings']} listings"
        weight = Weight.HINT if to_api else Weight.CONTEXT
    else:
        note = f"{server} has not acknowledged for {span(seconds)}; retry {row['tries']}"
        weight = Weight.PROOF if to_api else Weight.HINT
    owner = hosts(tables).name(row["local_address"])
    return Clue(
        kind="socket",
        weight=weight,
        evidence=(cite(row, "Socket", note),),
        node=_host(tables, row["node"]) if owner == row["local_address"] else owner,
        address=row["local_address"],
        client=HEARTBEAT if is_kubelet and to_api else bystander,
        server=server,
        to_api=only_api or None,
        start=_before(row["time"], seconds),
        end=row["time"],
        seconds=seconds,
        ongoing=True,
    )


def _http_goroutines(tables: Tables) -> pl.DataFrame:
    """Goroutines of HTTP clients and heartbeat loops, with a flag for each key of `_FRAMES`."""
    function = pl.col("function")
    stacks = (
        tables[STACK_FRAMES]
        .filter(function.str.contains("|".join(_FRAMES.values())))
        .group_by("stack")
        .agg(**{name: function.str.contains(pattern).any() for name, pattern in _FRAMES.items()})
    )
    dumps = tables[DUMPS].select("dump", "time", "node", "component")
    return (
        tables[GOROUTINES]
        .select("path", "line", "text", "dump", "id", "count", "minutes", "stack")
        .join(stacks, on="stack")
        .join(dumps, on="dump")
        .with_columns(pl.col("minutes").fill_null(0), node=hosts(tables).column(pl.col("node")))
        # On its way to a heartbeat, the status loop also calls the cloud and the runtime.
        .with_columns(
            heartbeat=pl.col("heartbeat") & ~pl.col("collecting"),
            of_kubelet=pl.col("heartbeat").any().over("dump"),
        )
        .sort("path", "line", "stack")
    )


def stack_clues(tables: Tables, limits: Limits) -> Iterator[Clue]:
    if tables[GOROUTINES].is_empty():
        return
    minutes = pl.col("minutes")
    waiting = (pl.col("round_trip") & pl.col("client")) | (pl.col("reading") & pl.col("rest"))
    requests = (
        _http_goroutines(tables)
        .with_columns(deaf_minutes=minutes.filter("read_loop").min().over("dump"))
        .filter(waiting, ~pl.col("streaming"))
        .sort(minutes, descending=True, maintain_order=True)
        .unique(["dump", "heartbeat", "rest"], keep="first", maintain_order=True)
    )
    for row in requests.iter_rows(named=True):
        if clue := _stack_clue(row, tables, limits):
            yield clue


def _stack_clue(row: Row, tables: Tables, limits: Limits) -> Clue | None:
    minutes, deaf = row["minutes"], row["deaf_minutes"] or 0
    to_api = row["heartbeat"] or row["rest"]
    who = "a goroutine" if row["id"] is None else f"goroutine {row['id']}"
    what = "a heartbeat" if row["heartbeat"] else _caller(tables, row["stack"])
    old = minutes * 60 >= limits["stall_seconds"]
    if old:
        # The API server ends any request but a watch after a minute. Other servers may long-poll.
        sure = to_api and (minutes > _COLLECTION_MINUTES or deaf >= minutes)
        weight = Weight.PROOF if sure else Weight.HINT
        note = f"{who} has awaited the reply to {what} for {minutes} min"
    elif row["heartbeat"] and deaf * 60 >= limits["stall_seconds"]:
        # Each heartbeat times out and the next takes the same connection, so only its reader ages.
        minutes, weight = deaf, Weight.PROOF if deaf > _COLLECTION_MINUTES else Weight.HINT
        note = f"{who} sends a heartbeat; nothing was received for {counted(deaf, 'minute')}"
    else:
        return None
    return Clue(
        kind="stack",
        weight=weight,
        evidence=(cite(row, "Stack", note),),
        node=row["node"],
        client=HEARTBEAT if row["heartbeat"] else None,
        # An unknown program may reach the API with a plain HTTP client, but a kubelet does not.
        to_api=to_api or (False if row["of_kubelet"] else None),
        start=_before(row["time"], minutes * 60),
        end=row["time"],
        seconds=minutes * 60.0,
        ongoing=True,
        untimed=row["heartbeat"] and old and minutes > _COLLECTION_MINUTES,
    )


def _caller(tables: Tables, stack: int) -> str:
    """The innermost function that is above the HTTP client and its libraries."""
    functions = tables[STACK_FRAMES].filter(stack=stack).sort("depth")["function"]
    plumbing = functions.str.contains(r"^net/http\.|\(\*Request\)\.|client-go/").arg_true()
    above = functions[int(plumbing[-1]) + 1 :] if len(plumbing) else functions
    return str(above[0]).rpartition(".")[2] if len(above) else "a request"


def _host(tables: Tables, alias: str | None) -> str | None:
    return alias and hosts(tables).name(alias)


def _before(time: datetime | None, seconds: float | None) -> datetime | None:
    return time - timedelta(seconds=seconds) if time and seconds else None
