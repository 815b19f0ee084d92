"""Recognise an export in JSON, CSV, YAML or the journal's own format from its first lines.

The patterns are left for `re` to compile on first use, since most cases need few of them.
"""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import orjson

from analyzer.parsers.exports import syntax
from analyzer.parsers.exports.line_samples import LONGEST_PREFIX, SAMPLE_LINE_BYTES, find_record

Format: TypeAlias = Literal["csv", "json", "yaml", "journal"]

_STRING_START = r'(?:^|" ?:|[\[,])\s*"((?:[^"\\]|\\.){20,240})'
_WRAPPER_KEY = r'"(?:log|MESSAGE|textPayload|_raw|LogMessage|LogEntry)" ?: ?["\[]'
_MESSAGE_KEY = r'"@?(?:message|msg|line|body|content)" ?: ?["\[{]'
_TIME_KEY = (
    r'(?i)"[@_]*(?:ts|date|time(?:stamp|generated|unixnano)?|realtime_timestamp)" ?: ?["\[\d]'
)
_LOKI_VALUE = r'\[\s*"1\d{18}",\s*"'

_JOURNAL_FIELDS = (r"(?m)^(?:    )?MESSAGE=", r"(?m)^(?:    )?_[A-Z_]+=")

_YAML_START = r"(?:---\n)?(?:- )?['\"]?[\w@.-]+['\"]?:[ \n]"
_YAML_FIELDS = (
    r"(?m)^[ -]*(?:textPayload|jsonPayload|_raw|log|line|message|body):",
    r"(?m)^[ -]*['\"]?[@_]?(?:timestamp|time|ts)['\"]?: ",
)

_COLUMN_NAME = r'"[^"]{0,80}"|(?:[\w@.()\[\]/-]++ ?){0,4}+'
_CSV_COLUMNS = (r"(?i)message|_raw|\bline\b|\blog\b|logentry|payload|content|body", "(?i)time|date")
_QUOTED_CELL = rf'([,;])"(?:{syntax.TEXT_RECORD}|\{{"")'
_JSON_SYNTAX = r'[\[{]\s*"|":'
TITLE_LINES = 10
"""The header of a CSV file is among this many lines."""


def format_of(head: str) -> Format | None:
    """Return the format of a file that is an export in CSV, YAML or the journal's own format."""
    if "MESSAGE=" in head and _has_all(_JOURNAL_FIELDS, head):
        return "journal"
    if re.match(_YAML_START, head) and _has_all(_YAML_FIELDS, head):
        return "yaml"
    return "csv" if csv_separator(head) else None


def csv_separator(head: str) -> str | None:
    """Return the separator of a CSV export, or None if the text is not one."""
    first, _, rest = head.partition("\n")
    separator = header_separator(first)
    if separator and rest.partition("\n")[0].count(separator) >= first.count(separator):
        rows = rest[:SAMPLE_LINE_BYTES].replace('""', '"')
        if _has_all(_CSV_COLUMNS, first) or re.search(syntax.RECORD, rows):
            return separator
    # With no header, or with a title above it, only a quoted record shows the format.
    for line in head.split("\n", TITLE_LINES)[:TITLE_LINES]:
        if '"' in line and (cell := re.search(_QUOTED_CELL, line[:600])):
            before = line[: cell.start()]
            if not re.search(_JSON_SYNTAX, before):
                return None if re.search(syntax.RECORD, before) else cell[1]
    return None


def header_separator(line: str) -> str | None:
    """Return the separator of a line that is nothing but the names of columns."""
    separator = max(",;\t", key=line.count)
    if separator not in line or len(line) > SAMPLE_LINE_BYTES:
        return None
    names = (name.strip(" ") for name in line.split(separator))
    return separator if all(re.fullmatch(_COLUMN_NAME, name) for name in names) else None


def is_json_export(head: str, sample: Sequence[str]) -> bool:
    """Return True if JSON fields hold a log's records, rather than being one's fields."""
    if '"' not in head:
        return False
    quoting = sum(map(_quotes_a_record, sample))
    if quoting and 2 * quoting > sum(find_record(line) is not None for line in sample):
        return True
    first = head.lstrip().partition("\n")[0]
    if not first.startswith(("{", "[")):
        return False
    if re.match(syntax.JSON_RECORD, first) and first.endswith("}"):
        return False
    # The records have no header that is known, so the names of the fields must tell.
    if re.search(_LOKI_VALUE, head):
        return True
    has_message = re.search(_MESSAGE_KEY, head) and not _is_own_json(first)
    return bool((has_message or re.search(_WRAPPER_KEY, head)) and re.search(_TIME_KEY, head))


def _has_all(patterns: Sequence[str], text: str) -> bool:
    return all(re.search(pattern, text) for pattern in patterns)


def _is_own_json(line: str) -> bool:
    """Return True for a line of a program that logs in JSON. All its fields are the record."""
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return False
    return isinstance(record, dict) and ("message" in record or "msg" in record)


def _quotes_a_record(line: str) -> bool:
    """Return True if a record is inside one of the line's strings, and none comes before them."""
    if (quote := line.find('"')) < 0:
        return False
    if (own := re.search(syntax.TEXT_RECORD, line[:LONGEST_PREFIX])) and own.start() <= quote:
        return False
    values = re.findall(_STRING_START, line)
    unescaped = (value.replace('\\"', '"').replace("\\t", "\t") for value in values)
    return any(find_record(value) or re.match(syntax.PROCESS, value) for value in unescaped)
