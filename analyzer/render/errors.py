"""Choose the errors to show first, and describe each."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from analyzer.engine.result import ErrorEntry, Result
from analyzer.render.headlines import Headline
from analyzer.render.phrases import moment, period
from analyzer.render.quoting import cut_in_middle, safe, shorten_error
from analyzer.wording import counted, listed, span

_MOST_UNEXPLAINED, _MOST_BESIDE_AN_ALARM = 3, 2
_LEAST_BESIDE_AN_ALARM = 10  # Occurrences
_MOST_OBJECTS = 10  # That one event is about
_TOGETHER = timedelta(minutes=2)
_LONGEST_SOURCE = 60
# A source file, or the level and time of a logger within a logger, such as gRPC's.
_HEADER = re.compile(r"^\S+\.go:\d+: |^[A-Z]+: \d{4}/\d\d/\d\d \d\d:\d\d:\d\d ")
_COMPARED_END = 50  # Characters
_NOUNS = {"fatal": "fatal error", "error": "error", "warning": "warning", "event": "event"}


def top_unexplained(result: Result, headlines: Sequence[Headline]) -> list[ErrorEntry]:
    """Return the few errors that belong beside the findings."""
    alarms = {each.id for each in result.findings if each.is_alarm}
    # A lesser finding may not be shown at all, and then must not hide a lead.
    shown = alarms | {each.finding.id for each in headlines}
    entries = [
        each
        for each in result.errors
        if not each.benign and (not each.covered_by or (each.lead and each.covered_by not in shown))
    ]
    if alarms:
        starts = [each.start for each in result.findings if each.is_alarm and each.start]
        entries = [each for each in entries if each.lead or _is_another_fault(each, starts)]
    by_ending: dict[str, ErrorEntry] = {}
    for each in entries[: _MOST_BESIDE_AN_ALARM if alarms else _MOST_UNEXPLAINED]:
        # Errors that end alike have one cause, so the first stands for them all.
        by_ending.setdefault(re.sub(r"\d+", "", each.message)[-_COMPARED_END:], each)
    return list(by_ending.values())


def _is_another_fault(entry: ErrorEntry, alarm_starts: Sequence[datetime]) -> bool:
    """Return True for a frequent error that is still going, and did not begin with an alarm."""
    first, last = entry.first_time, entry.last_time
    if not entry.ongoing or entry.level == "warning" or entry.count < _LEAST_BESIDE_AN_ALARM:
        return False
    if first and any(abs(first - each) < _TOGETHER for each in alarm_starts):
        return False
    if entry.level == "event":
        # One event about many objects usually comes from their starting and stopping.
        return len(entry.sources) <= _MOST_OBJECTS
    minutes = (last - first) / timedelta(minutes=1) if first and last else 0
    return entry.count >= minutes * max(1, len(entry.hosts))  # Once a minute on each host


def unexplained_title(entries: Sequence[ErrorEntry]) -> str:
    if any(each.lead for each in entries):
        return "Errors that no rule explains:"
    return "Errors that no rule explains (healthy clusters log some too):"


def error_summary(entry: ErrorEntry, *, brief: bool = False) -> str:
    """Say how often, where and when an error occurred."""
    words = "Lead: " * entry.lead + counted(entry.count, _NOUNS[entry.level])
    if entry.sources:
        first, *others = entry.sources
        source = listed([cut_in_middle(first, _LONGEST_SOURCE), *others], 1)
        words += f" {'about' if entry.level == 'event' else 'from'} {source}"
    if len(entry.hosts) > 1:
        words += f" on {len(entry.hosts)} hosts"
    elif entry.hosts and entry.hosts[0] not in words:
        words += f" on {entry.hosts[0]}"
    covered = entry.covered_by and f"covered by {entry.covered_by}"
    return ", ".join(filter(None, (words, _when(entry, brief=brief), covered)))


def error_quote(entry: ErrorEntry, characters: int = 400) -> str:
    """Return the message without its header, made shorter if need be."""
    return shorten_error(_HEADER.sub("", safe(entry.message)), characters)


def _when(entry: ErrorEntry, *, brief: bool) -> str:
    state = ""
    if entry.ongoing:
        state = "at the end of its log" if entry.level == "fatal" else "still going"
    if not entry.first_time or not entry.last_time:
        return state
    first, last = (time.replace(microsecond=0) for time in (entry.first_time, entry.last_time))
    lasted = span((last - first).total_seconds())
    if brief and first < last and state == "still going":
        return f"{state} after {lasted}"
    if entry.ongoing is False and entry.count > 1:
        state = "stopped"
    if brief and first < last:
        return f"for {lasted}, {state or 'until'} {moment(last)}"
    return ", ".join(filter(None, (period(first, last), state)))
