"""Decide whether a file is an export. This runs on every file, so it uses no Polars."""

import re

from analyzer.parsers.exports.export import Export
from analyzer.parsers.exports.file_formats import format_of, is_json_export
from analyzer.parsers.exports.line_damage import are_cut, find_wrap
from analyzer.parsers.exports.line_samples import (
    ANY_CLOCK,
    holds_record,
    needs_rewriting,
    sample_lines,
)
from analyzer.parsers.logs.formats import IRREGULAR, log_format_of
from analyzer.sources.limits import HEAD_BYTES
from analyzer.sources.source import Source

_STARTS_A_DOCUMENT = re.compile(rb'\s*(?:[\[{]\s*["{]|---|[\w-]+:\s)')
_KUBERNETES_KEYS = [
    re.compile(key + rb'(?:" ?:(?! ?"audit\.)|: (?!audit\.)\S+\n)')
    for key in (b"apiVersion", b"creationTimestamp", b"resourceVersion")
]
_LINES_CHECKED_FOR_DAMAGE = 200
_LINES_THAT_SHOW_A_LOG = 12


class Detector:
    """Finds out whether one file needs rewriting, from its head and then from any later block."""

    def __init__(self, source: Source) -> None:
        self._path = source.path
        self._head = head = source.head.decode(errors="ignore")
        self._holds_objects = _holds_objects(source.head)
        self._format = None if self._holds_objects else format_of(head)
        # Output with no time in it is no log, and a bundle has much of it.
        has_times = re.search(ANY_CLOCK, head)
        lines = head.split("\n", _LINES_CHECKED_FOR_DAMAGE)[:-1] if has_times else []
        self._wrap = find_wrap(lines)
        self.has_cut_lines = not self._wrap and are_cut(lines)

    def export_in(self, data: bytes) -> Export | None:
        """Return how to rewrite the file, or None if this text of it can be read as it is."""
        if self._format:
            return Export(self._path, self._head, self._format, self._wrap)
        sample, start = sample_lines(data), data[:HEAD_BYTES].decode(errors="ignore")
        if not self._holds_objects and is_json_export(start, sample):
            return Export(self._path, self._head, "json", self._wrap)
        if self._wrap or needs_rewriting(sample):
            return Export(self._path, self._head, None, self._wrap)
        return None


def is_manifest(head: bytes) -> bool:
    """Return True if a file starts with Kubernetes objects, whose fields may quote a log."""
    return _STARTS_A_DOCUMENT.match(head) is not None and _holds_objects(head)


def is_log_throughout(head: bytes) -> bool:
    """Return True if a file starts as a program's log. A CI job's output may hold anything."""
    if log_format_of(head) is IRREGULAR:
        return False
    lines = head[:8192].decode(errors="ignore").split("\n")[:_LINES_THAT_SHOW_A_LOG]
    return 2 * sum(map(holds_record, lines)) > len(lines)


def _holds_objects(head: bytes) -> bool:
    return any(key.search(head) for key in _KUBERNETES_KEYS)
