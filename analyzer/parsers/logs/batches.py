"""Join small files and cut large ones into batches of lines, each with one format."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from analyzer.parsers.logs.formats import LogFormat
from analyzer.parsers.logs.tracks import Track, Tracks
from analyzer.sources import limits
from analyzer.sources.source import Block, Source

MARGIN_LINES = 32
"""Neighbouring pieces overlap by this much, so context and records do not depend on the cut."""
_CRI = r"(?s)^(?P<stamp>[0-9T:.+Z-]+) (?P<pipe>stdout|stderr) (?P<flag>[FP]) ?(?P<part>.*)"


class Batch(NamedTuple):
    """Lines of one format that are parsed together. `lines` has these columns.

    raw: The text.
    row, piece: The positions of the line and of its piece in the batch.
    track, line: The number of its track, and its number in the file.
    owned: False in a margin.
    is_log: Whether a bundle's layout shows the file to hold only a program's output.
    is_container: Whether that program is one container.
    """

    log_format: LogFormat
    lines: pl.DataFrame


class _Piece(NamedTuple):
    """Consecutive lines of one track."""

    track: Track
    blocks: tuple[Block, ...]
    owned: range
    """The lines whose results come from this piece. The others are its margins."""


class Batcher:
    """Collects blocks, and yields a batch whenever there is enough text of one format."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._pieces: defaultdict[LogFormat, list[_Piece]] = defaultdict(list)
        self._bytes: defaultdict[LogFormat, int] = defaultdict(int)
        self._held: _Piece | None = None

    def add(self, source: Source, whole: Block) -> Iterator[Batch]:
        """Hold a block until the next arrives: only then is it known whether a margin follows."""
        for track, block in self._tracks.divide(source, whole):
            held, end = self._held, block.first_line + block.line_count
            if held and held.track is track and held.owned.stop == block.first_line:
                handover = max(held.owned.start, block.first_line - MARGIN_LINES)
                margin = _tail(held.blocks, 2 * MARGIN_LINES)
                self._held = _Piece(track, (margin, block), range(handover, end))
                held = _Piece(track, held.blocks, range(held.owned.start, handover))
            else:
                self._held = _Piece(track, (block,), range(block.first_line, end))
            if held and held.owned:
                yield from self._collect(held)

    def rest(self) -> Iterator[Batch]:
        """Yield the batches that are not yet full."""
        if self._held:
            yield from self._collect(self._held)
            self._held = None
        yield from map(self._take, list(self._pieces))

    def _collect(self, piece: _Piece) -> Iterator[Batch]:
        log_format = piece.track.log_format
        size = sum(len(block.data) for block in piece.blocks)
        # Each batch has a fixed cost, but three whole blocks would take too much memory.
        is_full = self._bytes[log_format] + size > limits.BLOCK_BYTES * 5 // 2
        if is_full and self._pieces[log_format]:
            yield self._take(log_format)
        self._pieces[log_format].append(piece)
        self._bytes[log_format] += size

    def _take(self, log_format: LogFormat) -> Batch:
        del self._bytes[log_format]
        pieces = self._pieces.pop(log_format)
        # A leading newline keeps Polars from taking text that starts with `x^` for zlib.
        text = b"".join([b"\n", *(block.data for piece in pieces for block in piece.blocks)])
        lines = _positions(pieces).hstack(pl.read_lines(text, name="raw")[1:].rechunk())
        return Batch(log_format, _with_whole_lines(lines) if log_format.may_be_split else lines)


def _positions(pieces: list[_Piece]) -> pl.DataFrame:
    extents = [
        {
            "track": track.number,
            "is_log": bool(track.origin.log),
            "is_container": bool(track.origin.log and track.origin.pod),
            "first": blocks[0].first_line,
            "end": blocks[-1].first_line + blocks[-1].line_count,
            "start": owned.start,
            "stop": owned.stop,
        }
        for track, blocks, owned in pieces
    ]
    owned = pl.col("line").is_between("start", "stop", closed="left")
    return (
        pl.LazyFrame(extents, schema_overrides={"track": pl.UInt32})
        .with_row_index("piece")
        .with_columns(line=pl.int_ranges("first", "end"))
        .explode("line")
        .select("piece", "track", "line", "is_log", "is_container", owned=owned)
        .with_row_index("row")
        .collect(engine="in-memory")
    )


def _with_whole_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """Join the parts of a line that a runtime split. The later parts stay, and are empty."""
    if not lines["raw"].str.head(46).str.contains("(?:out|err) P").any():
        return lines
    in_pipe = ("piece", "pipe")
    continues = (pl.col("flag") == "P").shift().over(in_pipe).fill_null(False)
    whole = pl.col("part").str.join("").over(*in_pipe, "record")
    text = pl.when("continues").then(pl.lit("")).otherwise(whole)
    return (
        lines.with_columns(cri=pl.col("raw").str.extract_groups(_CRI))
        .unnest("cri")
        .with_columns(continues=continues)
        .with_columns(record=(~pl.col("continues")).cum_sum().over(in_pipe))
        .with_columns(raw=pl.coalesce(pl.format("{} {} F {}", "stamp", "pipe", text), "raw"))
        .select(lines.columns)
    )


def _tail(blocks: tuple[Block, ...], count: int) -> Block:
    last = blocks[-1]
    data = last.data if last.line_count >= count else b"".join(block.data for block in blocks)
    start, taken = len(data), 0
    while start and taken < count:
        start, taken = data.rfind(b"\n", 0, start - 1) + 1, taken + 1
    return Block(last.first_line + last.line_count - taken, data[start:])
