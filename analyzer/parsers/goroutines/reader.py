"""Read all the dumps of a case, and add them to the tables at the end."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from analyzer.parsers.goroutines.assemble import assemble
from analyzer.parsers.goroutines.bulk import BulkReader
from analyzer.parsers.goroutines.pprof import Profile, ProfileError
from analyzer.parsers.goroutines.scanner import Scanner
from analyzer.parsers.goroutines.sections import Record
from analyzer.parsers.goroutines.store import DumpStore
from analyzer.parsers.table_builder import TableBuilder
from analyzer.sources.source import Block, Source

# Equal stacks are merged in a profile, so a million goroutines take well under a megabyte.
_LARGEST_PROFILE_BYTES = 32 << 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class DumpReader:
    """Receives the blocks of every file, and keeps the dumps that it finds in them."""

    def __init__(self, builder: TableBuilder) -> None:
        self._builder = builder
        self._store = DumpStore()
        self._bulk = BulkReader(self._store.stacks)
        self._scanners: dict[Source, Scanner] = {}
        self._recognised = 0

    def feed(self, source: Source, block: Block) -> bool:
        """Read the next block of a text file. Return True if it held only plain dump text."""
        if source not in self._scanners:
            self._scanners[source] = Scanner(self._store, self._bulk, source)
        return self._scanners[source].feed(block)

    def end(self, source: Source) -> None:
        """Finish a file, and record whether it held a dump."""
        if scanner := self._scanners.pop(source, None):
            scanner.end()
        for section in self._store.sections[self._recognised :]:
            self._builder.recognise(section.path, "dump")
        self._recognised = len(self._store.sections)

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
        section = self._store.open(source.path, origin, "pprof", None)
        section.leaks_only = profile.kind == "goroutineleak"
        for size, stack, labels in samples:
            number = self._store.stacks.number(stack)
            self._store.add(Record(section.number, number, size=size, labels=labels))
        self.end(source)

    def finish(self) -> None:
        """Add all that was read to the tables."""
        for source in list(self._scanners):
            self.end(source)
        assemble(self._store, self._builder)


def _whole(source: Source) -> bytes:
    data = bytearray()
    for block in source.blocks:
        data += block.data
        if len(data) > _LARGEST_PROFILE_BYTES:
            raise ProfileError(f"it is over {_LARGEST_PROFILE_BYTES >> 20} MiB")
    return bytes(data)
