"""Find API calls that waited and then failed, in the logs of the API server and its clients."""

from datetime import timedelta

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TEXTS, TIME, Table
from analyzer.signals.bursts import bursts
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables, signal

REQUEST_TIMEOUT = timedelta(seconds=60)
"""The API server gives up on a request after this long, unless the client asks for less."""
# Health checks fail after 2 s and a starting server at once. Leader election allows 5 s.
_WAITED_SECONDS = 4.5
# A kubelet's timeouts come 10 to 17 s apart.
_BREAK_SECONDS = 20
# A lone caller fails once per request timeout, so its failures are one outage despite the pauses.
# A failover also gives bursts, but three at most: at the loss, the keepalive and the return.
_PAUSE = REQUEST_TIMEOUT + timedelta(seconds=30)
_BURSTS_OF_ONE_CALLER = 4
_MOSTLY = 0.75
# A log from which lines were removed has longer pauses, so it needs more bursts to be one outage.
_SAMPLED_PAUSE = timedelta(seconds=150)
_BURSTS_WHEN_SAMPLED = 6

QUOTES_AN_OLD_ERROR = rf"{OPERATOR_STATUS}|Event\(v1\.ObjectReference|Server rejected event"
"""An event can be logged long after the error that it quotes."""
# Health checks fail for many reasons, and the discovery of an API group reads nothing from etcd.
_NOT_STORAGE = (
    r"failed calling webhook|metrics\.k8s\.io|/(proxy|exec|attach|portforward|log)\b"
    r'|/(readyz|livez|healthz)\b|/apis/[\w.-]+/v\w+[?"\\]'
)
ETCD_TIMED_OUT = "etcdserver: request timed out"

_SERVER_TIMEOUT = Message(
    "api-server-timeout",
    (
        "http: Handler timeout",
        "imeout or abort while handling",
        "ost-timeout activity",
        "etcd cluster is unavailable or misconfigured",
        "is not an metav1.Status: context.deadlineExceededError",
    ),
    unless=rf"{_NOT_STORAGE}|{QUOTES_AN_OLD_ERROR}|unable to write a|watch=(true|1)",
)
# A trace, or the access log in its old and new forms.
_TOOK = r'(?:\(total time: |/\S*: \(| latency=")'
_SLOW_TRACE = Message(
    "api-slow-trace",
    ("(total time: ", "s) 504 ", " resp=504"),
    # 30 s or more. Background reads of a healthy failover take 10 s, and informers' are not calls.
    where=rf"{_TOOK}(\d+[hm]\d|[3-5]\d(\.\d+)?s|([3-9]\d{{4}}|\d{{6,}})ms)",
    unless=rf"Reflector|DeltaFIFO|iptables|[wW]ebhook|watch=(true|1)|{_NOT_STORAGE}",
    value=rf"{_TOOK}(\d[\w.]+)",
)
_AUDITED_FAILURE = Message(
    "api-audited-failure",
    ('"code":500', '"code":504'),
    where='"stageTimestamp"',
    unless=rf'"verb":"watch"|{_NOT_STORAGE}',
    # Minutes and seconds give the call's length, and keep the field's cardinality bounded.
    fields={"answered": r'"stageTimestamp":"[\d-]+T\d\d:(\d\d:\d\d)'},
)
_RELAYED_TIMEOUT = Message(
    "api-timeout-answer",
    (
        "unable to return a response in the time allotted",
        "cannot complete the requested operation at this time",
        "request did not complete within",
        ETCD_TIMED_OUT,
    ),
    unless=rf'{_NOT_STORAGE}|{QUOTES_AN_OLD_ERROR}|"stageTimestamp"|took too long|unary invoker',
    fields={"from_etcd": f"({ETCD_TIMED_OUT})"},
)
_UNANSWERED = Message(
    "api-no-answer",
    (
        "Client.Timeout exceeded while awaiting headers",
        's": context deadline',
        r"s\": context dead",
    ),
    where=r"https://[^/\s]+/apis?/",
    unless=rf"{_NOT_STORAGE}|{QUOTES_AN_OLD_ERROR}|waiting for connection|dial tcp",
    value=r'[?&]timeout=(\d\w*)\\?": [^"]*Client\.Timeout',
)

_OUTAGES = Table(
    "api_outages",
    "One row per episode of API calls that waited and failed, cited at its clearest failure.",
    {
        **QUOTED,
        "context": (TEXTS, "The lines around it"),
        "stream": (TEXT, "The log of that line"),
        "time": (TIME, "When the first call was sent, if that is known, or else when it failed"),
        "last_time": (TIME, "When the last call failed"),
        "seconds": (NUMBER, "Its length"),
        "count": (INTEGER, "Records of failed calls; one call can leave several"),
        "sources": (TEXTS, "Of `server`, `audit`, `answer` (a client got a 504) and `client`"),
        "nodes": (TEXTS, "Hosts that logged it"),
        "from_etcd": (FLAG, "Whether a live etcd member answered that it had timed out"),
    },
)


@signal(_SERVER_TIMEOUT, _SLOW_TRACE, _AUDITED_FAILURE, _RELAYED_TIMEOUT, _UNANSWERED)
def failed_calls(tables: Tables) -> pl.DataFrame:
    """Return calls from `time` to `last_time`. `timed` is true if `time` is when one was sent."""
    found = [
        shape(hits).with_columns(source=pl.lit(source), logged=hits["time"])
        for message, source, shape in (
            (_SERVER_TIMEOUT, "server", _as_logged),
            (_SLOW_TRACE, "server", _timed),
            (_AUDITED_FAILURE, "audit", _audited),
            (_RELAYED_TIMEOUT, "answer", _as_logged),
            (_UNANSWERED, "client", _timed),
        )
        if (hits := tables[message]).height
    ]
    if not found:
        return pl.DataFrame()
    calls = pl.concat([*found, tables[_RELAYED_TIMEOUT].clear()], how="diagonal")
    waited = ~pl.col("timed") | (pl.col("most") >= _WAITED_SECONDS)
    return calls.drop_nulls("time").filter(waited).sort("time", "path", "line")


def _as_logged(hits: pl.DataFrame) -> pl.DataFrame:
    return hits.with_columns(timed=False)


def _timed(hits: pl.DataFrame) -> pl.DataFrame:
    """Date each call from when it was sent, if its record states how long it took."""
    sent = pl.col("time") - _duration(pl.col("least").fill_null(0))
    return hits.with_columns(time=sent, timed=pl.col("least").is_not_null())


def _audited(hits: pl.DataFrame) -> pl.DataFrame:
    sent, answered = pl.col("time").dt, pl.col("answered").str
    minutes = answered.head(2).cast(pl.Int64) - sent.minute()
    took = (minutes * 60 + answered.tail(2).cast(pl.Int64) - sent.second()) % 3600
    return hits.with_columns(
        last_time=pl.max_horizontal("last_time", pl.col("time") + _duration(took)),
        most=took.cast(pl.Float64),
        timed=True,
    )


def _duration(seconds: pl.Expr) -> pl.Expr:
    return pl.duration(microseconds=(seconds * 1e6).cast(pl.Int64))


@signal(failed_calls)
def api_outages(tables: Tables) -> pl.DataFrame:
    """Return the episodes of failed API calls."""
    return outages_among(failed_calls(tables))


def outages_among(calls: pl.DataFrame) -> pl.DataFrame:
    """Group rows of `failed_calls` into outages."""
    if calls.is_empty():
        return _OUTAGES.frame()
    # A folded row covers its whole bucket; a call of known length covers all of that length.
    covering = calls.with_columns(
        count=pl.when("timed").then(pl.max_horizontal("count", "most")).otherwise("count")
    ).cast({"count": pl.Int64})
    starts = _starts(bursts(covering, gap_seconds=_BREAK_SECONDS))
    source = pl.col("source")
    clearest = source.replace_strict({"server": 0, "answer": 1, "audit": 2, "client": 3}).arg_min()
    outages = (
        calls.join_asof(starts, on="time", check_sortedness=False)
        .group_by("start", "end", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "context", "stream").get(clearest),
            pl.col("count").sum(),
            sources=source.unique().sort(),
            nodes=pl.col("node").drop_nulls().unique().sort(),
            from_etcd=pl.col("from_etcd").is_not_null().any(),
        )
        # One client that hears nothing may just have a dead connection.
        .filter((pl.col("sources") != ["client"]) | (pl.col("nodes").list.len() > 1))
    )
    seconds = seconds_between("start", "end")
    return _OUTAGES.conform(outages.with_columns(time="start", last_time="end", seconds=seconds))


def _starts(short_bursts: pl.DataFrame) -> pl.DataFrame:
    """Return the `start` and `end` of the outage that each burst belongs to."""
    first, last = pl.col("time"), pl.col("last_time")
    pause = first - last.shift()
    length = (last.max() - first.min()).dt.total_seconds()
    # Somewhere in a large cluster, a client times out every minute or so.
    server_bursts = (pl.col("source") != "client").sum()
    unbroken = (server_bursts >= _BURSTS_OF_ONE_CALLER) | (
        pl.col("seconds").sum() > length * _MOSTLY
    )
    sampled = (server_bursts >= _BURSTS_WHEN_SAMPLED).over("sparse")

    def edge(own: pl.Expr, outermost: pl.Expr) -> pl.Expr:
        close = pl.when(unbroken).then(outermost).otherwise(own).over("close")
        return pl.when(sampled).then(outermost.over("sparse")).otherwise(close)

    return short_bursts.with_columns(
        close=(pause > _PAUSE).fill_null(True).cum_sum(),
        sparse=(pause > _SAMPLED_PAUSE).fill_null(True).cum_sum(),
    ).select("time", start=edge(first, first.min()), end=edge(last, last.max()))
