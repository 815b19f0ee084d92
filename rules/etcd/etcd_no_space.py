"""etcd reached its space quota and refuses writes.

When any member's database outgrows the quota (2 GiB by default, 8 GiB in OpenShift 4), etcd raises
the NOSPACE alarm for the whole cluster. Reads still work and writes fail at once, so controllers
lose their leases and nothing can be created. The alarm stays until someone disarms it, even after
space has been freed.

Evidence: the alarm in etcd's log or in `etcdctl`; `database space exceeded` in any log, event or
condition. The alert `etcdDatabaseQuotaLowSpace` alone gives a warning that it is close.

Look-alikes: `no space left on device`, which is a full disk and not the quota. Writes that hang
instead of failing (`etcd-member-hang`, `etcd-quorum-lost`). A CORRUPT alarm.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Limits,
    Missing,
    Rule,
    Subject,
    Tables,
    cite_first,
    counted,
    earliest,
    latest,
    size,
)
from analyzer.rulekit import logs_of as long_logs_of
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.coverage import (
    complete_logs,
    logs,
)
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.etcd.peer_messages import ID

_ALERT = "etcdDatabaseQuotaLowSpace"
_EXCEEDED = "mvcc: database space exceeded"

_TITLES = {
    True: "etcd is out of space and refuses writes",
    False: "etcd was out of space and refused writes",
    None: "etcd ran out of space, and its alarm may still be set",
}

_ALARM = Message(
    "etcd-nospace-alarm",
    ("NOSPACE",),
    where="alarm",
    fields={
        "id": rf'raised by peer {ID}|"from":"{ID}"',
        "disarmed": "alarm (disarmed)",
    },
)
_REFUSED = Message("etcd-write-refused", (_EXCEEDED, "etcdserver: no space"))
# etcd 3.6 does not log its alarms. These two lines show that one may have been dealt with.
_WRITTEN = Message(
    "etcd-write-accepted",
    ('"response type":"/etcdserverpb.KV/Put"', '"response type":"/etcdserverpb.KV/Txn"'),
    where=r'"response size":[1-9].*value_size:',
)
_DEFRAGMENTED = Message("etcd-defragmented", ("finished defragment",))


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    raised = tables[_ALARM].filter(pl.col("disarmed").is_null())
    listed = tables[ETCD_MEMBERS].filter(pl.col("alarm").str.contains("NOSPACE"))
    refused = tables[_REFUSED]
    quoted = _quoted(tables)
    alerts = firing(tables, _ALERT)
    evidence = [
        *cite_first(raised, "Alarm", "etcd raised NOSPACE"),
        *cite_first(listed, "etcdctl", "the NOSPACE alarm is set"),
        *cite_first(
            refused, "Writes", f"refused; {counted(int(refused['count'].sum()), 'such error')}"
        ),
        *(each for rows in quoted for each in cite_first(rows, "Reported", "a write was refused")),
    ]
    if evidence:
        times = pl.concat([raised["time"], refused["time"], *(rows["time"] for rows in quoted)])
        ends = pl.concat([times, raised["last_time"], refused["last_time"]])
        yield _full([*evidence, *alerts], earliest(times), latest(ends), raised, tables, limits)
    elif alerts:
        yield _nearly_full(alerts)


def _full(
    evidence: list[Evidence],
    start: datetime | None,
    last: datetime | None,
    raised: pl.DataFrame,
    tables: Tables,
    limits: Limits,
) -> Detection:
    disarmed = tables[_ALARM].drop_nulls(["disarmed", "time"]).tail(1)
    if last:
        disarmed = disarmed.filter(pl.col("time") >= last - timedelta(seconds=limits["echo"]))
    ending = cite_first(disarmed, "Disarmed", "the alarm was cleared")
    ongoing: bool | None = not ending
    if ongoing and last and all(each.label != "etcdctl" for each in evidence):
        ongoing, ending = _state_after(last, tables, limits)
    largest = tables[ETCD_MEMBERS].drop_nulls("db_bytes").sort("db_bytes", "path", "line").tail(1)
    db_bytes = next(iter(largest["db_bytes"]), None)
    member_id = next(iter(raised["id"].drop_nulls()), None)
    member = member_list(tables).find(Member(id=member_id)) if member_id else None
    return Detection(
        title=_TITLES[ongoing],
        severity="critical" if ongoing else "high",
        confidence=_confidence(evidence),
        subject=Subject("Etcd", "cluster"),
        evidence=[
            *evidence,
            *cite_first(largest, "Size", f"the largest database is {size(db_bytes or 0)}"),
            *ending,
        ],
        why="A database passed the quota, so all members refuse writes until the alarm is off.",
        start=start,
        end=ending[0].time if ending and ongoing is False else last,
        ongoing=ongoing,
        facts={
            "member": member and member.fact,
            "db_bytes": db_bytes,
            "endpoints": member_list(tables).endpoints,
        },
        tags=["full", "may-be-over"] if ongoing is None else ["full"],
    )


def _state_after(
    last: datetime, tables: Tables, limits: Limits
) -> tuple[bool | None, list[Evidence]]:
    """Return whether writes are still refused, and the evidence, where no log shows a disarming."""
    later = pl.col("last_time") > last
    if written := cite_first(tables[_WRITTEN].filter(later), "Recovered", "a write succeeded"):
        return False, written
    refusing = [logs(tables)[x] for x in tables[_REFUSED]["stream"].unique() if x in logs(tables)]
    calm = [log for log in refusing if log.end - last > timedelta(seconds=limits["echo"])]
    # An API server renews its lease every 10 s, and logs each failure.
    if any(log.component == "kube-apiserver" for log in calm):
        return False, []
    defragmented = cite_first(tables[_DEFRAGMENTED].filter(later), "Defrag", "space was freed")
    # A version that logs the alarm would also have logged its end.
    if tables[_ALARM].is_empty() and (calm or defragmented):
        return None, defragmented
    return True, []


def _confidence(evidence: list[Evidence]) -> Confidence:
    logged = [each for each in evidence if each.label in ("Alarm", "Writes")]
    if any(each.time for each in logged) or any(each.label == "etcdctl" for each in evidence):
        return "confirmed"
    # A line with no time is a command's error, or else a note that only quotes one.
    is_error = any(re.match(r"\W*(?i:error)\b", each.text or "") for each in logged)
    return "probable" if is_error or len(logged) < len(evidence) else "possible"


def _nearly_full(alerts: list[Evidence]) -> Detection:
    return Detection(
        title="etcd is close to its space quota",
        severity="medium",
        confidence="probable",
        subject=Subject("Etcd", "cluster"),
        evidence=alerts,
        why="At the quota, every member refuses writes until the alarm is disarmed.",
        start=alerts[0].time,
        ongoing=True,
        facts={"member": None, "db_bytes": None},
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    # The alarm stays until it is disarmed, so logs that begin late still show it.
    yield complete_logs(tables)
    if isinstance(servers := long_logs_of(tables, "^kube-apiserver$"), pl.DataFrame):
        yield servers
    yield tables[ETCD_MEMBERS].filter(pl.col("term").is_not_null() | pl.col("alarm").is_not_null())


def _quoted(tables: Tables) -> list[pl.DataFrame]:
    says_so = pl.col("message").str.contains(_EXCEEDED, literal=True)
    return [tables[table].filter(says_so) for table in (EVENTS, CONDITIONS)]


RULE = Rule(
    "etcd-no-space",
    detect,
    looks_at,
    reads=(_ALARM, _REFUSED, _WRITTEN, _DEFRAGMENTED, member_list, logs),
)
