"""Count a log once, however many copies of it a case holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl
from xxhash import xxh3_64

from analyzer.sources.source import Block, Origin

_FIRST_CHECKPOINT, _CHECKPOINT_STEP = 512, 64 << 10
_OWN_PRECISE_TIME = r"^.{0,48}[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{6}"


@dataclass
class Checksums:
    """Running checksums of a file's text. They identify a copy, even if the log has since grown."""

    origin: Origin
    size: int = 0
    checkpoints: list[int] = field(default_factory=list)
    _next: int = _FIRST_CHECKPOINT
    _hash: xxh3_64 = field(default_factory=xxh3_64)

    @property
    def checksum(self) -> int:
        return self._hash.intdigest()

    def follow(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks, and add each to the checksums."""
        for block in blocks:
            rest = memoryview(block.data)
            while rest:
                part, rest = rest[: self._next - self.size], rest[self._next - self.size :]
                self._hash.update(part)
                self.size += len(part)
                if self.size == self._next:
                    self.checkpoints.append(self.checksum)
                    self._next += min(self._next, _CHECKPOINT_STEP)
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

    kept: defaultdict[tuple[int, str | None], list[str]] = defaultdict(list)
    copies = {}
    for path in sorted(logs, key=rank):
        checksums = logs[path]
        start = checksums.checkpoints[0] if checksums.checkpoints else checksums.checksum
        pod = checksums.origin.pod
        if original := next(
            (each for each in kept[start, pod] if checksums.repeats(logs[each])), None
        ):
            copies[path] = original
            continue
        for key in {(start, pod), (start, None)}:
            kept[key].append(path)
    return copies


def without_overlap(hits: pl.DataFrame) -> pl.DataFrame:
    """Drop the records that a second file also holds, as a full journal holds the kubelet's."""
    if hits["path"].n_unique() < 2:
        return hits
    precise = pl.col("text").str.contains(_OWN_PRECISE_TIME)
    at = pl.when(~precise).then("time").alias("at")
    record = [pl.col("message"), pl.col("text"), at, pl.col("count")]
    comparable = precise | pl.col("time").is_not_null()
    # Equal lines from two hosts or pods are two records; a file that names neither may be either.
    owner = pl.coalesce("pod", pl.col("node").str.replace(r"\..*", ""))
    known_elsewhere = owner.is_null() & owner.is_not_null().any().over(record)
    in_first_file = pl.col("path") == pl.col("path").min().over(*record, owner.alias("owner"))
    return hits.filter(~comparable | in_first_file & ~known_elsewhere)
