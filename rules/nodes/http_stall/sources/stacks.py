"""Find signs of a stall in goroutine dumps: requests that have waited minutes for a reply."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import GOROUTINES, STACK_FRAMES, Limits, Row, Tables, cite, counted
from analyzer.schema.goroutines import DUMPS
from analyzer.signals.hosts import hosts

from ..sign import KUBELET, Connection, Sign, Weight

# A goroutine's minutes count from a garbage collection, which an idle program runs this often.
_GC_MINUTES = 2

_FRAMES = {
    "round_trip": r"\(\*persistConn\)\.roundTrip$|\(\*(?:http2)?ClientConn\)\.[rR]oundTrip$",
    "http_client": r"^net/http\.\(\*Client\)\.(?:[dD]o|Get|Post|send)$",
    "rest_client": r"\(\*Request\)\.(?:Do|DoRaw)$",
    "reading_body": r"\(\*Request\)\.transformResponse$",
    "streaming": r"\(\*Request\)\.(?:[wW]atch\w*|Stream)$|^net/http/httputil\.",
    "read_loop": r"\(\*(?:http2)?ClientConn\)\.readLoop$|\(\*persistConn\)\.readLoop$",
    "status_loop": r"\.(?:tryUpdateNodeStatus|syncNodeStatus)$|lease\.\(\*controller\)\.sync$",
    # On its way to a heartbeat, the status loop also calls the cloud and the runtime.
    "collecting_status": r"\.(?:setNode\w+|NodeAddresses)$",
}
_LIBRARIES = r"^net/http\.|\(\*Request\)\.|client-go/"


def stack_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    if tables.are_empty(GOROUTINES):
        return
    for request in _oldest_requests(tables).iter_rows(named=True):
        if request["minutes"] * 60 >= limits["stall_seconds"]:
            yield _old_request(request, tables)
        elif request["heartbeat"] and request["reader_minutes"] * 60 >= limits["stall_seconds"]:
            yield _old_connection(request)


def _oldest_requests(tables: Tables) -> pl.DataFrame:
    """Return each dump's oldest heartbeat, other API request, and plain HTTP request.

    `reader_minutes` is how long it is since any connection in the dump received something.
    """
    function, minutes = pl.col("function").str, pl.col("minutes")
    stacks = (
        tables[STACK_FRAMES]
        .lazy()
        .filter(function.contains("|".join(_FRAMES.values())))
        .group_by("stack")
        .agg(**{name: function.contains(pattern).any() for name, pattern in _FRAMES.items()})
    )
    awaits_headers = pl.col("round_trip") & pl.col("http_client")
    awaits_body = pl.col("reading_body") & pl.col("rest_client")
    return (
        tables[GOROUTINES]
        .lazy()
        .select("path", "line", "text", "dump", "id", "stack", minutes.fill_null(0))
        .join(stacks, on="stack")
        .join(tables[DUMPS]["dump", "time", "node"].lazy(), on="dump")
        .with_columns(
            node=hosts(tables).column(pl.col("node")),
            heartbeat=pl.col("status_loop") & ~pl.col("collecting_status"),
            in_kubelet=pl.col("status_loop").any().over("dump"),
            reader_minutes=minutes.filter("read_loop").min().over("dump").fill_null(0),
        )
        .filter(awaits_headers | awaits_body, ~pl.col("streaming"))
        .sort(-minutes, "path", "line", "stack")
        .unique(["dump", "heartbeat", "rest_client"], keep="first", maintain_order=True)
        .collect(engine="in-memory")
    )


def _old_request(request: Row, tables: Tables) -> Sign:
    """Return the sign of a request with no timeout, which waits for as long as TCP does."""
    minutes = request["minutes"]
    what = "a heartbeat" if request["heartbeat"] else _caller(tables, request["stack"])
    is_surely_old = minutes > _GC_MINUTES or request["reader_minutes"] >= minutes
    # The API server ends any request but a watch after a minute. Other servers may long-poll.
    to_api = request["heartbeat"] or request["rest_client"]
    weight = Weight.PROOF if to_api and is_surely_old else Weight.HINT
    return _sign(request, minutes, weight, f"has awaited the reply to {what} for {minutes} min")


def _old_connection(request: Row) -> Sign:
    """Return the sign of heartbeats that time out on one connection, of which the reader ages."""
    minutes = request["reader_minutes"]
    weight = Weight.PROOF if minutes > _GC_MINUTES else Weight.HINT
    doing = f"sends a heartbeat; nothing was received for {counted(minutes, 'minute')}"
    return _sign(request, minutes, weight, doing)


def _sign(request: Row, minutes: int, weight: Weight, doing: str) -> Sign:
    who = "a goroutine" if request["id"] is None else f"goroutine {request['id']}"
    # An unknown program may reach the API with a plain HTTP client, but a kubelet does not.
    plain_to_api = False if request["in_kubelet"] else None
    return Sign(
        kind="stack",
        weight=weight,
        connection=Connection(
            client=KUBELET if request["heartbeat"] else None,
            node=request["node"],
            to_api=request["heartbeat"] or request["rest_client"] or plain_to_api,
        ),
        evidence=(cite(request, "Stack", f"{who} {doing}"),),
        start=request["time"] and request["time"] - timedelta(minutes=minutes),
        end=request["time"],
        seconds=minutes * 60.0,
        ongoing=True,
        had_no_timeout=request["heartbeat"] and request["minutes"] > _GC_MINUTES,
    )


def _caller(tables: Tables, stack: int) -> str:
    """Return the innermost function that is above the HTTP client and its libraries."""
    functions = tables[STACK_FRAMES].filter(stack=stack).sort("depth")["function"]
    in_libraries = functions.str.contains(_LIBRARIES).arg_true()
    above = functions[int(in_libraries[-1]) + 1 :] if len(in_libraries) else functions
    return str(above[0]).rpartition(".")[2] if len(above) else "a request"
