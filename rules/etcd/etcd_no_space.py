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

from collections.abc import Iterator
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import (
    Detection,
    Evidence,
    Limits,
    Rule,
    Subject,
    Tables,
    cite_first,
    counted,
    earliest,
    latest,
    size,
)
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.coverage import logs_of
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import alerts_named, firing
from analyzer.signals.etcd.peer_messages import ID

_ALERT = "etcdDatabaseQuotaLowSpace"
_EXCEEDED = "mvcc: database space exceeded"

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
    over = not disarmed.is_empty()
    largest = tables[ETCD_MEMBERS].drop_nulls("db_bytes").sort("db_bytes", "path", "line").tail(1)
    db_bytes = next(iter(largest["db_bytes"]), None)
    member_id = next(iter(raised["id"].drop_nulls()), None)
    member = member_list(tables).find(Member(id=member_id)) if member_id else None
    sources = {each.label for each in evidence}
    return Detection(
        title="etcd was out of space and refused writes"
        if over
        else "etcd is out of space and refuses writes",
        severity="high" if over else "critical",
        confidence="probable" if sources <= {"Reported", "Alert"} else "confirmed",
        subject=Subject("Etcd", "cluster"),
        evidence=[
            *evidence,
            *cite_first(largest, "Size", f"the largest database is {size(db_bytes or 0)}"),
            *cite_first(disarmed, "Disarmed", "the alarm was cleared"),
        ],
        why="A database passed the quota, so all members refuse writes until the alarm is off.",
        start=start,
        end=disarmed["time"][0] if over else last,
        ongoing=not over,
        facts={"member": member and member.fact, "db_bytes": db_bytes},
        tags=["full"],
    )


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


def looks_at(tables: Tables) -> Iterator[pl.DataFrame]:
    yield from (logs_of(tables, "etcd", "kube-apiserver"), tables[_ALARM], tables[_REFUSED])
    yield tables[ETCD_MEMBERS].filter(pl.col("term").is_not_null() | pl.col("alarm").is_not_null())
    yield alerts_named(tables, _ALERT)
    yield from _quoted(tables)


def _quoted(tables: Tables) -> list[pl.DataFrame]:
    says_so = pl.col("message").str.contains(_EXCEEDED, literal=True)
    return [tables[table].filter(says_so) for table in (EVENTS, CONDITIONS)]


RULE = Rule("etcd-no-space", detect, looks_at, reads=(_ALARM, _REFUSED, member_list))
