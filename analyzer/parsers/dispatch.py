"""Choose the parsers for each source by its content, and run them."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace

from analyzer.kinds import Kinds
from analyzer.parsers.clocks import read_clock_file, read_log_headers
from analyzer.parsers.collection import is_collect_record, read_collect_record
from analyzer.parsers.exports import Unwrapper
from analyzer.parsers.goroutines import DumpReader, is_profile
from analyzer.parsers.logs.dedup import Checksums, find_copies
from analyzer.parsers.logs.formats import IRREGULAR, log_format_of
from analyzer.parsers.logs.prose import is_guide
from analyzer.parsers.logs.run_ends import failed_logs
from analyzer.parsers.logs.scan import LogScan
from analyzer.parsers.manifests import SmallFiles, is_document, read_documents
from analyzer.parsers.non_log_lines import NonLogLines
from analyzer.parsers.own_reports import is_report, without_screens
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.inputs import CLOCKS, FILES
from analyzer.schema.logs import Message
from analyzer.schema.run_ends import RUN_ENDS
from analyzer.schema.table import Row
from analyzer.sources.source import Block, Source

# Text with no times counts as a log if it is largely known messages, as `oc adm drain` prints.
_LEAST_KNOWN_SHARE = 0.2
_NOTE_BYTES = 16 << 10
_MARKUP_OR_CODE = re.compile(rb"\s*(?:[<{\[]|#!|---|//|/\*|package |[a-z][\w-]*:\n)")


class Dispatcher:
    """Reads the sources of one case, one after another, and records what each held."""

    def __init__(
        self, messages: Sequence[Message], builder: TableBuilder, kinds: Kinds, pool: Executor
    ) -> None:
        self._kinds = kinds
        self._builder = builder
        self._dumps = DumpReader(builder)
        self._non_log = NonLogLines(builder, kinds)
        self._small_files = SmallFiles()
        self._checksums: dict[str, Checksums] = {}
        self._lines: dict[str, int] = {}
        self._notes: set[str] = set()
        self._guides: set[str] = set()
        self.exports = Unwrapper(builder)
        self.logs = LogScan(messages, pool, self._non_log.add)

    def read(self, source: Source) -> None:
        """Read one source to its end."""
        if source.path in self._checksums:
            self._builder.problem(
                source.path, None, "the archive holds this name twice; the first was read"
            )
            return
        checksums = self._checksums[source.path] = Checksums(source.origin)
        if source.binary:
            if is_profile(source):
                self._dumps.read_profile(source)
        elif not source.head.strip() and len(source.head) < 4096:
            self._builder.recognise(source.path, "empty")
        elif statements := read_clock_file(source):
            self._builder.add(CLOCKS, statements)
            self._builder.recognise(source.path, "clock")
        elif is_collect_record(source):
            read_collect_record(source, self._builder, self._kinds)
        elif is_report(source.head):
            self._builder.recognise(source.path, "report")
        else:
            source = replace(source, blocks=checksums.follow(source.blocks))
            self._read_text(self.exports.unwrap(without_screens(source, self._builder)))

    def finish(self) -> None:
        """Finish the parsers, decide which files are logs, and fill the `files` table."""
        self._small_files.flush()
        self.logs.finish()
        self._non_log.finish()
        self._dumps.finish()
        by_layout = {track.path for track in self.logs.tracks.all if track.origin.log}
        by_layout |= {path for path, each in self._checksums.items() if each.origin.log}
        ends = self.logs.run_ends.frame(self.logs.tracks)
        self._builder.add_frame(RUN_ENDS, ends)
        failed = failed_logs(ends)
        for path, lines in self._lines.items():
            known = self.logs.known_lines[path]
            is_output = known >= _LEAST_KNOWN_SHARE * lines or (known and path in self._notes)
            is_output = (is_output and path not in self._guides) or path in failed
            if (
                path in by_layout
                or self.logs.stamped_lines[path]
                or (is_output and self._builder.kinds[path] <= {"report"})
            ):
                self._builder.recognise(path, "log")
        logs = {
            path: each
            for path, each in self._checksums.items()
            if "log" in self._builder.kinds[path]
        }
        copies = find_copies(logs)
        self._builder.add_frame(
            FILES, FILES.frame(self._file(path, copies.get(path)) for path in self._checksums)
        )

    def _read_text(self, source: Source) -> None:
        if _is_note(source):
            (self._guides if is_guide(source.head) else self._notes).add(source.path)
        if log_format_of(source.head) is IRREGULAR and is_document(source):
            self._read_objects(source)
        else:
            self._read_log(source)
        self._dumps.end(source)

    def _read_objects(self, source: Source) -> None:
        """Read a file's objects, and scan the text between them as a log."""
        # A field may hold a goroutine dump, such as a pod's termination message.
        watched = replace(source, blocks=self._shown_to_dumps(source))
        for between in read_documents(watched, self._builder, self._kinds, self._small_files):
            self._count(source, between)
            self.logs.add(source, between)

    def _shown_to_dumps(self, source: Source) -> Iterator[Block]:
        for block in source.blocks:
            self._dumps.feed(source, block)
            yield block

    def _read_log(self, source: Source) -> None:
        """Read any other text. The log scan passes on the lines that may be pasted output."""
        self._builder.add(CLOCKS, read_log_headers(source))
        for block in source.blocks:
            self._count(source, block)
            is_only_a_dump = self._dumps.feed(source, block)
            if not is_only_a_dump:
                self.logs.add(source, block)

    def _count(self, source: Source, block: Block) -> None:
        self._lines[source.path] = self._lines.get(source.path, 0) + block.line_count

    def _file(self, path: str, copy_of: str | None) -> Row:
        kinds, checksums = self._builder.kinds[path], self._checksums[path]
        log_lines = self.logs.stamped_lines[path] if "paste" in kinds else self._lines.get(path, 0)
        return {
            **vars(checksums.origin),
            "path": path,
            "kind": "+".join(sorted(kinds)) or None,
            "bytes": checksums.size,
            "log_lines": log_lines if "log" in kinds else 0,
            "copy_of": copy_of,
        }


def _is_note(source: Source) -> bool:
    """Return True for a short text that a person may have written around a pasted error."""
    is_markup = _MARKUP_OR_CODE.match(source.head)
    return len(source.head) < _NOTE_BYTES and not is_markup and not source.origin.gather
