"""Which witnesses to believe. One that is cut off reports that everyone else has gone."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from analyzer.signals.etcd.members import Member, Roster, roster
from analyzer.signals.etcd.raft import Leaderless, leaderless
from analyzer.signals.etcd.sightings import Sighting, sightings
from analyzer.tables import Tables, signal

NOTICE = timedelta(seconds=15)
"""Peers notice a loss after 5 s, raft sooner, and two hosts' clocks differ a little."""
# A client finds each dead connection when it next uses or pings it.
_AT_ONCE = timedelta(seconds=60)
# Replacing a member takes longer than this, even when an operator does it.
_REPLACEMENT = timedelta(hours=1)


@dataclass(frozen=True)
class Testimony:
    believed: list[Sighting]
    outnumbered: list[Sighting]
    """From witnesses that could reach no majority: either it was gone, or they were cut off."""


@signal(sightings, leaderless, roster)
def testimony(tables: Tables) -> Testimony:
    members = roster(tables)
    by_observer: defaultdict[tuple[str, str], list[Sighting]] = defaultdict(list)
    for sighting in sightings(tables):
        if not _after_removal(sighting, members):
            by_observer[sighting.witness, sighting.observer].append(sighting)
    weighed = Testimony([], [])
    for (witness, observer), reports in by_observer.items():
        spells = [s for s in leaderless(tables) if witness == "peer" and s.stream == observer]
        # No member accuses itself, so these show that the logs of several were pasted together.
        cut_off = [s for s in spells if any(s.member.is_same(each.member) for each in reports)]
        for report, several in zip(reports, _accused_at_once(reports), strict=True):
            if any(spell.member.is_same(report.member) for spell in cut_off):
                weighed.believed.append(report)
            elif not _during(report, cut_off):
                doubtful = _during(report, spells) or several >= members.blocking
                (weighed.outnumbered if doubtful else weighed.believed).append(report)
    return weighed


def _after_removal(sighting: Sighting, members: Roster) -> bool:
    removed = members.removed(sighting.member)
    if removed is None or sighting.start is None:
        return False
    # Without an id, a later report may be of the member that took its place.
    replaced = sighting.member.id is None and sighting.start - removed > _REPLACEMENT
    return sighting.start > removed - NOTICE and not replaced


def _during(report: Sighting, spells: Sequence[Leaderless]) -> bool:
    """`spells` are one member's, and so in order and apart."""
    if report.start is None:
        return False
    begun = bisect_right(spells, report.start + NOTICE, key=lambda spell: spell.start)
    return begun > 0 and report.start <= spells[begun - 1].end + NOTICE


def _accused_at_once(reports: Sequence[Sighting]) -> Iterator[int]:
    """For each report, how many members its witness stopped hearing from at about that time."""
    minutes: defaultdict[int, set[Member]] = defaultdict(set)
    for report in filter(_is_unanswered, reports):
        minutes[_minute(report)].add(report.member)
    for report in reports:
        near = [minutes[_minute(report) + step] for step in (-1, 0, 1)]
        yield len(set().union(*near)) if _is_unanswered(report) else 0


def _is_unanswered(report: Sighting) -> bool:
    # A refusal proves that the witness had a network, and the operator's reports give no cause.
    return report.manner != "stopped" and report.witness != "operator"


def _minute(report: Sighting) -> int:
    return int(report.start.timestamp() // _AT_ONCE.total_seconds()) if report.start else 0
