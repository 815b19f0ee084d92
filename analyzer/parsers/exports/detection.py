"""Decide from a sample of lines whether text is an export, and of which format.

This runs on every file that may be a log, so it uses small samples and no Polars.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import orjson

from analyzer.parsers.exports import syntax
from analyzer.parsers.logs.formats import IRREGULAR, log_format_of
from analyzer.parsers.logs.lines import WRAPPER

Format: TypeAlias = Literal["csv", "json", "yaml", "journal"]

_SAMPLE_LINES = 48
_SAMPLE_LINE_BYTES = 4096
_RECORD, _TEXT_RECORD = re.compile(syntax.RECORD), re.compile(syntax.TEXT_RECORD)
_JSON_RECORD = re.compile(syntax.JSON_RECORD)
_PROCESS = re.compile(syntax.PROCESS)
_RUNTIME = re.compile(syntax.RUNTIME)
_RELAYED = re.compile(syntax.RELAYED)
_SYSLOG = re.compile(syntax.SYSLOG)
_NATIVE_WRAPPER = re.compile(WRAPPER)
_STAMPED_OUTPUT = re.compile(syntax.LEADING_STAMP + syntax.COMMAND_OUTPUT)
_LEADING_STAMP = re.compile(syntax.LEADING_STAMP)
_CLOCK = re.compile(r"(\d\d):(\d\d):(\d\d(?:\.\d+)?)")
_ANY_CLOCK = re.compile(r":\d\d:\d\d")
# Each begins with a literal, which Python finds quickly in a large block.
_SAMPLE_MARKS = [
    re.compile(mark)
    for mark in (rb":\d\d:\d\d", rb"\.go:\d+\] ", rb" NAME(?:SPACE)?  ", rb" apiVersion: ")
]

_STRING_START = re.compile(r'(?:^|[:\[,])\s*"((?:[^"\\]|\\.){20,240})')
_KUBERNETES_KEYS = [
    re.compile(rf'{key}(?:" ?:(?! ?"audit\.)|: (?!audit\.)\S+\n)')
    for key in ("apiVersion", "creationTimestamp", "resourceVersion")
]
_WRAPPER_KEY = re.compile(r'"(?:log|MESSAGE|textPayload|_raw|LogMessage|LogEntry)" ?: ?["\[]')
_MESSAGE_KEY = re.compile(r'"@?(?:message|msg|line|body|content)" ?: ?["\[{]')
_TIME_KEY = re.compile(
    r'(?i)"[@_]*(?:ts|date|time(?:stamp|generated|unixnano)?|realtime_timestamp)" ?: ?["\[\d]'
)
_LOKI_VALUE = re.compile(r'\[\s*"1\d{18}",\s*"')


_JOURNAL_FIELD = re.compile(r"(?m)^(?:    )?MESSAGE=")
_TRUSTED_JOURNAL_FIELD = re.compile(r"(?m)^(?:    )?_[A-Z_]+=")
_YAML_START = re.compile(r"(?:---\n)?(?:- )?['\"]?[\w@.-]+['\"]?:[ \n]")
_YAML_MESSAGE = re.compile(r"(?m)^[ -]*(?:textPayload|jsonPayload|_raw|log|line|message|body):")
_YAML_TIME = re.compile(r"(?m)^[ -]*['\"]?[@_]?(?:timestamp|time|ts)['\"]?: ")
_COLUMN_NAME = re.compile(r'"[^"]{0,80}"|(?:[\w@.()\[\]/-]++ ?){0,4}+')
_CSV_MESSAGE = re.compile(r"(?i)message|_raw|\bline\b|\blog\b|logentry|payload|content|body")
_CSV_TIME = re.compile(r"(?i)time|date")
_QUOTED_CELL = re.compile(rf'([,;])"(?:{syntax.TEXT_RECORD}|\{{"")')


def sample_lines(data: bytes) -> list[str]:
    """Return, in order, a few lines from all over a block that may hold a time or a table."""
    starts: set[int] = set()
    for mark in _SAMPLE_MARKS:
        at = 0
        while found := mark.search(data, at):
            starts.add(data.rfind(b"\n", 0, found.start()) + 1)
            end = data.find(b"\n", found.end()) + 1 or len(data)
            at = max(end, at + len(data) // _SAMPLE_LINES)
    lines = (data[start : start + _SAMPLE_LINE_BYTES] for start in sorted(starts))
    return [line.partition(b"\n")[0].decode(errors="ignore") for line in lines]


def is_log_throughout(head: bytes) -> bool:
    """Return True if a file starts as a program's log. A CI job's output may hold anything."""
    lines = head[:8192].decode(errors="ignore").split("\n", 12)[:12]
    return log_format_of(head) is not IRREGULAR and 2 * sum(map(holds_record, lines)) > len(lines)


def holds_kubernetes_objects(text: str) -> bool:
    """Return True for text with manifests. Their fields may quote a log, but they are no export."""
    return any(key.search(text) for key in _KUBERNETES_KEYS)


def format_of(head: str) -> Format | None:
    """Return the format of a file that is an export in CSV, YAML or the journal's own format."""
    if "MESSAGE=" in head and _JOURNAL_FIELD.search(head) and _TRUSTED_JOURNAL_FIELD.search(head):
        return "journal"
    if _YAML_START.match(head) and _YAML_MESSAGE.search(head) and _YAML_TIME.search(head):
        return "yaml"
    return "csv" if csv_separator(head) else None


def csv_separator(head: str) -> str | None:
    """Return the separator of a CSV export, or None if the text is not one."""
    first, _, rest = head.partition("\n")
    if separator := header_separator(first):
        is_named = _CSV_MESSAGE.search(first) and _CSV_TIME.search(first)
        has_rows = rest.partition("\n")[0].count(separator) >= first.count(separator)
        if has_rows and (is_named or _RECORD.search(rest[:_SAMPLE_LINE_BYTES].replace('""', '"'))):
            return separator
    # With no header, or with a title above it, only a quoted record shows the format.
    for line in head.split("\n", 10)[:10]:
        cell = _QUOTED_CELL.search(line, 0, 600)
        if cell and not re.search(r'[\[{]\s*"|":', line[: cell.start()]):
            return None if _RECORD.search(line, 0, cell.start()) else cell[1]
    return None


def header_separator(line: str) -> str | None:
    """Return the separator of a line that is nothing but the names of columns."""
    separator = max(",;\t", key=line.count)
    if separator not in line or len(line) > _SAMPLE_LINE_BYTES:
        return None
    names = (name.strip(" ") for name in line.split(separator))
    return separator if all(map(_COLUMN_NAME.fullmatch, names)) else None


def is_json_export(head: str, sample: Sequence[str]) -> bool:
    """Return True if JSON fields hold a log's records, rather than being one's fields."""
    if '"' not in head:
        return False
    quoting = sum(map(_quotes_a_record, sample))
    if quoting and 2 * quoting > sum(_RECORD.search(line, 0, 400) is not None for line in sample):
        return True
    first = head.lstrip().partition("\n")[0]
    if not first.startswith(("{", "[")) or (_JSON_RECORD.match(first) and first.endswith("}")):
        return False
    # The records have no header that is known, so the names of the fields must tell.
    if _LOKI_VALUE.search(head):
        return True
    is_named = _WRAPPER_KEY.search(head) or (_MESSAGE_KEY.search(head) and not _is_own_json(first))
    return bool(is_named and _TIME_KEY.search(head))


def _is_own_json(line: str) -> bool:
    """Return True for a line of a program that logs in JSON. All its fields are the record."""
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return False
    return isinstance(record, dict) and ("message" in record or "msg" in record)


def _quotes_a_record(line: str) -> bool:
    if '"' not in line:
        return False
    if (own := _TEXT_RECORD.search(line, 0, 400)) and '"' not in line[: own.start()]:
        return False
    values = (
        value.replace('\\"', '"').replace("\\t", "\t") for value in _STRING_START.findall(line)
    )
    return any(_RECORD.search(value) or _PROCESS.match(value) for value in values)


def needs_rewriting(sample: Sequence[str]) -> bool:
    """Return True if the log parser would misread these lines as they are."""
    return (
        any(map(_has_foreign_prefix, sample))
        or _is_stamped_later(sample)
        or _is_newest_first(sample)
    )


def _has_foreign_prefix(line: str) -> bool:
    if _RECORD.match(line.lstrip()):
        return _RELAYED.match(line) is not None
    if _STAMPED_OUTPUT.match(line) or _SYSLOG.match(line):
        return True
    native = _NATIVE_WRAPPER.match(line)
    if native and (native["iso_who"] or native["short_who"] or _RUNTIME.match(line)):
        return False
    rest = line[native.end() :] if native else line
    if _RECORD.match(rest.lstrip()):
        return False
    return holds_record(rest) or (not native and _is_foreign_stamp(line))


def holds_record(line: str) -> bool:
    """Return True if a program's, a journal's or a runtime's record starts early in the line."""
    line = line[:440]
    if '{"' not in line and not _ANY_CLOCK.search(line) and "]: " not in line:
        return False
    # The tests for a literal save a search that is many times slower.
    return bool(
        _RECORD.search(line)
        or (("]: " in line or " kernel: " in line) and _PROCESS.search(line))
        or (" std" in line and _RUNTIME.search(line))
    )


def starts_record(line: str) -> bool:
    """Return True if the line starts with a stamp or holds a record."""
    return bool(_LEADING_STAMP.match(line)) or holds_record(line)


def _is_foreign_stamp(line: str) -> bool:
    """Jenkins and Prow put their stamp in brackets, which no log of a cluster does."""
    return bool(re.match(r"(?:[A-Z]{4})?\[\d{4}-", line) and _LEADING_STAMP.match(line))


def _is_stamped_later(sample: Sequence[str]) -> bool:
    """Return True if many stamps differ from their record's time by more than a zone's offset."""
    is_late = []
    for line in sample:
        if (record := _RECORD.search(line, 0, 400)) and record.start():
            stamp, own = _seconds(line[: record.start()]), _seconds(line[record.start() :][:60])
            if stamp is not None and own is not None:
                past_quarter_hour = abs((own - stamp + 450) % 900 - 450)
                is_late.append(abs(own - stamp) > 10 and past_quarter_hour > 2)
    return 5 * sum(is_late) > len(is_late)


def _is_newest_first(sample: Sequence[str]) -> bool:
    steps = list(_steps(sample))
    backwards = sum(step < 0 for step in steps)
    return backwards > 3 * (len(steps) - backwards)


def _steps(sample: Sequence[str]) -> Iterator[float]:
    """Yield how the time changes from each record to the next, where it does."""
    records = (line for line in sample if _RECORD.search(line, 0, 400) or _PROCESS.match(line))
    times = [time for line in records if (time := _seconds(line[:120])) is not None]
    for earlier, later in pairwise(times):
        if later != earlier:
            yield (later - earlier + 43_200) % 86_400 - 43_200


def _seconds(text: str) -> float | None:
    """Return the first clock in the text, as seconds since midnight."""
    clock = _CLOCK.search(text)
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]) if clock else None
