"""Count a log once, however many copies of it a case holds."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl
from xxhash import xxh3_64

from analyzer.parsers.text_columns import key_of
from analyzer.sources.source import Block, Origin

_FIRST_CHECKPOINT, _CHECKPOINT_STEP = 512, 64 << 10
_OWN_PRECISE_TIME = r"^.{0,48}[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{6}"


@dataclass(slots=True)
class Checksums:
    """Running checksums of a file's text. They identify a copy, even if the log has since grown."""

    origin: Origin
    size: int = 0
    checksum: int = 0
    checkpoints: "array[int]" = field(default_factory=lambda: array("Q"))
    """The checksums of the first 512 bytes, of ever longer starts, and then after every 64 KiB."""

    def follow(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks, and add each to the checksums."""
        running, checkpoint = xxh3_64(), _FIRST_CHECKPOINT
        for block in blocks:
            rest = memoryview(block.data)
            while rest:
                part, rest = rest[: checkpoint - self.size], rest[checkpoint - self.size :]
                running.update(part)
                self.size += len(part)
                self.checksum = running.intdigest()
                if self.size == checkpoint:
                    self.checkpoints.append(self.checksum)
                    checkpoint += min(checkpoint, _CHECKPOINT_STEP)
            yield block

    def repeats(self, longer: "Checksums") -> bool:
        """Return True if this file is a copy of the other, or of its start."""
        mine, theirs = self.origin, longer.origin
        for name, other in ((mine.node, theirs.node), (mine.pod, theirs.pod)):
            if name and other and name != other:
                return False
        if self.size == longer.size:
            return self.checksum == longer.checksum
        # The bytes after the last checkpoint are not compared, so it must be the same log too.
        same_log = mine.pod is not None and mine.log == theirs.log and mine.gather != theirs.gather
        shared = len(self.checkpoints)
        return same_log and shared > 0 and self.checkpoints == longer.checkpoints[:shared]


def find_copies(logs: Mapping[str, Checksums]) -> dict[str, str]:
    """Map the path of each copy to the file that is kept: the longest, or the best described."""

    def rank(path: str) -> tuple[int, bool, str]:
        return -logs[path].size, logs[path].origin.log is None, path

    kept: defaultdict[Hashable, list[str]] = defaultdict(list)
    copies = {}
    for path in sorted(logs, key=rank):
        log = logs[path]
        whole, pod = (log.size, log.checksum), log.origin.pod
        # Only a pod's log can be the start of another.
        start = (log.origin.log, *log.checkpoints[:1]) if pod else None
        similar = (*kept.get((start, pod), ()), *kept.get((whole, pod), ()))
        if original := next((each for each in similar if log.repeats(logs[each])), None):
            copies[path] = original
            continue
        for key in {(whole, pod), (whole, None), *([(start, pod)] if pod else [])}:
            kept[key].append(path)
    return copies


def without_overlap(hits: pl.DataFrame) -> pl.DataFrame:
    """Drop the records that a second file also holds, as a full journal holds the kubelet's."""
    if hits["path"].n_unique() < 2:
        return hits
    precise = pl.col("text").str.contains(_OWN_PRECISE_TIME)
    record = key_of("message", "text", pl.when(~precise).then("time"), "count")
    comparable = precise | pl.col("time").is_not_null()
    # Equal lines from two hosts or pods are two records; a file that names neither may be either.
    owner = pl.coalesce("pod", pl.col("node").str.replace(r"\..*", ""))
    rows = hits.select("path", record=record, comparable=comparable, owner=owner)
    has_owner = pl.col("owner").is_not_null()
    is_known_elsewhere = ~has_owner & has_owner.any().over("record")
    is_in_first_file = pl.col("path") == pl.col("path").min().over(key_of("record", "owner"))
    return hits.filter(
        rows.select(~pl.col("comparable") | is_in_first_file & ~is_known_elsewhere).to_series()
    )
