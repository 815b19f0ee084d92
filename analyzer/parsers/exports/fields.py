"""Turn JSON, CSV, YAML and the journal's export format into one table of fields.

A row is a value or a bracket. `row` is the input row where it starts, `key` is its name, and
`step` is 1 where an object or list opens, -1 where one closes, and 0 for a value. `token` is the
field as JSON, from which an object can be put together again.
"""

from collections.abc import Iterator

import orjson
import polars as pl
import yaml

from analyzer.parsers.exports.file_formats import TITLE_LINES, csv_separator, header_separator

_SCHEMA = {
    "row": pl.UInt32,
    "key": pl.String,
    "value": pl.String,
    "step": pl.Int32,
    "token": pl.String,
}
_STRING = r'"(?:[^"\\]|\\.)*"'
_JSON_TOKEN = rf"(?:{_STRING}\s*:\s*)?(?:{_STRING}|[\[\]{{}}]|-?[0-9][0-9.eE+-]*|true|false)"
_JSON_KEY = rf"^{_STRING}\s*:\s*"
_TEXT = pl.col("text")


def json_fields(texts: pl.Series) -> pl.DataFrame:
    """Return the fields of JSON in any layout. It may be cut off, or have other text around it."""
    token, bare = pl.col("token"), pl.col("bare")
    fields = (
        pl.LazyFrame({"token": texts.str.extract_all(_JSON_TOKEN)})
        .with_row_index("row")
        .explode("token")
        .drop_nulls("token")
        .with_columns(bare=token.str.replace(_JSON_KEY, ""))
        .with_columns(
            key=pl.when(bare != token).then(token.str.split_exact('"', 2).struct[1]),
            step=bare.is_in(["{", "["]).cast(pl.Int32) - bare.is_in(["}", "]"]).cast(pl.Int32),
        )
        .with_columns(
            value=pl.when(step=0).then(_decoded(bare)),
            token=pl.concat_str('"' + pl.col("key") + '":', bare, ignore_nulls=True),
        )
    )
    return fields.select(*_SCHEMA).collect(engine="in-memory")


def _decoded(value: pl.Expr) -> pl.Expr:
    escaped = pl.when(value.str.contains("\\", literal=True)).then(value)
    return pl.coalesce(
        escaped.str.json_path_match("$"), value.str.strip_prefix('"').str.strip_suffix('"')
    )


def csv_fields(text: str, head: str) -> pl.DataFrame:
    """Return the cells of CSV text. `head` is the start of its file, with the columns' names."""
    separator = csv_separator(head) or ","
    names = [name.strip('" ') for name in _csv_header(head, separator).split(separator)]
    name_of = {str(number): name for number, name in enumerate(names)}
    cell, ends_row = pl.col("cell"), pl.col("cell").str.ends_with("\n")
    cells = pl.Series([text]).str.extract_all(
        rf'(?: ?"(?:[^"]|"")*"|[^{separator}\n]*)[{separator}\n]'
    )
    content = cell.str.head(-1).str.strip_prefix(" ")
    unquoted = content.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    newlines = cell.str.count_matches("\n", literal=True)
    values = (
        pl.DataFrame({"cell": cells.explode()})
        .with_columns(row=newlines.cum_sum() - newlines, entry=ends_row.cum_sum() - ends_row)
        .with_columns(column=pl.int_range(pl.len()).over("entry"))
        .select(
            "row",
            "entry",
            key=pl.col("column").cast(pl.String).replace(name_of),
            value=pl.when(content.str.contains('(?s)^".*"$')).then(unquoted).otherwise(content),
        )
        .filter(pl.col("value") != "", pl.col("value") != pl.col("key"))
    )
    return _in_objects(values)


def _csv_header(head: str, separator: str) -> str:
    """Return the line of names, which may follow a title, or nothing if there is none."""
    lines = head.split("\n", TITLE_LINES)[:TITLE_LINES]
    headers = [line for line in lines if header_separator(line) == separator]
    return max(headers, key=lambda line: len(line.strip(separator).split(separator)), default="")


def journal_fields(texts: pl.Series) -> pl.DataFrame:
    """Return the fields of `journalctl -o export` or `-o verbose`."""
    # In the verbose format, an entry starts with its time and cursor.
    time = _TEXT.str.extract(r"^(\S.{20,40}) \[s=[0-9a-f]+[;\]]")
    of_time = pl.when(time.is_not_null()).then(pl.lit("time"))
    # A value with control characters or several lines follows its name on the next line.
    key = pl.coalesce(of_time, _TEXT.str.extract(r"^(?:    )?([A-Z_][A-Z0-9_]*)(?:=|$)"))
    value = _TEXT.str.replace(r"^(?:(?:    )?[A-Z_][A-Z0-9_]*(?:=|$)| {12})", "")
    values = (
        pl.DataFrame({"text": texts})
        .with_row_index("row")
        .with_columns(key=key, value=pl.coalesce(time, value))
        .with_columns(entry=pl.col("key").is_in(["time", "__CURSOR"]).fill_null(False).cum_sum())
        .group_by(field=pl.col("key").is_not_null().cum_sum(), maintain_order=True)
        .agg(pl.col("row", "entry", "key").first(), pl.col("value").str.join("\n"))
        .with_columns(pl.col("value").str.strip_chars("\n"))
    )
    return _in_objects(values)


def _in_objects(values: pl.DataFrame) -> pl.DataFrame:
    """Put brackets around the values of each `entry`."""
    entries = values.group_by("entry").agg(pl.min("row"))
    parts = [
        entries.with_columns(step=1),
        values.with_columns(step=0),
        entries.with_columns(step=-1),
    ]
    fields = pl.concat(parts, how="diagonal").sort("entry", maintain_order=True)
    return fields.with_columns(token=None).select(*_SCHEMA).cast(pl.Schema(_SCHEMA))


def yaml_fields(text: str) -> tuple[pl.DataFrame, bool]:
    """Return the fields of YAML text, and whether it could be read to its end."""
    rows: list[tuple[object, ...]] = []
    is_whole = True
    try:
        rows.extend(_yaml_rows(text))
    except yaml.YAMLError:
        is_whole = False
    return pl.DataFrame(rows, _SCHEMA, orient="row"), is_whole


def _yaml_rows(text: str) -> Iterator[tuple[object, ...]]:
    in_mapping, key = [False], None
    for event in yaml.parse(text, yaml.CSafeLoader):
        value, step = getattr(event, "value", None), 0
        if isinstance(event, yaml.CollectionStartEvent):
            in_mapping.append(isinstance(event, yaml.MappingStartEvent))
            token, step = "{" if in_mapping[-1] else "[", 1
        elif isinstance(event, yaml.CollectionEndEvent):
            token, step = "}" if in_mapping.pop() else "]", -1
        elif not isinstance(event, yaml.NodeEvent):
            continue
        elif in_mapping[-1] and key is None:
            key = value or ""
            continue
        else:
            token = orjson.dumps(value).decode()
        is_block = getattr(event, "style", None) in ("|", ">")  # Its text starts on the next line.
        line = event.start_mark.line + is_block if event.start_mark else 0
        yield line, key, value, step, f'"{key}":{token}' if key else token
        key = None
