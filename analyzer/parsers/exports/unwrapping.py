"""Give the parsers an export as a plain log, and map their line numbers back to the file's."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from analyzer.parsers.exports.detection import Detector, is_log_throughout, is_manifest
from analyzer.parsers.exports.docker import as_runtime_log, is_docker_log
from analyzer.parsers.exports.export import Export
from analyzer.parsers.goroutines import is_inside_huge_dump
from analyzer.parsers.logs.formats import IRREGULAR, log_format_of
from analyzer.parsers.table_builder import TableBuilder
from analyzer.parsers.text_columns import copied
from analyzer.schema.inputs import CUT_LINES_KIND
from analyzer.sources.limits import HEAD_BYTES
from analyzer.sources.source import Block, Source, with_head

_CUT_LINES = (
    "long lines were cut to the width of a terminal; "
    "save the log with `journalctl --no-pager --full > FILE`"
)
# The column to restore, the column that has its line's new number, and the map's column to use.
_RESTORED = (
    ("text", "line", "quote"),
    ("last_line", "last_line", "line"),
    ("line", "line", "line"),
)


class Unwrapper:
    """Rewrites the exports of one case. Their lines have new numbers until `restore_lines`."""

    def __init__(self, builder: TableBuilder) -> None:
        self._builder = builder
        self._lines: dict[str, _LineMap] = {}

    def unwrap(self, source: Source) -> Source:
        """Return the source as a plain log if it is an export, and as it is otherwise."""
        if source.binary or (source.origin.log and log_format_of(source.head) is not IRREGULAR):
            return source
        if is_docker_log(source):
            return with_head(source, map(as_runtime_log, source.blocks))
        if is_manifest(source.head):
            return source
        detector = Detector(source)
        if detector.has_cut_lines:
            self._builder.problem(source.path, None, _CUT_LINES)
            self._builder.recognise(source.path, CUT_LINES_KIND)
        if export := detector.export_in(source.head):
            return with_head(source, self._rewritten(source, export, source.blocks))
        if len(source.head) < HEAD_BYTES or is_log_throughout(source.head):
            return source
        return with_head(source, self._rewritten_later(source, detector))

    def restore_lines(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace the line numbers of rewritten text with those of the files."""
        if not self._lines or not {"path", "line"} <= set(rows.columns):
            return rows
        paths = self._lines.keys() & set(rows["path"].unique())
        if not paths:
            return rows
        lines = pl.concat(self._lines[path].frame(path) for path in paths)
        for name, column, old in _RESTORED:
            if name in rows.columns:
                places = rows.select("path", new=pl.col(column).cast(pl.Int64))
                found = places.join(lines, on=["path", "new"], how="left", maintain_order="left")
                restored = found[old].cast(rows[name].dtype).fill_null(rows[name])
                rows = rows.with_columns(restored.alias(name))
        return rows

    def _rewritten_later(self, source: Source, detector: Detector) -> Iterator[Block]:
        """Pass blocks on unchanged until one needs rewriting, as a log late in a CI job does."""
        for block in source.blocks:
            if not is_inside_huge_dump(block.data) and (export := detector.export_in(block.data)):
                yield from self._rewritten(source, export, chain([block], source.blocks))
                return
            yield block

    def _rewritten(
        self, source: Source, export: Export, blocks: Iterator[Block]
    ) -> Iterator[Block]:
        # These take a while to import, and most cases hold no export.
        from analyzer.parsers.exports.records import read_records
        from analyzer.parsers.exports.rewriting import plain_text

        for part in export.parts(blocks, self._builder):
            numbers = self._lines.setdefault(source.path, _LineMap(part.first_line))
            for origin, lines in plain_text(read_records(export, part, self._builder), source):
                text = lines["text"].str.join("\n").item() + "\n"
                yield Block(numbers.add(lines), text.encode(), origin)


class _LineMap:
    """The file's `line` for each new number. A record of several lines also has a `quote`."""

    def __init__(self, first: int) -> None:
        self._first = self._next = first
        self._parts = [pl.DataFrame(schema={"line": pl.Int64, "quote": pl.String})]

    def add(self, lines: pl.DataFrame) -> int:
        """Give these lines the next numbers, and return the first of them."""
        first, self._next = self._next, self._next + len(lines)
        self._parts.append(lines.select("line", copied(pl.col("quote"))))
        return first

    def frame(self, path: str) -> pl.DataFrame:
        """Return `line` and `quote` for each `path` and `new` number."""
        new = pl.int_range(self._first, self._next)
        return pl.concat(self._parts).with_columns(path=pl.lit(path), new=new)
