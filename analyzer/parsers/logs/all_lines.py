"""Read every line of every log again, for `Case.logs`."""

from collections.abc import Iterable, Iterator

import polars as pl

from analyzer.parsers.logs.batches import Batch, Batcher
from analyzer.parsers.logs.file_sections import Tracks
from analyzer.parsers.logs.lines import parse_lines
from analyzer.sources.source import Source


def all_lines(sources: Iterable[Source]) -> Iterator[pl.DataFrame]:
    """Yield the parsed lines of the sources in batches. Their years and zones are not yet set."""
    tracks, batcher = Tracks(), Batcher()

    def batches() -> Iterator[Batch]:
        for source in sources:
            for block in source.blocks:
                for track, part in tracks.divide(source, block):
                    yield from batcher.add(track, part)
        yield from batcher.rest()

    for batch in batches():
        yield tracks.attribute(parse_lines(batch.lines().filter("owned")))
