"""Find elections, and times with no leader. Raft's lines are the same in both log formats."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import QUOTED, Row
from analyzer.signals.episodes import bursts
from analyzer.signals.etcd.logs import complete_logs, excerpts
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import STARTED, member_list
from analyzer.signals.etcd.peer_messages import ID
from analyzer.signals.streams import by_stream, last_until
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


@dataclass(frozen=True)
class Election:
    """A raft term that had a leader."""

    row: Row
    """The line that first reported it."""
    time: datetime
    term: str
    leader: Member
    is_planned: bool
    """Whether it was a handover, or only news to a member that had just started."""


@signal(_ELECTED, _HANDED_OVER, STARTED, member_list)
def elections(tables: Tables) -> list[Election]:
    """Return the elections in time order. Every member logs each, and it counts once."""
    handovers = [row for row in tables[_HANDED_OVER].iter_rows(named=True) if row["time"]]
    starts = by_stream(tables[STARTED])
    find = cache(member_list(tables).find)
    # The first term that a member reports after its start is the one that it found.
    first_terms: dict[tuple[str, datetime], str] = {}
    found: dict[tuple[str, str], Election] = {}
    for row in tables[_ELECTED].iter_rows(named=True):
        time, stream, term, leader = row["time"], row["stream"], row["term"], row["leader"]
        if not (time and term and leader):
            continue
        start = _shortly_before(starts[stream], time, _JOINING)
        is_news = start is not None and first_terms.setdefault((stream, start), term) == term
        is_planned = is_news or _shortly_before(handovers, time, _HANDOVER) is not None
        cited = {column: row[column] for column in (*QUOTED, "time")}
        election = Election(cited, time, term, find(Member(id=leader)), is_planned)
        found.setdefault((term, leader), election)
    return list(found.values())


def _shortly_before(records: Sequence[Row], time: datetime, within: timedelta) -> datetime | None:
    """Return the time of the last of the records, if it came shortly before `time`."""
    # Raft's text lines in etcd 3.4 drop the fraction of the second.
    time += timedelta(seconds=1)
    last = last_until(records, time)
    return last["time"] if last and time - last["time"] <= within else None


@dataclass(frozen=True)
class Leaderless:
    """A time in which one member knew of no leader. On its own, it may only have been cut off."""

    member: Member
    stream: str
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


@signal(_LEADERLESS, _ELECTED, member_list, complete_logs)
def leaderless(tables: Tables) -> list[Leaderless]:
    """Return the times without a leader that outlast an election, or that an excerpt ends with."""
    if tables.are_empty(_LEADERLESS):
        return []
    outcome = pl.struct("path", "line", "text", "time")
    outcomes = tables[_ELECTED].select("stream", "voter", "time", "path", "line", elected=outcome)
    campaigns = (
        pl.concat([tables[_LEADERLESS], outcomes], how="diagonal")
        .drop_nulls(["voter", "time"])
        # By line too, since an election can be won within the second in which it began.
        .sort("time", "path", "line", maintain_order=True)
        .with_columns(pl.col("elected").backward_fill().over("stream", "voter"))
        .drop_nulls("count")
    )
    by = ["stream", "voter", "elected"]
    find, in_excerpt = cache(member_list(tables).find), excerpts(tables, tables[_LEADERLESS])
    return [
        _as_leaderless(episode, find(Member(id=episode["voter"])))
        for episode in bursts(campaigns, gap_seconds=_CAMPAIGN_GAP_SECONDS, by=by).to_dicts()
        if episode["seconds"] >= _ELECTION_SECONDS
        or (episode["stream"] in in_excerpt and not episode["elected"])
    ]


def _as_leaderless(episode: Row, member: Member) -> Leaderless:
    elected = episode["elected"]
    if elected and (elected["time"] - episode["last_time"]).total_seconds() > _CAMPAIGN_GAP_SECONDS:
        elected = None
    end = max(elected["time"], episode["last_time"]) if elected else episode["last_time"]
    return Leaderless(member, episode["stream"], episode["time"], end, episode, elected)
