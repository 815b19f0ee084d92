"""Read all the dumps of a case, and add them to the tables at the end."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from analyzer.parsers.goroutines.assemble import assemble
from analyzer.parsers.goroutines.bulk import BulkReader
from analyzer.parsers.goroutines.pprof import Profile, ProfileError
from analyzer.parsers.goroutines.scanner import Scanner
from analyzer.parsers.goroutines.sections import Record, Sections
from analyzer.parsers.table_builder import TableBuilder
from analyzer.sources.source import Block, Source

# Equal stacks are merged in a profile, so a million goroutines take well under a megabyte.
_LARGEST_PROFILE = 32 * 1024 * 1024
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class DumpReader:
    def __init__(self, builder: TableBuilder) -> None:
        self._builder = builder
        self._sections = Sections()
        self._bulk = BulkReader(self._sections.stacks)
        self._scanners: dict[Source, Scanner] = {}
        self._reported = 0

    def feed(self, source: Source, block: Block) -> bool:
        """Read the next block of a text file. Return True if it held only plain dump text."""
        if source not in self._scanners:
            self._scanners[source] = Scanner(self._sections, self._bulk, source)
        return self._scanners[source].feed(block)

    def end(self, source: Source) -> None:
        if scanner := self._scanners.pop(source, None):
            scanner.end()
        for section in self._sections.all[self._reported :]:
            self._builder.recognise(section.path, "dump")
        self._reported = len(self._sections.all)

    def read_profile(self, source: Source) -> None:
        """Read a binary pprof file. Kinds other than goroutine profiles stay unrecognised."""
        try:
            profile = Profile(_whole(source))
            if not profile.kind.startswith("goroutine"):
                return
            samples = list(profile.samples())
        except ProfileError as error:
            self._builder.problem(source.path, None, f"pprof profile not read: {error}")
            return
        origin = source.origin
        if profile.time_nanos:
            taken_at = _EPOCH + timedelta(microseconds=profile.time_nanos % 2**63 // 1000)
            origin = replace(origin, taken_at=taken_at)
        section = self._sections.open(source.path, origin, "pprof", None)
        section.leaks_only = profile.kind == "goroutineleak"
        for size, stack, labels in samples:
            number = self._sections.stacks.number(stack)
            self._sections.add(
                Record(section.number, None, None, None, None, number, size, labels=labels)
            )
        self.end(source)

    def finish(self) -> None:
        for source in list(self._scanners):
            self.end(source)
        assemble(self._sections, self._builder)


def _whole(source: Source) -> bytes:
    data = bytearray()
    for block in source.blocks:
        data += block.data
        if len(data) > _LARGEST_PROFILE:
            raise ProfileError(f"it is over {_LARGEST_PROFILE >> 20} MiB")
    return bytes(data)
