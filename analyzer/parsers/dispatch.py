"""Choose the parsers for each source by its content, and run them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace

from analyzer.kinds import Kinds
from analyzer.parsers.clocks import read_clock_file, read_log_headers
from analyzer.parsers.collection import is_collect_record, read_collect_record
from analyzer.parsers.exports import Unwrapper
from analyzer.parsers.file_records import FileRecord, files_table, log_paths, prose_in
from analyzer.parsers.goroutines import DumpReader, is_profile
from analyzer.parsers.logs.dedup import Checksums
from analyzer.parsers.logs.formats import IRREGULAR, log_format_of
from analyzer.parsers.logs.run_ends import failed_logs
from analyzer.parsers.logs.scan import LogScan
from analyzer.parsers.manifests import SmallFiles, is_document, read_documents
from analyzer.parsers.non_log_lines import NonLogLines
from analyzer.parsers.own_reports import is_report, without_screens
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.inputs import CLOCKS, FILES
from analyzer.schema.logs import Message
from analyzer.schema.run_ends import RUN_ENDS
from analyzer.sources.source import Block, Source

_LONGEST_EMPTY_FILE = 4096  # Bytes of white space.


class Dispatcher:
    """Reads the sources of one case, one after another, and records what each held."""

    def __init__(
        self, messages: Sequence[Message], builder: TableBuilder, kinds: Kinds, pool: Executor
    ) -> None:
        self._kinds = kinds
        self._builder = builder
        self._dumps = DumpReader(builder)
        self._non_log = NonLogLines(builder, kinds)
        self._small_files = SmallFiles(builder, kinds)
        self._files: dict[str, FileRecord] = {}
        self.exports = Unwrapper(builder)
        self.logs = LogScan(messages, pool, self._non_log.add)

    def read(self, source: Source) -> None:
        """Read one source to its end."""
        file = self._files[source.path] = FileRecord(source.origin)
        if source.binary:
            if is_profile(source):
                self._dumps.read_profile(source)
        elif self._small_files.take(source):
            file.size = len(source.head)
        elif len(source.head) < _LONGEST_EMPTY_FILE and not source.head.strip():
            self._builder.recognise(source.path, "empty")
        elif statements := read_clock_file(source):
            self._builder.add(CLOCKS, statements)
            self._builder.recognise(source.path, "clock")
        elif is_collect_record(source):
            read_collect_record(source, self._builder, self._kinds)
        elif is_report(source.head):
            self._builder.recognise(source.path, "report")
        else:
            self._read_text(source, file)

    def finish(self) -> None:
        """Finish the parsers, decide which files are logs, and fill the `files` table."""
        self._small_files.flush()
        self.logs.finish()
        self._non_log.finish()
        self._dumps.finish()
        ends = self.logs.run_ends.frame(self.logs.tracks)
        self._builder.add_frame(RUN_ENDS, ends)
        kinds = self._builder.kinds
        for path in log_paths(self._files, kinds, self.logs, failed_logs(ends)):
            self._builder.recognise(path, "log")
        self._builder.add_frame(FILES, files_table(self._files, kinds, self.logs))

    def _read_text(self, source: Source, file: FileRecord) -> None:
        """Read a file of objects, logs, dumps, pasted output or any mix of them."""
        file.checksums = Checksums(source.origin)
        source = replace(source, blocks=file.checksums.follow(source.blocks))
        source = self.exports.unwrap(without_screens(source, self._builder))
        file.prose = prose_in(source)
        if log_format_of(source.head) is IRREGULAR and is_document(source):
            self._read_objects(source, file)
        else:
            self._read_log(source, file)
        self._dumps.end(source)
        file.size = file.checksums.size

    def _read_objects(self, source: Source, file: FileRecord) -> None:
        """Read a file's objects, and scan the text between them as a log."""
        # A field may hold a goroutine dump, such as a pod's termination message.
        watched = replace(source, blocks=self._shown_to_dumps(source))
        for between in read_documents(watched, self._builder, self._kinds):
            file.scanned_lines += between.line_count
            self.logs.add(source, between)

    def _shown_to_dumps(self, source: Source) -> Iterator[Block]:
        for block in source.blocks:
            self._dumps.feed(source, block)
            yield block

    def _read_log(self, source: Source, file: FileRecord) -> None:
        """Read any other text. The log scan passes on the lines that may be pasted output."""
        self._builder.add(CLOCKS, read_log_headers(source))
        for block in source.blocks:
            file.scanned_lines += block.line_count
            is_only_a_dump = self._dumps.feed(source, block)
            if not is_only_a_dump:
                self.logs.add(source, block)
