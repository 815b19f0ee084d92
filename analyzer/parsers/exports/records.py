"""Take one part of an export apart, layer by layer, down to the lines that the programs wrote."""

import re

import orjson
import polars as pl

from analyzer.parsers.exports import fields, syntax
from analyzer.parsers.exports.entries import WRAPPER_COLUMNS, entries
from analyzer.parsers.exports.export import Export
from analyzer.parsers.exports.file_formats import is_json_export
from analyzer.parsers.exports.line_damage import join_wrapped
from analyzer.parsers.exports.line_samples import SAMPLE_LINE_BYTES, SAMPLE_LINES
from analyzer.parsers.exports.prefixes import split_prefixes
from analyzer.parsers.exports.rewriting import oldest_first, with_writers
from analyzer.parsers.exports.strings import OPENS_YAML_SCALAR, out_of_strings, out_of_yaml
from analyzer.parsers.exports.times import with_times
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.inputs import CLOCKS
from analyzer.schema.logs import TEXT_CHARACTERS
from analyzer.sources.source import Block

_MOST_INNER_LAYERS = 2
_JSON_FRAGMENT = r'^\s*(?:["\]}]|[\[{]\s*(?:$|[\[{"].*[^}]$)|-?[0-9.]+,?$)'
_BYTE_LIST = re.compile(r'("MESSAGE" ?: ?)\[([\s\d,]+)\]')
_TEXT, _LINE = pl.col("text"), pl.col("line")


def read_records(export: Export, part: Block, builder: TableBuilder) -> pl.DataFrame:
    """Return the part's lines, each with its time and its writer, in the order of writing."""
    text = _BYTE_LIST.sub(_as_string, part.data.decode())
    written = pl.Series("text", [text[:-1]]).str.split("\n").explode()
    rows = written.to_frame().with_columns(
        *(pl.lit(None, pl.String).alias(name) for name in WRAPPER_COLUMNS),
        line=pl.int_range(pl.len()) + part.first_line,
    )
    rows = _inner_layers(export, _outer_layer(export, text, rows, builder))
    # A citation quotes one line, so a record that was put together is quoted by its start.
    cited = pl.lit(written).gather(_LINE - part.first_line)
    is_joined = cited.str.len_bytes() < _TEXT.str.len_bytes()
    rows = rows.with_columns(
        _TEXT.str.replace_all(syntax.CONTROL_CODES, ""),
        quote=pl.when(is_joined).then(cited.str.strip_chars().str.head(TEXT_CHARACTERS)),
    )
    rows = with_times(with_writers(split_prefixes(rows)))
    # A stamp that was added later still shows the latest date that a record can have.
    if latest := rows.filter("has_time", pl.col("time").is_null())["stamped"].max():
        builder.add(CLOCKS, [{"path": export.path, "kind": "log-ends", "time": latest}])
    return oldest_first(rows)


def _outer_layer(
    export: Export, text: str, rows: pl.DataFrame, builder: TableBuilder
) -> pl.DataFrame:
    """Return a row for each entry of the file's own format. `rows` has the lines of `text`."""
    if export.format == "json":
        return _out_of_json(rows)
    if export.format == "journal":
        return _unpacked(rows, fields.journal_fields(rows["text"]))
    if export.format == "csv":
        return _unpacked(rows, fields.csv_fields(text, export.head))
    if export.format == "yaml":
        found, is_whole = fields.yaml_fields(text)
        if not is_whole:
            builder.problem(export.path, None, "not valid YAML; some entries were not read")
        return _unpacked(rows, found)
    if rows.select(OPENS_YAML_SCALAR.any()).item():
        rows = out_of_yaml(rows)
    elif export.wrap:
        rows = join_wrapped(rows, export.wrap)
    return out_of_strings(rows)


def _inner_layers(export: Export, rows: pl.DataFrame) -> pl.DataFrame:
    """Take off any JSON inside the entries, and return a row for each line of each `entry`."""
    has_real_newlines = export.format in ("csv", "journal")
    for _ in range(_MOST_INNER_LAYERS):  # Shippers often keep the JSON of the one before them.
        if export.format and _holds_json(rows["text"]):
            rows, has_real_newlines = _out_of_json(rows), False
    rows = rows.with_row_index("entry").with_columns(_TEXT.str.split("\n")).explode("text")
    if has_real_newlines:
        return rows.with_columns(_LINE + pl.int_range(pl.len()).over("entry"))
    return rows


def _holds_json(texts: pl.Series) -> bool:
    sample = (
        texts.gather_every(len(texts) // SAMPLE_LINES + 1).str.head(SAMPLE_LINE_BYTES).to_list()
    )
    return is_json_export("\n".join(sample), sample)


def _unpacked(rows: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Return the records in the fields that were `found` in `rows`. The inner wrapper wins."""
    inner = entries(found)
    outer = rows[inner["row"]]
    return outer.with_columns(
        inner["text"], *(inner[name].fill_null(outer[name]) for name in WRAPPER_COLUMNS)
    )


def _out_of_json(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace the JSON among the rows with the records in it, and keep any other text."""
    is_record = _TEXT.str.head(500).str.contains(rf'^[^"]*(?:{syntax.TEXT_RECORD})')
    rows = rows.with_row_index("place").with_columns(is_record=is_record)
    texts = rows.select(pl.when(~pl.col("is_record")).then(_TEXT)).to_series()
    records = _unpacked(rows, fields.json_fields(texts))
    others = rows.filter(~pl.col("place").is_in(records["place"].implode()))
    others = others.filter(pl.col("is_record") | ~_TEXT.str.contains(_JSON_FRAGMENT))
    return (
        pl.concat([records, others]).sort("place", maintain_order=True).drop("place", "is_record")
    )


def _as_string(found: re.Match[str]) -> str:
    """Return as a string the list of bytes that `journalctl` writes for a message with colours."""
    message = bytes(int(number[:3]) % 256 for number in re.findall(r"\d+", found[2]))
    quoted = orjson.dumps(message.decode(errors="replace")).decode()
    return found[1] + quoted + "\n" * found[2].count("\n")
