"""etcd reached its space quota and refuses writes.

When any member's database outgrows the quota (2 GiB by default, 8 GiB in OpenShift 4), etcd raises
the NOSPACE alarm for the whole cluster. Reads still work and writes fail at once, so controllers
lose their leases and nothing can be created. The alarm stays until someone disarms it, even after
space has been freed.

Evidence: the alarm in etcd's log or in `etcdctl`; `database space exceeded` in any log, event or
condition. The alert `etcdDatabaseQuotaLowSpace` alone gives a warning that it is close. etcd 3.6
logs no alarms, so there the end shows as a write that succeeds or an API server that recovers.
A must-gather's count of keys shows what fills it.

Look-alikes: `no space left on device`, which is a full disk and not the quota. Writes that hang
instead of failing (`etcd-member-hang`, `etcd-quorum-lost`). A CORRUPT alarm.
"""

import re
from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    CONDITIONS,
    EVENTS,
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
    listed,
    logs_of,
    size,
)
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.server_state import ETCD_KEYS
from analyzer.signals.etcd.coverage import complete_logs
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import firing

from .alarm import ALARM, EXCEEDED, READS, REFUSED, alarm_state, listed_alarms

_TITLES = {
    True: "etcd is out of space and refuses writes",
    False: "etcd was out of space and refused writes",
    None: "etcd ran out of space, and its alarm may still be set",
}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    raised, refused = tables[ALARM].filter(pl.col("disarmed").is_null()), tables[REFUSED]
    says_so = pl.col("message").str.contains(EXCEEDED, literal=True)
    quoted = [tables[table].filter(says_so) for table in (EVENTS, CONDITIONS)]
    errors = counted(int(refused["count"].sum()), "such error")
    evidence = [
        *cite_first(raised, "Alarm", "etcd raised NOSPACE"),
        *cite_first(listed_alarms(tables), "etcdctl", "the NOSPACE alarm is set"),
        *cite_first(refused, "Writes", f"refused; {errors}"),
        *(each for rows in quoted for each in cite_first(rows, "Reported", "a write was refused")),
    ]
    alerts = firing(tables, "etcdDatabaseQuotaLowSpace")
    if not evidence:
        yield from (_nearly_full(alert, tables) for alert in alerts)
        return
    times = pl.concat(rows["time"] for rows in (raised, refused, *quoted))
    last = latest(pl.concat([times, raised["last_time"], refused["last_time"]]))
    ongoing, ending = alarm_state(last, tables, limits)
    largest = tables[ETCD_MEMBERS].drop_nulls("db_bytes").sort("db_bytes", "path", "line").tail(1)
    db_bytes = next(iter(largest["db_bytes"]), None)
    sizes = cite_first(largest, "Size", f"the largest database is {size(db_bytes or 0)}")
    members, member_id = member_list(tables), next(iter(raised["id"].drop_nulls()), None)
    yield Detection(
        title=_TITLES[ongoing],
        severity="critical" if ongoing else "high",
        confidence=_confidence([*evidence, *alerts]),
        subject=Subject("Etcd", "cluster"),
        evidence=[*evidence, *_cite_contents(tables), *alerts, *sizes, *ending],
        why="A database passed the quota, so all members refuse writes until the alarm is off.",
        start=earliest(times),
        end=ending[0].time if ending and ongoing is False else last,
        ongoing=ongoing,
        facts={
            "member": member_id and members.find(Member(id=member_id)).fact,
            "db_bytes": db_bytes,
            "endpoints": members.endpoints,
        },
        tags=["full", "may-be-over"] if ongoing is None else ["full"],
    )


def _confidence(evidence: list[Evidence]) -> Confidence:
    logged = [each for each in evidence if each.label in ("Alarm", "Writes")]
    if any(each.time for each in logged) or any(each.label == "etcdctl" for each in evidence):
        return "confirmed"
    # A line with no time is a command's error, or else a note that only quotes one.
    is_error = any(re.match(r"\W*(?i:error)\b", each.text or "") for each in logged)
    return "probable" if is_error or len(logged) < len(evidence) else "possible"


def _cite_contents(tables: Tables) -> list[Evidence]:
    """Cite the resources that have the most keys."""
    counts = tables[ETCD_KEYS].drop_nulls("keys").sort("keys", "path", descending=True)
    counts = counts.unique("resource", keep="first", maintain_order=True)
    largest = [f"{row['keys']:,} {row['resource']}" for row in counts.head(3).to_dicts()]
    return cite_first(counts, "Holds", f"{listed(largest)}, of {counts['keys'].sum():,} keys")


def _nearly_full(alert: Evidence, tables: Tables) -> Detection:
    return Detection(
        title="etcd is close to its space quota",
        severity="medium",
        confidence="probable",
        subject=Subject("Etcd", "cluster"),
        evidence=[alert, *_cite_contents(tables)],
        why="At the quota, every member refuses writes until the alarm is disarmed.",
        start=alert.time,
        ongoing=True,
        facts={"member": None, "db_bytes": None},
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    # The alarm stays until it is disarmed, so logs that begin late still show it.
    yield complete_logs(tables)
    if isinstance(servers := logs_of(tables, "^kube-apiserver$"), pl.DataFrame):
        yield servers
    yield tables[ETCD_MEMBERS].filter(pl.col("term").is_not_null() | pl.col("alarm").is_not_null())


RULE = Rule("etcd-no-space", detect, looks_at, reads=(*READS, member_list))
