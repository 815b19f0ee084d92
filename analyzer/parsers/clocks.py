"""Read statements of the date and zone: `timestamp` files, `date` output and log headers."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from analyzer.schema.table import Row
from analyzer.sources.source import Source
from analyzer.zones import MONTHS, offset_seconds

_CLOCK = r"(?P<clock>\d\d:\d\d:\d\d)(?:\.\d+)?"
_WALL = rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[ T]{_CLOCK}"
_ZONE = r"(?P<zone>[A-Z]{1,5}|[+-]\d\d(?::?\d\d)?)"

_GO_TIME = re.compile(rf"{_WALL} {_ZONE} \S+(?: m=\S+)?")
_HOST_TIMES = [
    re.compile(rf"\w{{3}} (?P<month>\w{{3}}) +(?P<day>\d+) {_CLOCK} {_ZONE} (?P<year>\d{{4}})"),
    re.compile(rf"{_WALL}{_ZONE}"),
    re.compile(rf" *Local time: \w{{3}} {_WALL} {_ZONE}"),
]
_HEADERS = [
    ("log-begins", re.compile(rf"-- (?:Logs begin|Journal begins) at \w+ {_WALL} {_ZONE}")),
    ("log-ends", re.compile(rf"-- (?:Logs|Journal) begin.*, ends? at \w+ {_WALL} {_ZONE}")),
    ("log-begins", re.compile(rf"Log file created at: {_WALL}")),
]
# A journal's wall clock beside the program's own exact time shows the journal's zone.
_TWO_CLOCKS = re.compile(
    r"(?m)^\w{3} [ \d]\d (?P<hour>\d\d):(?P<minute>\d\d):\d\d\S* \S+ \S+: "
    rf'(?:time="|\{{"level":"\w+","ts":"){_WALL}{_ZONE}'
)
# `describe` prints dates in the zone of the machine that ran it: Tue, 05 Mar 2024 18:00:00 +0800
_DESCRIBED = re.compile(
    rf", (?P<day>\d\d) (?P<month>\w{{3}}) (?P<year>\d{{4}}) {_CLOCK} (?P<zone>[+-]\d{{4}})"
)
_LONGEST_CLOCK_FILE = 4096
_HEADER_LINES = 20


def read_clock_file(source: Source) -> list[Row]:
    """Return the statements of a file that holds nothing but times, and none for any other."""
    if len(source.head) > _LONGEST_CLOCK_FILE:
        return []
    lines = source.head.decode(errors="ignore").splitlines()
    stamps = [_GO_TIME.fullmatch(line) for line in lines if line]
    if stamps and all(stamps):  # Its zone may be that of the laptop that ran the gather.
        rows = [_row(source, "collected", 1, stamp) for stamp in stamps if stamp]
        return [{**row, "offset_seconds": None} for row in rows if row]
    if lines and (len(lines) == 1 or "Local time:" in lines[0]):
        match = next(
            filter(None, (each.fullmatch(lines[0].rstrip()) for each in _HOST_TIMES)), None
        )
        if match and (row := _row(source, "collected", 1, match)):
            return [{**row, "offset_seconds": None} if "utc" in source.path[-8:] else row]
    return []


def read_log_headers(source: Source) -> Iterator[Row]:
    """Yield what the start of a log or a paste says about its date and zone."""
    text = source.head.decode(errors="ignore")
    if text.startswith(("-- ", "Log file")) or "\n-- " in text[:_LONGEST_CLOCK_FILE]:
        for number, line in enumerate(text.split("\n", _HEADER_LINES)[:-1], 1):
            for kind, header in _HEADERS:
                if (match := header.match(line)) and (row := _row(source, kind, number, match)):
                    yield row
    if text[:3] in MONTHS and (match := _TWO_CLOCKS.search(text)):
        row = _row(source, "log-holds", text.count("\n", 0, match.start()) + 1, match)
        if row and row["offset_seconds"] is not None:
            yield {**row, "offset_seconds": _offset_of_journal(match, row["time"])}
    described = () if source.origin.log else _DESCRIBED.finditer(text)
    for match in {match["zone"]: match for match in described}.values():
        if row := _row(source, "described", text.count("\n", 0, match.start()) + 1, match):
            yield row


def _offset_of_journal(wall: re.Match[str], exact: datetime) -> int:
    """Return how far a journal's clock is ahead: whole quarters of an hour from -11 to +13."""
    minutes = (int(wall["hour"]) - exact.hour) * 60 + int(wall["minute"]) - exact.minute
    return round(((minutes + 11 * 60) % (24 * 60) - 11 * 60) / 15) * 15 * 60


def _row(source: Source, kind: str, line: int, match: re.Match[str]) -> Row | None:
    offset = offset_seconds(match.groupdict().get("zone"))
    try:
        month = (
            int(match["month"]) if match["month"].isdigit() else MONTHS.index(match["month"]) + 1
        )
        wall = datetime.fromisoformat(
            f"{match['year']}-{month:02}-{int(match['day']):02}T{match['clock']}"
        )
        time = wall.replace(tzinfo=UTC) - timedelta(seconds=offset or 0)
    except (ValueError, OverflowError):
        return None
    if kind == "collected" and offset is None:
        return None
    return {"path": source.path, "line": line, "kind": kind, "time": time, "offset_seconds": offset}
