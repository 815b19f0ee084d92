"""Join small files and cut large ones into batches of lines, each with one shape."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from analyzer.parsers.logs.partial_lines import join_partial_lines
from analyzer.parsers.logs.shapes import Shape
from analyzer.parsers.logs.tracks import Track
from analyzer.sources import limits
from analyzer.sources.source import Block

MARGIN_LINES = 32
"""Neighbouring pieces overlap by this much, so context and records do not depend on the cut."""


@dataclass(frozen=True)
class Piece:
    track: Track
    blocks: tuple[Block, ...]
    """Consecutive lines, margins included."""
    owned: range
    """The lines that this piece answers for."""


@dataclass(frozen=True)
class Batch:
    shape: Shape
    pieces: list[Piece]

    def lines(self) -> pl.DataFrame:
        """Columns `raw`, `row`, `piece`, `track`, `line` and `owned`."""
        # A leading newline keeps Polars from taking text that starts with `x^` for zlib.
        text = b"".join([b"\n", *(block.data for piece in self.pieces for block in piece.blocks)])
        raw = pl.read_lines(text, name="raw").to_series()[1:].rechunk()
        lines = self._positions().with_columns(raw=raw)
        return join_partial_lines(lines) if self.shape.may_be_split else lines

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
    def __init__(self) -> None:
        self._pieces: defaultdict[Shape, list[Piece]] = defaultdict(list)
        self._bytes: defaultdict[Shape, int] = defaultdict(int)

    def add(self, blocks: Iterable[tuple[Track, Block]]) -> Iterator[Batch]:
        for piece in _overlapping(blocks):
            shape = piece.track.shape
            self._pieces[shape].append(piece)
            self._bytes[shape] += sum(len(block.data) for block in piece.blocks)
            if self._bytes[shape] >= limits.BLOCK_BYTES * 3 // 4:
                yield self._take(shape)

    def rest(self) -> Iterator[Batch]:
        return map(self._take, list(self._pieces))

    def _take(self, shape: Shape) -> Batch:
        del self._bytes[shape]
        return Batch(shape, self._pieces.pop(shape))


def _overlapping(blocks: Iterable[tuple[Track, Block]]) -> Iterator[Piece]:
    """Hold each block until the next is seen: only then is it known whether a margin follows."""
    held: Piece | None = None
    for track, block in blocks:
        end = block.first_line + block.line_count
        if held and held.track is track and held.owned.stop == block.first_line:
            handover = max(held.owned.start, block.first_line - MARGIN_LINES)
            if handover > held.owned.start:
                yield Piece(track, held.blocks, range(held.owned.start, handover))
            held = Piece(track, (_tail(held.blocks, 2 * MARGIN_LINES), block), range(handover, end))
        else:
            if held:
                yield held
            held = Piece(track, (block,), range(block.first_line, end))
    if held:
        yield held


def _tail(blocks: tuple[Block, ...], count: int) -> Block:
    last = blocks[-1]
    data = last.data if last.line_count >= count else b"".join(block.data for block in blocks)
    start, taken = len(data), 0
    while start and taken < count:
        start, taken = data.rfind(b"\n", 0, start - 1) + 1, taken + 1
    return Block(last.first_line + last.line_count - taken, data[start:])
