"""Find proof that the other members kept quorum while one was away."""

from datetime import timedelta

import polars as pl

from analyzer.schema.detection import Evidence, cite
from analyzer.signals.etcd.absences import Absence
from analyzer.signals.etcd.health_checks import OPERATOR_REPORT, etcdctl_quorum
from analyzer.signals.etcd.logs import complete_logs
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.raft import elections, leaderless
from analyzer.signals.etcd.reports.report import DETECTION_DELAY
from analyzer.tables import Tables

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
    # An election at its return may have needed its vote.
    margin = -timedelta(seconds=1) if absence.returned else DETECTION_DELAY
    since, until = absence.onset - DETECTION_DELAY, absence.end + margin
    for election in elections(tables):
        is_meanwhile = since <= election.time <= until and not election.is_planned
        if is_meanwhile and not election.leader.is_same(absence.member):
            note = f"the others elected {election.leader.label} in term {election.term}"
            return cite(election.row, "Quorum", note)
    return None


def _etcdctl(absence: Absence, tables: Tables) -> Evidence | None:
    """Use only a listing in which the member fails, since another may be from another time."""
    paths = {each.row["path"] for each in absence.reports if each.source == "etcdctl"}
    rows = [row for row in etcdctl_quorum(tables).iter_rows(named=True) if row["path"] in paths]
    for row in sorted(rows, key=lambda row: (not row["leader"], row["path"], row["line"] or 0)):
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
        counts = tables.where(OPERATOR_REPORT, during, pl.col("voters").is_not_null())
        rows += counts.head(1).to_dicts()
    for row in rows:
        available, voters = int(row.get("available") or 0), int(row.get("voters") or 0)
        if voters / 2 < available < voters:
            return cite(row, "Quorum", f"{available} of {voters} members pass the health check")
    return None


def _survivor(absence: Absence, tables: Tables) -> Evidence | None:
    """Cite a peer that kept its leader. An excerpt may lack raft's lines, so it proves nothing."""
    for report in absence.reports:
        start, end, stream = report.start, report.end, report.observer
        if not (report.source == "peer" and start and end and stream in complete_logs(tables)):
            continue
        lacked_leader = any(
            each.stream == stream and each.start < end - DETECTION_DELAY and start < each.end
            for each in leaderless(tables)
        )
        if not lacked_leader and end - start >= _LONGEST_ELECTION_DELAY:
            note = f"{member_list(tables).writer(stream).label} kept a leader throughout"
            return cite(report.row, "Quorum", note, inferred=True)
    return None
