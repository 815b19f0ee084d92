"""Scan all logs in one pass, for the declared messages and for when each process logged."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from itertools import chain
from typing import NamedTuple

import polars as pl

from analyzer.parsers.logs.activity import Activity, spans_logged
from analyzer.parsers.logs.batches import Batch, Batcher
from analyzer.parsers.logs.candidates import LiteralSearch
from analyzer.parsers.logs.error_counts import ErrorCounts
from analyzer.parsers.logs.error_lines import error_candidates
from analyzer.parsers.logs.lines import parse_lines
from analyzer.parsers.logs.records import Records
from analyzer.parsers.logs.run_ends import RunEnds, end_candidates
from analyzer.parsers.logs.tracks import Track, Tracks, attributed
from analyzer.schema.error_digest import ERROR_COUNTS
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.sources.source import Block, Source

BATCHES_IN_FLIGHT = 2  # Each holds its text several times over, so this bounds memory.

OnNonLogLines = Callable[[Sequence[Track], pl.DataFrame], None]
"""Receives all tracks, and the `track`, `line` and `raw` of lines that may not be log records."""


class _BatchResult(NamedTuple):
    spans: pl.DataFrame
    non_log: pl.DataFrame
    candidates: pl.DataFrame | None
    ends: pl.DataFrame
    errors: pl.DataFrame


class LogScan:
    """Parses batches of lines on a thread pool, and merges their results in order."""

    def __init__(
        self, messages: Sequence[Message], pool: Executor, on_non_log: OnNonLogLines
    ) -> None:
        self._pool = pool
        self._on_non_log = on_non_log
        self._running: deque[Future[_BatchResult]] = deque()
        self._activity = Activity()
        self.tracks = Tracks()
        self._batcher = Batcher(self.tracks)
        self.records = Records(messages)
        self.run_ends = RunEnds()
        self.errors = ErrorCounts()
        self._search = LiteralSearch(messages, self.records.contexts)
        self.stamped_lines: Counter[str] = Counter()
        """After `finish`: for each path, the lines that have a prefix or a header."""
        self.known_lines: Counter[str] = Counter()
        """After `finish`: for each path, the lines with no time that hold a literal or an error."""

    def add(self, source: Source, block: Block) -> None:
        """Scan the next block of a file."""
        for batch in self._batcher.add(source, block):
            self._start(batch)

    def finish(self) -> None:
        """Parse what is left, and wait for all batches."""
        for batch in self._batcher.rest():
            self._start(batch)
        while self._running:
            self._take(self._running.popleft().result())
        self._activity.merge()
        self.errors.finish()
        self.stamped_lines = self._by_path(self._activity.stamped_lines)
        # Most of the declared messages are errors too, and must not count twice.
        self.known_lines = self._by_path(self.records.untimed)
        self.known_lines |= self._by_path(self.errors.untimed())

    def activity(self) -> pl.DataFrame:
        """Return the rows of `ACTIVITY`."""
        if not self._activity.periods:
            return ACTIVITY.frame()
        return ACTIVITY.conform(attributed(pl.concat(self._activity.periods), self.tracks.table()))

    def error_counts(self) -> pl.DataFrame:
        """Return the rows of `ERROR_COUNTS`."""
        if self.errors.rows.is_empty():
            return ERROR_COUNTS.frame()
        return ERROR_COUNTS.conform(attributed(self.errors.rows, self.tracks.table()))

    def _start(self, batch: Batch) -> None:
        self._running.append(self._pool.submit(_scan_batch, batch, self._search))
        if len(self._running) > BATCHES_IN_FLIGHT:
            self._take(self._running.popleft().result())

    def _take(self, result: _BatchResult) -> None:
        if len(result.non_log):
            self._on_non_log(self.tracks.all, result.non_log)
        if result.candidates is not None:
            self.records.add(result.candidates)
        self._activity.add(result.spans)
        self.run_ends.add(result.ends)
        self.errors.add(result.errors)

    def _by_path(self, by_track: Counter[int]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for number, count in by_track.items():
            counts[self.tracks.all[number].path] += count
        return counts


def _scan_batch(batch: Batch, search: LiteralSearch) -> _BatchResult:
    log_format, lines = batch
    return _BatchResult(
        *spans_logged(lines, log_format),
        search.candidates(lines),
        end_candidates(lines),
        error_candidates(lines, log_format),
    )


def all_lines(sources: Iterable[Source]) -> Iterator[pl.DataFrame]:
    """Yield every line of the sources, parsed, in batches. Years and zones are not yet set."""
    tracks = Tracks()
    batcher = Batcher(tracks)
    full = (x for source in sources for block in source.blocks for x in batcher.add(source, block))
    for batch in chain(full, batcher.rest()):
        yield attributed(parse_lines(batch.lines.filter("owned")), tracks.table())
