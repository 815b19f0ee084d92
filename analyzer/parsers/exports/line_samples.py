"""Tell from a sample of a log's lines whether a tool added prefixes or changed their order.

The patterns are left for `re` to compile on first use, since most cases need few of them.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import remainder

from analyzer.parsers.exports import syntax
from analyzer.parsers.logs.lines import WRAPPER

SAMPLE_LINES = 48
SAMPLE_LINE_BYTES = 4096
LONGEST_PREFIX = 400
"""A record is looked for in this many characters at the start of a line."""
ANY_CLOCK = r":\d\d:\d\d"

# Each begins with a literal, which Python finds quickly in a large block.
_SAMPLE_MARKS = [
    re.compile(mark.encode())
    for mark in (ANY_CLOCK, r"\.go:\d+\] ", r" NAME(?:SPACE)?  ", r" apiVersion: ")
]
_STAMPED_OUTPUT = syntax.LEADING_STAMP + syntax.COMMAND_OUTPUT
# Jenkins and Prow put their stamp in brackets, which no log of a cluster does.
_BRACKETED_DATE = r"(?:[A-Z]{4})?\[\d{4}-"
_CLOCK_PARTS = r"(\d\d):(\d\d):(\d\d(?:\.\d+)?)"
_QUARTER_HOUR, _DAY = 900, 86_400  # Seconds.


def sample_lines(data: bytes) -> list[str]:
    """Return, in order, a few lines from all over a block that may hold a time or a table."""
    starts: set[int] = set()
    for mark in _SAMPLE_MARKS:
        at = 0
        while found := mark.search(data, at):
            starts.add(data.rfind(b"\n", 0, found.start()) + 1)
            end = data.find(b"\n", found.end()) + 1 or len(data)
            at = max(end, at + len(data) // SAMPLE_LINES)
    lines = (data[start : start + SAMPLE_LINE_BYTES] for start in sorted(starts))
    return [line.partition(b"\n")[0].decode(errors="ignore") for line in lines]


def find_record(line: str) -> re.Match[str] | None:
    """Find the header of a program's record early in the line."""
    return re.search(syntax.RECORD, line[:LONGEST_PREFIX])


def holds_record(line: str) -> bool:
    """Return True if a program's, a journal's or a runtime's record starts early in the line."""
    line = line[: LONGEST_PREFIX + 40]
    # The tests for a literal save a search that is many times slower.
    if '{"' not in line and "]: " not in line and not re.search(ANY_CLOCK, line):
        return False
    return bool(
        re.search(syntax.RECORD, line)
        or (("]: " in line or " kernel: " in line) and re.search(syntax.PROCESS, line))
        or (" std" in line and re.search(syntax.RUNTIME, line))
    )


def starts_record(line: str) -> bool:
    """Return True if the line starts with a stamp or holds a record."""
    return bool(re.match(syntax.LEADING_STAMP, line)) or holds_record(line)


def needs_rewriting(sample: Sequence[str]) -> bool:
    """Return True if the log parser would misread these lines as they are."""
    if any(map(_has_foreign_prefix, sample)):
        return True
    if any("\\n" in line and re.match(syntax.UNQUOTED_LINES, line) for line in sample):
        return True
    headers = (find_record(line) or re.match(syntax.PROCESS, line) for line in sample)
    records = list(filter(None, headers))
    return _is_stamped_later(records) or _is_newest_first(records)


def _has_foreign_prefix(line: str) -> bool:
    """Return True for a prefix that the log parser does not take off by itself."""
    if re.match(syntax.RECORD, line.lstrip()):
        return _is_relayed(line)
    if re.match(_STAMPED_OUTPUT, line) or (line.startswith("<") and re.match(syntax.SYSLOG, line)):
        return True
    if not (known := re.match(WRAPPER, line)):
        is_bracketed = re.match(_BRACKETED_DATE, line) and re.match(syntax.LEADING_STAMP, line)
        return bool(is_bracketed) or holds_record(line)
    if known["iso_who"] or known["short_who"] or re.match(syntax.RUNTIME, line):
        return False
    rest = line[known.end() :]
    return _is_relayed(rest) if re.match(syntax.RECORD, rest.lstrip()) else holds_record(rest)


def _is_relayed(record: str) -> bool:
    return re.match(syntax.RELAYED, record) is not None


def _is_stamped_later(records: Sequence[re.Match[str]]) -> bool:
    """Return True if over a fifth of the stamps are not from when their record was written."""
    delays = [delay for record in records if (delay := _stamp_delay(record)) is not None]
    late = [delay for delay in delays if delay > 10 and not _is_zone_offset(delay)]
    return 5 * len(late) > len(delays)


def _stamp_delay(record: re.Match[str]) -> float | None:
    """Return the seconds between a record's own time and the stamp before it."""
    line, start = record.string, record.start()
    if (stamp := _seconds(line[:start])) is None or (own := _seconds(line[start:][:60])) is None:
        return None
    return abs(own - stamp)


def _is_zone_offset(seconds: float) -> bool:
    return abs(remainder(seconds, _QUARTER_HOUR)) <= 2


def _is_newest_first(records: Sequence[re.Match[str]]) -> bool:
    """Return True if the time goes back over three times as often as it goes on."""
    times = [time for record in records if (time := _seconds(record.string[:120])) is not None]
    steps = [remainder(later - earlier, _DAY) for earlier, later in pairwise(times)]
    return sum(step < 0 for step in steps) > 3 * sum(step > 0 for step in steps)


def _seconds(text: str) -> float | None:
    """Return the first clock in the text, as seconds since midnight."""
    clock = re.search(_CLOCK_PARTS, text)
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]) if clock else None
