"""Leave out whystuck's own reports. They quote evidence, which must not count a second time."""

import re
from dataclasses import replace

from analyzer.parsers.exports import syntax
from analyzer.parsers.exports.detection import is_log_throughout
from analyzer.parsers.goroutines import is_inside_huge_dump
from analyzer.parsers.table_builder import TableBuilder
from analyzer.sources.source import Block, Source

_REPORT = re.compile(
    rb'\s*(?:\{\s*"schema": ?\d+,\s*"|# whystuck '
    rb'|<\?xml[^>]*>\s*<testsuites name="whystuck"|<!DOCTYPE html>.{0,600}<title>whystuck)',
    re.DOTALL,
)
_STAMP = f"(?:{syntax.LEADING_STAMP})?"
# The screen, as pasted into a ticket or printed in a CI job, or the command that printed it.
_SCREEN = (
    rf"(?m)^(?:{_STAMP} *(?:OpenShift|Kubernetes|Version unknown)\b.*\n)?"
    rf"{_STAMP} *Read [\d,]+ files? \([\d.,]+ \w+\)[:.]"
    r"|^\S{0,80}[$#] (?:\S*/)?whystuck (?:analyze|errors|timeline|why|compare|explain)\b".encode()
)
# Far quicker to search for than the pattern, which is then seldom even compiled.
_MARKS = (re.compile(rb"Read [\d,]+ file"), re.compile(rb"whystuck "))
_AFTER_SCREEN = (
    rf"(?m)^(?:{syntax.PROCESS}|{_STAMP}(?:```|##\[|(?:\[[^\]\n]*\] ?|\S{{0,80}})\$ "
    rf"|{syntax.PROMPT}|{syntax.RECORD}|NAME(?:SPACE)?  |goroutine \d+ \[|apiVersion: ))".encode()
)


def is_report(head: bytes) -> bool:
    """Return True for a report in JSON, Markdown, JUnit or HTML."""
    return _REPORT.match(head) is not None


def without_screens(source: Source, builder: TableBuilder) -> Source:
    """Return the source with blank lines in place of each screen of whystuck that it holds."""
    if source.origin.log or is_log_throughout(source.head):
        return source
    return replace(source, blocks=(_blanked(each, source.path, builder) for each in source.blocks))


def _blanked(block: Block, path: str, builder: TableBuilder) -> Block:
    data, at = block.data, 0
    if is_inside_huge_dump(data) or not any(mark.search(data) for mark in _MARKS):
        return block
    screen, after_screen = re.compile(_SCREEN), re.compile(_AFTER_SCREEN)
    while start := screen.search(data, at):
        after = after_screen.search(data, data.index(b"\n", start.end()) + 1)
        at, end = start.start(), after.start() if after else len(data)
        data = data[:at] + b"\n" * data.count(b"\n", at, end) + data[end:]
        builder.recognise(path, "report")
    return replace(block, data=data)
