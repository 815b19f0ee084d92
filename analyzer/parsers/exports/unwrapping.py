"""Give the parsers an export as a plain log, and map their line numbers back to the file's."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import orjson
import polars as pl

from analyzer.parsers.exports import detection, fields, syntax
from analyzer.parsers.exports.entries import WRAPPER_COLUMNS, entries
from analyzer.parsers.exports.line_damage import Wrap, are_cut, find_wrap, join_wrapped
from analyzer.parsers.exports.prefixes import split_prefixes
from analyzer.parsers.exports.rewriting import oldest_first, plain_text, with_writers
from analyzer.parsers.exports.times import with_times
from analyzer.parsers.harvest import Harvest
from analyzer.parsers.logs.shapes import IRREGULAR, shape_of
from analyzer.schema.inputs import CLOCKS, CUT_LINES_KIND
from analyzer.schema.logs import TEXT_CHARACTERS
from analyzer.sources import limits
from analyzer.sources.source import Block, Source, with_head

PART_BYTES = 4 * limits.MIB
"""An export is rewritten in parts of about this size, so memory does not grow with it."""

_MOST_JSON_LAYERS = 3
_CHECKED_LINES = 200
_CUT_LINES = (
    "long lines were cut to the width of a terminal; "
    "save the log with `journalctl --no-pager --full > FILE`"
)
# Where a part may end: before the start of an entry.
_ENTRY_STARTS = {
    "yaml": re.compile(rb"\n(?=---|- )"),
    "journal": re.compile(rb"\n(?=__CURSOR=|\S.{20,40} \[s=)"),
    None: re.compile(rb"\n(?=[ \t]*\{)"),
}
_JSON_FRAGMENT = r'^\s*(?:["\]}]|[\[{]\s*(?:$|[\[{"].*[^}]$)|-?[0-9.]+,?$)'
_CLOCK = re.compile(r":\d\d:\d\d")
_BYTE_LIST = re.compile(r'("MESSAGE" ?: ?)\[([\s\d,]+)\]')
# A column, the column with its new line number, and the column of the map that replaces it.
_RESTORED = (
    ("text", "line", "quote"),
    ("last_line", "last_line", "line"),
    ("line", "line", "line"),
)
_TEXT = pl.col("text")


class Unwrapper:
    """Rewrites the exports of one case. Their lines are numbered anew, until `restore_lines`."""

    def __init__(self, harvest: Harvest) -> None:
        self._harvest = harvest
        self._lines: dict[str, _LineMap] = {}

    def unwrap(self, source: Source) -> Source:
        """Return the source as a plain log if it is an export, and as it is otherwise."""
        is_plain = shape_of(source.head) is not IRREGULAR
        if source.binary or (source.origin.log and is_plain):
            return source
        head = source.head.decode(errors="ignore")
        has_objects = detection.holds_kubernetes_objects(head)
        if has_objects and re.match(r'\s*(?:[\[{]\s*["{]|---|[\w-]+:\s)', head):
            return source
        # Output with no time in it is no log, and there is much of it in a bundle.
        lines = head.split("\n", _CHECKED_LINES)[:-1] if _CLOCK.search(head) else []
        wrap = find_wrap(lines)
        if not wrap and are_cut(lines):
            self._harvest.problem(source.path, None, _CUT_LINES)
            self._harvest.recognise(source.path, CUT_LINES_KIND)
        export = _Export(source, self._harvest, wrap, has_objects)
        if is_plain and not export.is_needed(source.head) and _has_records(source.head):
            return source
        return with_head(source, self._blocks(source, export))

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

    def _blocks(self, source: Source, export: "_Export") -> Iterator[Block]:
        """Pass blocks on unchanged until one needs rewriting, as a log late in a CI job does."""
        for block in source.blocks:
            if export.is_needed(source.head if block.first_line == 1 else b"") or (
                len(source.head) == limits.HEAD_BYTES and export.is_needed(block.data)
            ):
                break
            yield block
        else:
            return
        numbers = self._lines[source.path] = _LineMap(block.first_line)
        for part in export.parts(chain([block], source.blocks)):
            for origin, lines in plain_text(export.rows(part), source):
                text = lines["text"].str.join("\n").item() + "\n"
                yield Block(numbers.add(lines), text.encode(), origin)


def _has_records(head: bytes) -> bool:
    """Return True for a log throughout. A CI job's stamped output may hold anything further on."""
    lines = detection.sample_lines(head[:8192])
    return 2 * sum(map(detection.holds_record, lines)) > len(lines)


class _LineMap:
    """The file's `line` for each new number. A record of several lines also has a `quote`."""

    def __init__(self, first: int) -> None:
        self._next = first
        self._parts = [pl.DataFrame(schema={"new": pl.Int64, "line": pl.Int64, "quote": pl.String})]

    def add(self, lines: pl.DataFrame) -> int:
        """Number these lines anew, and return the number of the first."""
        first, self._next = self._next, self._next + len(lines)
        new = pl.int_range(first, self._next).alias("new")
        self._parts.append(lines.select(new, "line", pl.col("quote") + ""))
        return first

    def frame(self, path: str) -> pl.DataFrame:
        return pl.concat(self._parts).with_columns(path=pl.lit(path))


class _Export:
    """One file, and what its first lines show about its format."""

    def __init__(
        self, source: Source, harvest: Harvest, wrap: Wrap | None, has_objects: bool
    ) -> None:
        self._path = source.path
        self._harvest = harvest
        self._wrap = wrap
        self._head = source.head.decode(errors="ignore")
        self._may_be_json = not has_objects
        self._format = None if has_objects else detection.format_of(self._head)
        self._is_json = False

    def is_needed(self, data: bytes) -> bool:
        """Return True if this text of the file cannot be read as it is."""
        if self._format or self._wrap:
            return True
        sample = detection.sample_lines(data)
        start = data[: limits.HEAD_BYTES].decode(errors="ignore")
        if self._may_be_json and detection.is_json_export(start, sample):
            self._is_json = True
        return self._is_json or detection.needs_rewriting(sample)

    def parts(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Regroup the blocks so that no entry is divided."""
        line, held = 0, b""
        for block in blocks:
            line, held = line or block.first_line, held + block.data
            while len(held) > PART_BYTES and (end := self._part_end(held)) < len(held):
                part, held = Block(line, held[:end]), held[end:]
                line += part.line_count
                yield part
        if self._is_json and self._head.startswith(("{", "[{", "[\n")) and _is_cut_off(held):
            self._harvest.problem(self._path, None, "cut off; what came before the cut was read")
        yield Block(line, held)

    def _part_end(self, data: bytes) -> int:
        end = data.index(b"\n", PART_BYTES) + 1
        limit = min(len(data), end + limits.MIB)
        if self._format == "csv":
            quotes = data.count(b'"', 0, end)
            while quotes % 2 and end < limit:  # Inside a cell of several lines.
                start, end = end, data.index(b"\n", end) + 1
                quotes += data.count(b'"', start, end)
            return end
        entry = _ENTRY_STARTS[self._format].search(data, end - 1, limit)
        return entry.end() if entry else data.index(b"\n", limit - 1) + 1

    def rows(self, part: Block) -> pl.DataFrame:
        """Return the part's lines, each with its time and its writer, in the order of writing."""
        text = (
            _BYTE_LIST.sub(_as_string, part.data.decode()) if self._is_json else part.data.decode()
        )
        rows = pl.DataFrame(
            {"text": pl.Series([text[:-1]]).str.split("\n").explode()}
        ).with_columns(
            *(pl.lit(None, pl.String).alias(name) for name in WRAPPER_COLUMNS),
            line=pl.int_range(pl.len()) + part.first_line,
        )
        written = rows["text"]
        if self._format:
            rows = _unpacked(rows, self._fields(text, rows["text"]))
        elif self._wrap:
            rows = join_wrapped(rows, self._wrap)
        for layer in range(_MOST_JSON_LAYERS):
            if not ((self._is_json and layer == 0) or self._holds_json(rows["text"])):
                break
            rows = _out_of_json(rows)
        rows = rows.with_row_index("entry").with_columns(_TEXT.str.split("\n")).explode("text")
        if self._format in ("csv", "journal") and not layer:  # Their newlines are not escaped.
            rows = rows.with_columns(pl.col("line") + pl.int_range(pl.len()).over("entry"))
        # A citation quotes one line, so a record that was put together is quoted by its start.
        cited = pl.lit(written).gather(pl.col("line") - part.first_line)
        is_joined = cited.str.len_bytes() < _TEXT.str.len_bytes()
        quote = pl.when(is_joined).then(cited.str.strip_chars().str.head(TEXT_CHARACTERS))
        rows = rows.with_columns(quote=quote)
        rows = rows.with_columns(_TEXT.str.replace_all(r"\x1b\[[0-9;]*[A-Za-z]|[\r\x00]", ""))
        rows = oldest_first(with_times(with_writers(split_prefixes(rows))))
        self._note_year(rows)
        return rows

    def _fields(self, text: str, lines: pl.Series) -> pl.DataFrame:
        if self._format == "journal":
            return fields.journal_fields(lines)
        if self._format == "csv" and (separator := detection.csv_separator(self._head)):
            return fields.csv_fields(text, separator, fields.csv_header(self._head, separator))
        found, is_whole = fields.yaml_fields(text)
        if not is_whole:
            self._harvest.problem(self._path, None, "not valid YAML; some entries were not read")
        return found

    def _holds_json(self, texts: pl.Series) -> bool:
        sample = texts.gather_every(len(texts) // 48 + 1).str.head(4096).to_list()
        return self._may_be_json and detection.is_json_export("\n".join(sample), sample)

    def _note_year(self, rows: pl.DataFrame) -> None:
        """A stamp that was added later still shows the latest date that a record can have."""
        if latest := rows.filter(~pl.col("is_timely"))["stamped"].max():
            self._harvest.add(CLOCKS, [{"path": self._path, "kind": "log-ends", "time": latest}])


def _unpacked(rows: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Return the records in the fields that were `found` in `rows`. The inner wrapper wins."""
    inner = entries(found)
    outer = rows[inner["row"]]
    return outer.with_columns(
        inner["text"], *(inner[name].fill_null(outer[name]) for name in WRAPPER_COLUMNS)
    )


def _out_of_json(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace the JSON among the rows with the records in it, and keep any other text."""
    rows = rows.with_row_index("place")
    is_record = _TEXT.str.head(500).str.contains(rf'^[^"]*(?:{syntax.TEXT_RECORD})')
    texts = rows.select(pl.when(~is_record).then(_TEXT)).to_series()
    records = _unpacked(rows, fields.json_fields(texts))
    is_unpacked = pl.col("place").is_in(records["place"].implode())
    others = rows.filter(~is_unpacked, is_record | ~_TEXT.str.contains(_JSON_FRAGMENT))
    return pl.concat([records, others]).sort("place", maintain_order=True).drop("place")


def _as_string(found: re.Match[str]) -> str:
    """`journalctl` writes a message with control characters as a list of its bytes."""
    message = bytes(int(number[:3]) % 256 for number in re.findall(r"\d+", found[2]))
    quoted = orjson.dumps(message.decode(errors="replace")).decode()
    return found[1] + quoted + "\n" * found[2].count("\n")


def _is_cut_off(json: bytes) -> bool:
    last_line = json.rstrip().rpartition(b"\n")[2]
    return last_line.startswith((b" ", b"\t")) or (
        last_line.startswith((b"{", b"[")) and not last_line.endswith((b"}", b"]"))
    )
