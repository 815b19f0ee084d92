"""Extract a dump's lines from journals, pod logs, JSON, YAML and Markdown.

A file that is wholly an export of logs has already been rewritten by `parsers.exports`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import orjson
import polars as pl

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d++)?+"
_ISO = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?+"
_JOURNAL_TIME = rf"(?:[A-Z][a-z]{{2}} [ \d]\d {_CLOCK}|(?:[A-Z][a-z]{{2}} )?{_ISO}(?: [A-Z]+)?)"
_TIME = re.compile(f"({_ISO}|{_CLOCK})")
_POD_LOG_LINE = re.compile(_ISO)
_PREFIX = re.compile(
    r"(?:\s*+>)*\s*"  # A quotation.
    r"(?P<container>\[pod/\S+\] |[\w.-]++ +\| ?)?"  # kubectl logs --prefix; docker compose.
    rf"(?:{_ISO} (?:stdout|stderr) (?P<part>[FP])(?: |$)"
    # Lines such as `TIME fatal error: ...` only look like `TIME host tag: ...`.
    rf"|{_JOURNAL_TIME} (?!fatal |panic|runtime|[IWEF]\d{{4}} )(?P<process>\S++ [^\s:]++):(?: |$)"
    rf"|{_ISO}(?: |$))?"
)
# Where a runtime split a line, older kubelets stamp each part for `kubectl logs --timestamps`.
# The `T` is the first literal, because Polars searches for that, and `-` is common in a stack.
INSERTED_STAMP = r"[0-9-]{10}T[0-9:]{8}\.[0-9]{9}(?:Z|[+-][0-9:]{5}) "
_INSERTED_STAMP = re.compile(INSERTED_STAMP)
# journald turns a tab into spaces, rsyslog into #011, and JSON may be escaped several times.
_ESCAPED_TAB = re.compile(r"\\+(?:t|r|u0009)|#011")
_ESCAPED_CHARACTER = re.compile(r"\\+(?:u00([2-7][0-9a-fA-F])|([\"/ ]))")
_STRING_BREAK = re.compile(r'(?<!\\)(?:\\+n|"|\\+"(?=[,:}]|$))')
# No line of a stack is longer, so a longer one is not joined with its next part.
_LONGEST_PIECE = 8192


class Line(NamedTuple):
    """One line as a process wrote it."""

    number: int
    raw: str
    """The physical line that it begins on."""
    body: str
    """Its text, unescaped and with no prefix or indent."""
    stream: str = ""
    """Identifies the process, where several share one file."""
    quoted: bool = False
    """Whether it is one of several lines in an escaped string."""


class LineUnwrapper:
    """Turns physical lines into the lines that a process wrote. It splits and joins them."""

    def __init__(self) -> None:
        self._unfinished: Line | None = None

    @property
    def is_between_lines(self) -> bool:
        """Return False if the next physical line continues the last one."""
        return self._unfinished is None

    def lines(self, number: int, raw: str) -> Iterator[Line]:
        """Yield the lines that one physical line completes: usually one."""
        line, is_whole = _from_record(number, raw) or _from_prefixed(number, raw)
        unfinished, self._unfinished = self._unfinished, None
        if unfinished and unfinished.quoted:
            yield from self._split_string(line, unfinished)
            return
        if unfinished:
            line = unfinished._replace(body=unfinished.body + line.body)
        if not is_whole and len(line.body) < _LONGEST_PIECE:
            self._unfinished = line
        elif "\\n" in line.body:
            yield from self._split_string(line, None)
        elif "\n" in line.body:
            for body in line.body.split("\n"):
                yield line._replace(body=body.strip(), quoted=True)
        else:
            yield Line(line.number, line.raw, _unescaped(line.body), line.stream)

    def _split_string(self, line: Line, unfinished: Line | None) -> Iterator[Line]:
        """Yield the lines in an escaped string, or in one line of a folded YAML string."""
        pieces = [
            line._replace(body=piece, quoted=True)
            for piece in _STRING_BREAK.split(line.body.strip())
        ]
        if unfinished:
            # YAML folds a long string at a space, or anywhere after a backslash.
            start = (
                unfinished.body[:-1] if unfinished.body.endswith("\\") else f"{unfinished.body} "
            )
            cited = unfinished if unfinished.body.strip() else pieces[0]
            pieces[0] = cited._replace(body=start + pieces[0].body)
        # An indented line that opens a string, or lies wholly inside one, goes on in the next.
        quotes = len(re.findall(r'(?<!\\)"', line.body))
        is_folded = line.raw.startswith(" ") and (quotes == 0 or (quotes == 1 and not unfinished))
        if is_folded and not line.body.endswith('"') and len(pieces[-1].body) < _LONGEST_PIECE:
            self._unfinished = pieces.pop()
        for piece in pieces:
            yield piece._replace(body=_unescaped(piece.body))


def prefix_of(raw: str) -> tuple[str, str]:
    """Return what a journal, a runtime or a quotation put before a line, and the line's stream."""
    prefix = _prefix(raw)
    return prefix[0] if prefix["part"] != "P" else "", _stream(prefix)


def is_in_pod_log(raw: str) -> bool:
    """Return True for a line with a runtime's stamp, in a log that only one process writes."""
    return _POD_LOG_LINE.match(raw) is not None and not prefix_of(raw)[1]


def pattern_like(prefix: str) -> str:
    """Return a pattern for this prefix at any time. An empty line may lack its last blank."""
    parts = [pl.escape_regex(part) for part in _TIME.split(prefix.rstrip())]
    parts[1::2] = (re.sub(r"[0-9]+", "[0-9]+", time) for time in parts[1::2])
    return "".join(parts) + " *"


def is_plain(text: str) -> bool:
    """Return True if a stripped line has neither a prefix nor anything escaped."""
    return "\\" not in text and "#011" not in text and not _prefix(text)[0]


def _from_record(number: int, raw: str) -> tuple[Line, bool] | None:
    """Parse a line of `go test -json`, of a JSON array, or of `journalctl -o json` in prose.

    Return None for any other line. The flag is False if the next record continues this one.
    """
    text = raw.strip()
    if not text.startswith(('{"', '{ "', '"')):
        return None
    try:
        record = orjson.loads(text.removesuffix(","))
    except orjson.JSONDecodeError:
        return None
    if isinstance(record, str):
        return Line(number, raw, record.removesuffix("\n")), True
    if isinstance(body := record.get("MESSAGE"), str):
        return Line(number, raw, body, f"{record.get('_HOSTNAME')} {record.get('_PID')}"), True
    if isinstance(body := record.get("Output"), str):
        package = str(record.get("Package", ""))
        return Line(number, raw, body.removesuffix("\n"), package), body.endswith("\n")
    return None


def _from_prefixed(number: int, raw: str) -> tuple[Line, bool]:
    """Return the line without its prefix, and False if the runtime split it and more follows."""
    prefix = _prefix(raw)
    stream, body = _stream(prefix), raw[prefix.end() :]
    # A message may hold a time of its own, but a frame or a header does not.
    if prefix[0] and body.count(":") > 1 and ": " not in body and "] " not in body:
        body = _INSERTED_STAMP.sub("", body)
    return Line(number, raw, body, stream), prefix["part"] != "P"


def _prefix(raw: str) -> re.Match[str]:
    prefix = _PREFIX.match(raw)
    assert prefix, "every part of the pattern is optional"
    return prefix


def _stream(prefix: re.Match[str]) -> str:
    return prefix["process"] or prefix["container"] or ""


def _unescaped(body: str) -> str:
    if "\\" in body or "#011" in body:
        body = _ESCAPED_TAB.sub("\t", body)
        body = _ESCAPED_CHARACTER.sub(lambda match: match[2] or chr(int(match[1], 16)), body)
    return body.strip()
