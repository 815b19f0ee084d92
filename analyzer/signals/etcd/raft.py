"""Find elections, and times with no leader. Raft's lines are the same in both log formats."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import FLAG, INTEGER, QUOTED, TEXT, TIME, Row, Table
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.coverage import excerpts, logs
from analyzer.signals.etcd.members import STARTED, Member, member_list
from analyzer.signals.etcd.peer_messages import ID
from analyzer.tables import Tables, signal

# A member with no leader starts an election every one or two election timeouts. This is longer, to
# allow for a log from which lines were removed.
_CAMPAIGN_GAP_SECONDS = 120
# An election is over well within this, even after a split vote or two.
_ELECTION_SECONDS = 10
# A handover is done within one election timeout.
_HANDOVER = timedelta(seconds=5)
# A member that starts reports the leader that it finds as if it had just been elected.
_JOINING = timedelta(seconds=60)

_ELECTED = Message(
    "etcd-leader-elected",
    (" elected leader ", " changed leader from ", " became leader at term "),
    where=rf"{ID} (elected|changed|became) leader",
    fields={
        "leader": rf"(?:elected leader|changed leader from \w+ to) {ID}|{ID} became leader",
        "voter": rf"{ID} (?:elected|changed|became) leader",
        "term": r"at term (\d+)",
    },
)
_LEADERLESS = Message(
    "etcd-no-leader",
    (
        "is starting a new election at term",
        " no leader at term ",
        "stepped down to follower since quorum is not active",
    ),
    fields={"voter": rf"{ID} (?:is starting a new|no leader at|stepped down)"},
)
_HANDED_OVER = Message(
    "etcd-leadership-transfer",
    (
        "starts leadership transfer from",
        "leadership transfer starting",
        "starts to transfer leadership to",
        "received MsgTimeoutNow from",
    ),
)

_ELECTIONS = Table(
    "elections",
    "One row per raft term that had a leader, cited where it was first reported.",
    {
        **QUOTED,
        "time": (TIME, "When the leader was first reported"),
        "term": (INTEGER, "Raft term"),
        "member": (TEXT, "The leader's name, or else its address or id"),
        "member_id": (TEXT, "The leader's id"),
        "planned": (FLAG, "Whether it was a handover, or only news to a member that had started"),
    },
)


@signal(_ELECTED, _HANDED_OVER, STARTED, member_list)
def elections(tables: Tables) -> pl.DataFrame:
    """Return one row for each term that had a leader."""
    if tables[_ELECTED].is_empty():
        return _ELECTIONS.frame()
    reports = tables[_ELECTED].drop_nulls(["time", "leader", "term"]).sort("time", "path", "line")
    reports = reports.with_columns(
        handover=_preceding(reports, tables[_HANDED_OVER], _HANDOVER),
        start=_preceding(reports, tables[STARTED], _JOINING, by="stream"),
    )
    on_joining = pl.col("term") == pl.col("term").first().over("stream", "start")
    planned = pl.col("handover").is_not_null() | (pl.col("start").is_not_null() & on_joining)
    firsts = reports.with_columns(planned=planned).unique(
        ["term", "leader"], keep="first", maintain_order=True
    )
    labels = {
        each: member_list(tables).find(Member(id=each)).label for each in set(firsts["leader"])
    }
    return _ELECTIONS.conform(
        firsts.with_columns(
            term=pl.col("term").cast(pl.Int64, strict=False),
            member=pl.col("leader").replace(labels),
            member_id="leader",
        )
    )


def _preceding(
    rows: pl.DataFrame, causes: pl.DataFrame, within: timedelta, by: str | None = None
) -> pl.Series:
    """Return, for each row, the time of the cause that came just before it, or null."""
    # Raft's text lines in etcd 3.4 drop the fraction of the second.
    since = pl.col("time") - timedelta(seconds=1)
    causes = causes.drop_nulls("time").select("stream", time=since, cause="time").sort("time")
    matched = rows.select("stream", "time").join_asof(
        causes, on="time", by=by, tolerance=within, check_sortedness=False
    )
    return matched["cause"]


@dataclass(frozen=True)
class Leaderless:
    """A time in which one member knew of no leader. On its own, it may only have been cut off."""

    member: Member
    stream: str | None
    start: datetime
    end: datetime
    row: Row
    elected: Row | None
    """The line that ended it."""

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()

    @property
    def may_be_an_election(self) -> bool:
        """True if the log stops before an ordinary election would have been over."""
        return self.seconds < _ELECTION_SECONDS


@signal(_LEADERLESS, _ELECTED, member_list, logs)
def leaderless(tables: Tables) -> list[Leaderless]:
    """Return the times without a leader that outlast an election, or that an excerpt ends with."""
    if tables[_LEADERLESS].is_empty():
        return []
    outcomes = (
        tables[_ELECTED]
        .drop_nulls("time")
        .select("path", "voter", at="line", elected=pl.struct("path", "line", "text", "time"))
        .sort("at")
    )
    # Matched by line, because an election can be won within the second that its lines share.
    campaigns = (
        tables[_LEADERLESS]
        .drop_nulls("voter")
        .sort("line")
        .join_asof(
            outcomes,
            left_on="line",
            right_on="at",
            by=["path", "voter"],
            strategy="forward",
            check_sortedness=False,
        )
    )
    episodes = bursts(campaigns, gap_seconds=_CAMPAIGN_GAP_SECONDS, by=["stream", "voter", "at"])
    members = {each: member_list(tables).find(Member(id=each)) for each in set(episodes["voter"])}
    in_excerpt = pl.col("stream").is_in([*filter(None, excerpts(tables, tables[_LEADERLESS]))])
    cut_short = in_excerpt & pl.col("at").is_null()
    lasting = episodes.filter((pl.col("seconds") >= _ELECTION_SECONDS) | cut_short)
    return [
        _as_leaderless(episode, members[episode["voter"]])
        for episode in lasting.iter_rows(named=True)
    ]


def _as_leaderless(episode: Row, member: Member) -> Leaderless:
    elected = episode["elected"]
    if elected and (elected["time"] - episode["last_time"]).total_seconds() > _CAMPAIGN_GAP_SECONDS:
        elected = None
    end = max(elected["time"], episode["last_time"]) if elected else episode["last_time"]
    return Leaderless(member, episode["stream"], episode["time"], end, episode, elected)
