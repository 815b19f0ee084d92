"""Join small files and cut large ones into batches of lines, each with one format."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from analyzer.parsers.logs.file_sections import Track
from analyzer.parsers.logs.formats import LogFormat
from analyzer.parsers.logs.partial_lines import join_partial_lines
from analyzer.sources import limits
from analyzer.sources.source import Block

MARGIN_LINES = 32
"""Neighbouring pieces overlap by this much, so context and records do not depend on the cut."""


@dataclass(frozen=True)
class Piece:
    """Consecutive lines of one track."""

    track: Track
    blocks: tuple[Block, ...]
    """Consecutive lines, margins included."""
    owned: range
    """The lines whose results come from this piece, without the margins."""


@dataclass(frozen=True)
class Batch:
    """Pieces of one format that are parsed together."""

    log_format: LogFormat
    pieces: list[Piece]

    @property
    def tracks(self) -> list[Track]:
        return [piece.track for piece in self.pieces]

    @property
    def sure_logs(self) -> list[int]:
        """The tracks that a bundle's layout shows to hold nothing but a program's output."""
        return [track.number for track in self.tracks if track.origin.log]

    def lines(self) -> pl.DataFrame:
        """Return the lines, with columns `raw`, `row`, `piece`, `track`, `line` and `owned`."""
        # A leading newline keeps Polars from taking text that starts with `x^` for zlib.
        text = b"".join([b"\n", *(block.data for piece in self.pieces for block in piece.blocks)])
        raw = pl.read_lines(text, name="raw").to_series()[1:].rechunk()
        lines = self._positions().with_columns(raw=raw)
        return join_partial_lines(lines) if self.log_format.may_be_split else lines

    def _positions(self) -> pl.DataFrame:
        def extent(piece: Piece) -> tuple[int, ...]:
            first, last = piece.blocks[0], piece.blocks[-1]
            end = last.first_line + last.line_count
            return piece.track.number, first.first_line, end, piece.owned.start, piece.owned.stop

        schema = {"track": pl.UInt32, **dict.fromkeys(("first", "end", "start", "stop"), pl.Int64)}
        line = pl.col("line")
        return (
            pl.LazyFrame([extent(piece) for piece in self.pieces], schema, orient="row")
            .with_row_index("piece")
            .with_columns(line=pl.int_ranges("first", "end"))
            .explode("line")
            .select("piece", "track", line, owned=line.is_between("start", "stop", closed="left"))
            .with_row_index("row")
            .collect(engine="in-memory")
        )


class Batcher:
    """Collects blocks, and yields a batch whenever there is enough text of one format."""

    def __init__(self) -> None:
        self._pieces: defaultdict[LogFormat, list[Piece]] = defaultdict(list)
        self._bytes: defaultdict[LogFormat, int] = defaultdict(int)
        self._held: Piece | None = None

    def add(self, track: Track, block: Block) -> Iterator[Batch]:
        """Hold the block until the next arrives: only then is it known whether a margin follows."""
        held, end = self._held, block.first_line + block.line_count
        if held and held.track is track and held.owned.stop == block.first_line:
            handover = max(held.owned.start, block.first_line - MARGIN_LINES)
            margin = _tail(held.blocks, 2 * MARGIN_LINES)
            self._held = Piece(track, (margin, block), range(handover, end))
            held = Piece(track, held.blocks, range(held.owned.start, handover))
        else:
            self._held = Piece(track, (block,), range(block.first_line, end))
        if held and held.owned:
            yield from self._collect(held)

    def rest(self) -> Iterator[Batch]:
        """Yield the batches that are not yet full."""
        if self._held:
            yield from self._collect(self._held)
            self._held = None
        yield from map(self._take, list(self._pieces))

    def _collect(self, piece: Piece) -> Iterator[Batch]:
        log_format = piece.track.log_format
        size = sum(len(block.data) for block in piece.blocks)
        # Each batch has a fixed cost, but two whole blocks would take too much memory.
        if (
            self._pieces[log_format]
            and self._bytes[log_format] + size > limits.BLOCK_BYTES * 5 // 4
        ):
            yield self._take(log_format)
        self._pieces[log_format].append(piece)
        self._bytes[log_format] += size

    def _take(self, log_format: LogFormat) -> Batch:
        del self._bytes[log_format]
        return Batch(log_format, self._pieces.pop(log_format))


def _tail(blocks: tuple[Block, ...], count: int) -> Block:
    last = blocks[-1]
    data = last.data if last.line_count >= count else b"".join(block.data for block in blocks)
    start, taken = len(data), 0
    while start and taken < count:
        start, taken = data.rfind(b"\n", 0, start - 1) + 1, taken + 1
    return Block(last.first_line + last.line_count - taken, data[start:])
