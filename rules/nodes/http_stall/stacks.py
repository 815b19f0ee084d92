"""Find signs of a stall in goroutine dumps: requests that have waited minutes for a reply."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Limits, Row, Tables, cite, counted
from analyzer.schema.goroutines import DUMPS, GOROUTINES, STACK_FRAMES
from analyzer.signals.hosts import hosts

from .sign import HEARTBEAT, Sign, Weight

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


def _http_goroutines(tables: Tables) -> pl.DataFrame:
    """Return the goroutines of HTTP clients and heartbeats, with a flag per key of `_FRAMES`."""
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


def stack_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    if tables[GOROUTINES].is_empty():
        return
    minutes = pl.col("minutes")
    waiting = (pl.col("round_trip") & pl.col("client")) | (pl.col("reading") & pl.col("rest"))
    requests = (
        _http_goroutines(tables)
        .with_columns(reader_minutes=minutes.filter("read_loop").min().over("dump"))
        .filter(waiting, ~pl.col("streaming"))
        .sort(minutes, descending=True, maintain_order=True)
        .unique(["dump", "heartbeat", "rest"], keep="first", maintain_order=True)
    )
    for row in requests.iter_rows(named=True):
        if sign := _stack_sign(row, tables, limits):
            yield sign


def _stack_sign(row: Row, tables: Tables, limits: Limits) -> Sign | None:
    minutes, reader_minutes = row["minutes"], row["reader_minutes"] or 0
    to_api = row["heartbeat"] or row["rest"]
    who = "a goroutine" if row["id"] is None else f"goroutine {row['id']}"
    what = "a heartbeat" if row["heartbeat"] else _caller(tables, row["stack"])
    old = minutes * 60 >= limits["stall_seconds"]
    if old:
        # The API server ends any request but a watch after a minute. Other servers may long-poll.
        sure = to_api and (minutes > _COLLECTION_MINUTES or reader_minutes >= minutes)
        weight = Weight.PROOF if sure else Weight.HINT
        note = f"{who} has awaited the reply to {what} for {minutes} min"
    elif row["heartbeat"] and reader_minutes * 60 >= limits["stall_seconds"]:
        # Each heartbeat times out and the next takes the same connection, so only its reader ages.
        minutes, weight = (
            reader_minutes,
            Weight.PROOF if reader_minutes > _COLLECTION_MINUTES else Weight.HINT,
        )
        note = (
            f"{who} sends a heartbeat; nothing was received for {counted(reader_minutes, 'minute')}"
        )
    else:
        return None
    return Sign(
        kind="stack",
        weight=weight,
        evidence=(cite(row, "Stack", note),),
        node=row["node"],
        client=HEARTBEAT if row["heartbeat"] else None,
        # An unknown program may reach the API with a plain HTTP client, but a kubelet does not.
        to_api=to_api or (False if row["of_kubelet"] else None),
        start=row["time"] and row["time"] - timedelta(minutes=minutes),
        end=row["time"],
        seconds=minutes * 60.0,
        ongoing=True,
        had_no_timeout=row["heartbeat"] and old and minutes > _COLLECTION_MINUTES,
    )


def _caller(tables: Tables, stack: int) -> str:
    """Return the innermost function that is above the HTTP client and its libraries."""
    functions = tables[STACK_FRAMES].filter(stack=stack).sort("depth")["function"]
    in_libraries = functions.str.contains(r"^net/http\.|\(\*Request\)\.|client-go/").arg_true()
    above = functions[int(in_libraries[-1]) + 1 :] if len(in_libraries) else functions
    return str(above[0]).rpartition(".")[2] if len(above) else "a request"
