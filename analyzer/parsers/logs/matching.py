"""Find the declared messages in a batch of lines."""

from collections.abc import Iterator, Sequence
from functools import cache

import polars as pl

from analyzer.parsers.go_durations import seconds
from analyzer.parsers.logs.lines import parse_lines
from analyzer.parsers.logs.records import with_records
from analyzer.schema.logs import Message

_CONTEXT_LINES = 2
_CONTEXT_CHARACTERS = 240
_TEXT_CHARACTERS = 1000
_FIELD_CHARACTERS = 4000
_KEPT = ("track", "line", "record_line", "time", "clock", "host", "tag", "pid", "body", "record")


class Matcher:
    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._owners = pl.DataFrame(
            [(text, index) for index, each in enumerate(messages) for text in each.literals],
            {"literal": pl.String, "message": pl.Int32},
            orient="row",
        )
        self.literals = sorted(set(self._owners["literal"]))
        self._any_literal = "|".join(map(pl.escape_regex, self.literals)) or r"[^\s\S]"

    def candidates(self, lines: pl.DataFrame) -> pl.DataFrame:
        """The lines that hold any literal, parsed, and sharing no memory with the batch."""
        hits = lines.filter(pl.col("raw").str.contains(self._any_literal))
        hits = with_records(parse_lines(hits.with_columns(pl.col("raw") + "")), lines)
        hits = hits.filter("owned")
        return hits.select(_KEPT).with_columns(context=_context(hits, lines))

    def sort(self, candidates: pl.DataFrame) -> Iterator[tuple[Message, pl.DataFrame]]:
        """Each message with its records among the candidates, and their fields."""
        found = pl.col("body").str.extract_many(self.literals, overlapping=True)
        pairs = (
            candidates.lazy()
            .select(pl.row_index(), "track", "record_line", literal=found)
            .explode("literal")
            .join(self._owners.lazy(), on="literal")
            .group_by("message", "track", "record_line")
            .agg(pl.col("index").min())
            .group_by("message")
            .agg(pl.col("index").sort())
            .sort("message")
            .collect()
        )
        for number, rows in zip(pairs["message"], pairs["index"], strict=True):
            message = self._messages[number]
            yield message, _extract(message, candidates[rows])


def _context(hits: pl.DataFrame, lines: pl.DataFrame) -> pl.Series:
    def neighbour(step: int) -> pl.Expr:
        wanted = hits["row"].cast(pl.Int64) + step
        rows = wanted.clip(0, len(lines) - 1)
        exists = (rows == wanted) & (lines["piece"].gather(rows) == hits["piece"])
        return pl.when(exists).then(lines["raw"].gather(rows)).str.head(_CONTEXT_CHARACTERS)

    neighbours = map(neighbour, range(-_CONTEXT_LINES, _CONTEXT_LINES + 1))
    return pl.select(pl.concat_str(neighbours, separator="\n", ignore_nulls=True)).to_series()


def _extract(message: Message, candidates: pl.DataFrame) -> pl.DataFrame:
    record = pl.col("record")
    rows = candidates.lazy()
    if message.where:
        rows = rows.filter(record.str.contains(message.where))
    if message.unless:
        rows = rows.filter(~record.str.contains(message.unless))
    value = pl.lit(None, pl.Float64)
    if message.value:
        text = _captured(message.value)
        value = seconds(text) if message.unit == "duration" else text.cast(pl.Float64, strict=False)
    fields = {
        name: _captured(pattern).str.head(_FIELD_CHARACTERS)
        for name, pattern in message.fields.items()
    }
    return (
        rows.with_columns(least=value)
        .select(
            "track",
            "line",
            "time",
            "clock",
            "pid",
            "context",
            "least",
            _host="host",
            _tag="tag",
            text=pl.col("body").str.extract(r"^[^\n]*", 0).str.head(_TEXT_CHARACTERS),
            last_time="time",
            last_line="line",
            count=pl.lit(1, pl.Int64),
            most="least",
            **fields,
        )
        .collect(engine="in-memory")
    )


@cache
def _captured(pattern: str) -> pl.Expr:
    """The first group that took part in the match."""
    names = pl.Series([""]).str.extract_groups(pattern).struct.fields
    if len(names) < 2:
        return pl.col("record").str.extract(pattern, len(names))
    first = pl.coalesce(map(pl.field, names))
    return pl.col("record").str.extract_groups(pattern).struct.with_fields(_=first).struct["_"]
