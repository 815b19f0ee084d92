"""Find API calls that waited and then failed, in the logs of the API server and its clients."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.tables import Tables, signal

# Health checks fail after 2 s and a starting server at once. Leader election allows 5 s.
_WAITED_SECONDS = 4.5
_AS_LOGGED = {"timed": pl.lit(False)}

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


@signal(_SERVER_TIMEOUT, _SLOW_TRACE, _AUDITED_FAILURE, _RELAYED_TIMEOUT, _UNANSWERED)
def failed_calls(tables: Tables) -> pl.DataFrame:
    """Return the records of calls that failed at `last_time`, with three more columns.

    `timed` is true if `time` is when the call was sent. `source` is `server`, `audit`, `answer` (a
    client got a 504) or `client`. `from_etcd` is set if a live member answered that it timed out.
    """
    found = [
        tables[message].with_columns(source=pl.lit(source), **times)
        for message, source, times in (
            (_SERVER_TIMEOUT, "server", _AS_LOGGED),
            (_SLOW_TRACE, "server", _by_stated_length()),
            (_AUDITED_FAILURE, "audit", _by_audited_times()),
            (_RELAYED_TIMEOUT, "answer", _AS_LOGGED),
            (_UNANSWERED, "client", _by_stated_length()),
        )
        if not tables.are_empty(message)
    ]
    calls = pl.concat([*found, _RELAYED_TIMEOUT.table.frame()], how="diagonal")
    if not found:
        return calls
    waited = ~pl.col("timed") | (pl.col("most") >= _WAITED_SECONDS)
    return calls.filter(pl.col("time").is_not_null(), waited).sort("time", "path", "line")


def _by_stated_length() -> dict[str, pl.Expr]:
    """Date each call from when it was sent, if its record states how long it took."""
    took = pl.col("least")
    return {"time": pl.col("time") - _duration(took.fill_null(0)), "timed": took.is_not_null()}


def _by_audited_times() -> dict[str, pl.Expr]:
    """End each call when it was answered. An audit record has the time at which it was sent."""
    sent, answered = pl.col("time").dt, pl.col("answered").str
    minutes = answered.head(2).cast(pl.Int64) - sent.minute()
    took = (minutes * 60 + answered.tail(2).cast(pl.Int64) - sent.second()) % 3600
    return {
        "last_time": pl.max_horizontal("last_time", pl.col("time") + _duration(took)),
        "most": took.cast(pl.Float64),
        "timed": pl.lit(True),
    }


def _duration(seconds: pl.Expr) -> pl.Expr:
    return pl.duration(microseconds=(seconds * 1e6).cast(pl.Int64))
