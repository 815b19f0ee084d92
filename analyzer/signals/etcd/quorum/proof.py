"""Find proof that the other members kept quorum while one was away."""

import re
from datetime import timedelta

import polars as pl

from analyzer.schema.detection import Evidence, cite
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.absences import Absence, absences
from analyzer.signals.etcd.coverage import is_complete
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.raft import elections, leaderless
from analyzer.signals.etcd.report_filter import DETECTION_DELAY
from analyzer.signals.etcd.unreachable_reports import OPERATOR_REPORT
from analyzer.tables import Need, Tables

READS: tuple[Need, ...] = (absences, elections, leaderless, member_list, OPERATOR_REPORT)
AVAILABLE_MEMBERS = r"(\d+) of (\d+) members are available"
SHOWS_QUORUM = pl.col("leader") | (pl.col("healthy") & pl.col("term").is_null())
"""Selects etcdctl's rows that prove quorum. A health check needs quorum; a status does not."""

# A survivor that had lost its leader would have started an election long before this.
_LONGEST_ELECTION_DELAY = timedelta(seconds=15)


def quorum_proof(absence: Absence, tables: Tables) -> Evidence | None:
    """Cite the best proof, or return None if there is none."""
    for proof in (_new_leader, _etcdctl, _operator, _survivor):
        if found := proof(absence, tables):
            return found
    return None


def _new_leader(absence: Absence, tables: Tables) -> Evidence | None:
    if absence.onset is None or absence.end is None:
        return None
    until = (
        absence.end - timedelta(seconds=1) if absence.returned else absence.end + DETECTION_DELAY
    )
    won = elections(tables).filter(
        pl.col("time").is_between(absence.onset - DETECTION_DELAY, until)
    )
    for row in won.filter(~pl.col("planned")).iter_rows(named=True):
        if not member_list(tables).find(Member(id=row["member_id"])).is_same(absence.member):
            return cite(row, "Quorum", f"the others elected {row['member']} in term {row['term']}")
    return None


def _etcdctl(absence: Absence, tables: Tables) -> Evidence | None:
    """Use only a listing in which the member fails, since another may be from another time."""
    paths = [each.row["path"] for each in absence.reports if each.source == "etcdctl"]
    rows = tables[ETCD_MEMBERS].filter(pl.col("path").is_in(paths), SHOWS_QUORUM)
    leader_first = rows.sort(
        "leader", "path", "line", descending=[True, False, False], nulls_last=True
    )
    for row in leader_first.iter_rows(named=True):
        other = member_list(tables).find(Member(row["name"], row["address"], row["id"]))
        if not other.is_same(absence.member):
            does = (
                "is the leader" if row["leader"] else "passes its health check, which takes quorum"
            )
            return cite(row, "Quorum", f"{other.label} {does}")
    return None


def _operator(absence: Absence, tables: Tables) -> Evidence | None:
    rows = [each.row for each in absence.reports if each.source == "operator"]
    if absence.start and absence.end:
        during = pl.col("time").is_between(absence.start, absence.end)
        rows += tables[OPERATOR_REPORT].filter(during).drop_nulls("voters").head(1).to_dicts()
    for row in rows:
        said = re.search(AVAILABLE_MEMBERS, row.get("message") or "")
        available, voters = said.groups() if said else (row.get("available"), row.get("voters"))
        if available and voters and int(voters) < 2 * int(available) < 2 * int(voters):
            return cite(row, "Quorum", f"{available} of {voters} members pass the health check")
    return None


def _survivor(absence: Absence, tables: Tables) -> Evidence | None:
    """Cite a peer that kept its leader. An excerpt may lack raft's lines, so it proves nothing."""
    for each in absence.reports:
        if each.source != "peer" or not (each.start and each.end):
            continue
        writer = member_list(tables).writer(each.row["stream"])
        lacked = any(
            episode.stream == each.observer
            and episode.start < each.end - DETECTION_DELAY
            and each.start < episode.end
            for episode in leaderless(tables)
        )
        complete = is_complete(tables, each.observer)
        if complete and not lacked and each.end - each.start >= _LONGEST_ELECTION_DELAY:
            note = f"{writer.label} kept a leader throughout"
            return cite(each.row, "Quorum", note, inferred=True)
    return None
