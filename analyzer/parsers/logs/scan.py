"""Scan all logs in one pass, for the declared messages and for when each process logged."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import polars as pl

from analyzer.parsers.logs.activity import PROCESS, by_minute, minutes_logged, periods
from analyzer.parsers.logs.aggregate import Records
from analyzer.parsers.logs.batches import Batch, Batcher
from analyzer.parsers.logs.error_lines import ErrorCounts, error_candidates
from analyzer.parsers.logs.file_sections import Track, Tracks
from analyzer.parsers.logs.matching import Matcher
from analyzer.parsers.logs.run_ends import RunEnds, end_candidates
from analyzer.schema.error_digest import ERROR_COUNTS
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.sources.source import Block, Source

BATCHES_IN_FLIGHT = 2  # Each holds its text several times over, so this bounds memory.
_CANDIDATES_PER_SORT = 20_000  # Sorting has a fixed cost for each message.
_MINUTES_PER_MERGE = 100_000

OnNonLogLines = Callable[[Track, pl.DataFrame], None]
"""Receives, in order, the `line` and `raw` of the lines that may not be log records."""


@dataclass(frozen=True)
class _BatchResult:
    minutes: pl.DataFrame
    non_log: pl.DataFrame
    candidates: pl.DataFrame
    ends: pl.DataFrame
    errors: pl.DataFrame


class LogScan:
    """Parses batches of lines on a thread pool, and merges their results in order."""

    def __init__(
        self, messages: Sequence[Message], pool: Executor, on_non_log: OnNonLogLines
    ) -> None:
        self._pool = pool
        self._on_non_log = on_non_log
        self._matcher = Matcher(messages)
        self._batcher = Batcher()
        self._running: deque[Future[_BatchResult]] = deque()
        self._candidates: list[pl.DataFrame] = []
        self._minutes: list[pl.DataFrame] = []
        self._periods: list[pl.DataFrame] = []
        self._records = Records(messages)
        self.run_ends = RunEnds()
        self.errors = ErrorCounts()
        self.tracks = Tracks()
        self.stamped_lines: Counter[str] = Counter()
        self.known_lines: Counter[str] = Counter()
        """Lines with no time that hold a declared message or an error."""

    def add(self, source: Source, block: Block) -> None:
        """Scan the next block of a file."""
        for track, part in self.tracks.divide(source, block):
            for batch in self._batcher.add(track, part):
                self._start(batch)

    def finish(self) -> None:
        """Parse what is left, and wait for all batches."""
        for batch in self._batcher.rest():
            self._start(batch)
        while self._running:
            self._take(self._running.popleft().result())
        self._sort_candidates()
        self._merge_minutes(keep_last=False)
        self.errors.count()
        if not self.errors.rows.is_empty():
            untimed = self.error_counts().filter(pl.col("time").is_null())
            # Most of the declared messages are errors too, and must not count twice.
            self.known_lines |= Counter(dict(untimed.group_by("path").agg(pl.sum("count")).rows()))

    def activity(self) -> pl.DataFrame:
        """Return the rows of `ACTIVITY`."""
        if not self._periods:
            return ACTIVITY.frame()
        return ACTIVITY.conform(self.tracks.attribute(pl.concat(self._periods)))

    def error_counts(self) -> pl.DataFrame:
        """Return the rows of `ERROR_COUNTS`."""
        if self.errors.rows.is_empty():
            return ERROR_COUNTS.frame()
        return ERROR_COUNTS.conform(self.tracks.attribute(self.errors.rows))

    def records(self) -> Iterator[pl.DataFrame]:
        """Yield the records of all messages in parts, once."""
        for rows in self._records.take():
            yield self.tracks.attribute(rows).drop("host", "tag", "class")

    def _start(self, batch: Batch) -> None:
        self._running.append(self._pool.submit(_scan_batch, batch, self._matcher))
        if len(self._running) > BATCHES_IN_FLIGHT:
            self._take(self._running.popleft().result())

    def _take(self, result: _BatchResult) -> None:
        for number, count in result.minutes.group_by("track").agg(pl.sum("count")).rows():
            self.stamped_lines[self.tracks.all[number].path] += count
        for number, count in (
            result.candidates.filter(pl.col("time").is_null())["track"].value_counts().rows()
        ):
            self.known_lines[self.tracks.all[number].path] += count
        for (number,), lines in result.non_log.group_by("track", maintain_order=True):
            self._on_non_log(self.tracks.all[number], lines.drop("track"))
        self.run_ends.add(result.ends)
        self.errors.add(result.errors)
        self._minutes.append(result.minutes)
        self._candidates.append(result.candidates)
        if sum(map(len, self._candidates)) >= _CANDIDATES_PER_SORT:
            self._sort_candidates()
            self._records.put_aside()
        if sum(map(len, self._minutes)) >= _MINUTES_PER_MERGE:
            self._merge_minutes(keep_last=True)

    def _sort_candidates(self) -> None:
        if any(map(len, self._candidates)):
            self._records.add(self._matcher.records(pl.concat(self._candidates, rechunk=True)))
        self._candidates = []

    def _merge_minutes(self, *, keep_last: bool) -> None:
        if not self._minutes:
            return
        minutes = by_minute(pl.concat(self._minutes))
        # The latest minutes of a track may go on in the next batch.
        recent = pl.col("time") > pl.col("time").max().over("track") - pl.duration(minutes=2)
        is_open = recent.fill_null(False) & keep_last
        self._minutes = [minutes.filter(is_open)]
        self._periods.append(periods(minutes.filter(~is_open), PROCESS))


def _scan_batch(batch: Batch, matcher: Matcher) -> _BatchResult:
    lines = batch.lines()
    return _BatchResult(
        *minutes_logged(lines, batch.log_format),
        matcher.candidates(lines, batch.sure_logs),
        end_candidates(batch, lines),
        error_candidates(lines, batch.log_format, batch.sure_logs),
    )
