"""Describe a full database, or one that is nearly full, as a detection."""

import re

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Limits,
    Tables,
    cite_first,
    counted,
    listed,
    size,
)
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.server_state import ETCD_KEYS
from analyzer.signals.etcd.describe import CLUSTER
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.metrics import metrics_detection

from .alarm import Alarm, alarm_state

_TITLES = {
    True: "etcd is out of space and refuses writes",
    False: "etcd was out of space and refused writes",
    None: "etcd ran out of space, and its alarm may still be set",
}


def describe_full(
    alarm: Alarm, alerts: list[Evidence], tables: Tables, limits: Limits
) -> Detection:
    """Return the detection for a quota that was reached."""
    errors = counted(int(alarm.refused["count"].sum()), "such error")
    evidence = [
        *cite_first(alarm.raised, "Alarm", "etcd raised NOSPACE"),
        *cite_first(alarm.listed, "etcdctl", "the NOSPACE alarm is set"),
        *cite_first(alarm.refused, "Writes", f"refused; {errors}"),
        *(x for rows in alarm.quoted for x in cite_first(rows, "Reported", "a write was refused")),
    ]
    ongoing, ending = alarm_state(alarm, tables, limits)
    largest = tables[ETCD_MEMBERS].drop_nulls("db_bytes").sort("db_bytes", "path", "line").tail(1)
    db_bytes = next(iter(largest["db_bytes"]), None)
    sizes = cite_first(largest, "Size", f"the largest database is {size(db_bytes or 0)}")
    members, member_id = member_list(tables), next(filter(None, alarm.raised["id"]), None)
    return Detection(
        title=_TITLES[ongoing],
        severity="critical" if ongoing else "high",
        confidence=_confidence([*evidence, *alerts]),
        subject=CLUSTER,
        evidence=[*evidence, *_cite_contents(tables), *alerts, *sizes, *ending],
        why="A database passed the quota, so all members refuse writes until the alarm is off.",
        start=alarm.start,
        end=ending[0].time if ending and ongoing is False else alarm.last_seen,
        ongoing=ongoing,
        facts={
            "member": member_id and members.find(Member(id=member_id)).fact,
            "db_bytes": db_bytes,
            "endpoints": members.endpoints,
        },
        tags=["full", "may-be-over"] if ongoing is None else ["full"],
    )


def describe_nearly_full(alert: Evidence, tables: Tables) -> Detection:
    """Return the detection for the alert that the quota is close."""
    title, evidence = "etcd is close to its space quota", [alert, *_cite_contents(tables)]
    why = "At the quota, every member refuses writes until the alarm is disarmed."
    return metrics_detection(title, CLUSTER, evidence, why, member=None, db_bytes=None)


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
