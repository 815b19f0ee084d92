"""Leave out whystuck's own reports. They quote evidence, which must not count a second time."""

import re
from collections.abc import Iterator
from dataclasses import replace

from analyzer.parsers.exports import syntax
from analyzer.parsers.harvest import Harvest
from analyzer.sources.source import Block, Source

_REPORT = re.compile(
    rb'\s*(?:\{\s*"schema": ?\d+,\s*"|# whystuck '
    rb'|<\?xml[^>]*>\s*<testsuites name="whystuck"|<!DOCTYPE html>.{0,600}<title>whystuck)',
    re.DOTALL,
)
# The screen, as pasted into a ticket or printed in a CI job, or the command that printed it.
_SCREEN = re.compile(
    rb"(?m)^(?: *(?:OpenShift|Kubernetes|Version unknown)\b.*\n)?"
    rb" *Read [\d,]+ files? \([\d.,]+ \w+\)[:.]"
    rb"|^\S{0,80}[$#] (?:\S*/)?whystuck (?:analyze|errors|timeline|why|compare|explain|rules)\b"
)
_AFTER_SCREEN = re.compile(
    rf"(?m)^(?:```|(?:\[[^\]\n]*\] ?|\S{{0,80}})\$ |{syntax.PROMPT}|{syntax.RECORD}|{syntax.STAMP} "
    r"(?! )|(?:NAME|NAMESPACE)  |goroutine \d+ \[|apiVersion: )".encode()
)


def is_report(head: bytes) -> bool:
    """Return True for a report in JSON, Markdown, JUnit or HTML."""
    return _REPORT.match(head) is not None


def without_screens(source: Source, harvest: Harvest) -> Source:
    """Return the source with blank lines in place of each screen of whystuck that it holds."""

    def blocks() -> Iterator[Block]:
        for block in source.blocks:
            data, at = block.data, 0
            while (b"Read " in data or b"whystuck " in data) and (
                start := _SCREEN.search(data, at)
            ):
                after = _AFTER_SCREEN.search(data, data.index(b"\n", start.end()) + 1)
                end = after.start() if after else len(data)
                blank = b"\n" * data.count(b"\n", start.start(), end)
                data, at = data[: start.start()] + blank + data[end:], start.start()
                harvest.recognise(source.path, "report")
            yield block if data is block.data else replace(block, data=data)

    return source if source.origin.log else replace(source, blocks=blocks())
