"""Find the declared messages in a batch of lines."""

from collections.abc import Collection, Sequence

import polars as pl

from analyzer.parsers.go_durations import seconds
from analyzer.parsers.logs.klog_json import as_klog_text
from analyzer.parsers.logs.lines import parse_lines
from analyzer.parsers.logs.prose import is_prose
from analyzer.parsers.logs.records import with_records
from analyzer.parsers.regex_fields import Patterns
from analyzer.schema.logs import CONTEXT_CHARACTERS, TEXT_CHARACTERS, Message

_CONTEXT_LINES = 2
# One more than is quoted, so that masking can tell a word that was cut from a whole one.
_CONTEXT_CHARACTERS, _TEXT_CHARACTERS = CONTEXT_CHARACTERS + 1, TEXT_CHARACTERS + 1
_FIELD_CHARACTERS = 4000
_PLACE = ("track", "line", "time", "clock", "host", "tag", "pid")


class Matcher:
    """Finds lines by the messages' literals first, and applies their patterns only to those."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._owners = pl.DataFrame(
            [(text, index) for index, each in enumerate(messages) for text in each.literals],
            {"literal": pl.String, "message": pl.Int32},
            orient="row",
        )
        self._literals = sorted(set(self._owners["literal"]))
        self._any_literal = "|".join(map(pl.escape_regex, self._literals))

    def candidates(self, lines: pl.DataFrame, sure_logs: Collection[int]) -> pl.DataFrame:
        """Return the lines that hold any literal, parsed, and sharing no memory with the batch.

        `sure_logs` are the tracks that are known to hold nothing but a program's output.
        """
        hits = lines.filter(as_klog_text(lines["raw"]).str.contains(self._any_literal))
        parts = ("time", "clock", "host", "tag", "pid", "body", "wrapped", "headed")
        hits = parse_lines(hits.with_columns(pl.col("raw") + ""), parts)
        hits = with_records(hits, lines).filter("owned")
        hits = self._without_prose(hits, sure_logs)
        return hits.select(
            *_PLACE,
            "body",
            "record_line",
            searched=as_klog_text(hits["body"]),
            record=as_klog_text(hits["record"]),
            context=_context(hits, lines),
        )

    def _without_prose(self, hits: pl.DataFrame, sure_logs: Collection[int]) -> pl.DataFrame:
        is_bare = ~pl.col("headed") & ~pl.col("wrapped") & (pl.col("record") == pl.col("body"))
        doubtful = hits.filter(is_bare, ~pl.col("track").is_in(sure_logs))
        if doubtful.is_empty():
            return hits
        prose = doubtful.filter(is_prose(pl.col("body"), self._any_literal))["row"]
        return hits.filter(~pl.col("row").is_in(prose.implode()))

    def records(self, candidates: pl.DataFrame) -> pl.DataFrame:
        """Return a row for each message that a candidate matches, with its fields."""
        found = pl.col("searched").str.extract_many(self._literals, overlapping=True)
        pairs = (
            candidates.lazy()
            .select(pl.row_index(), "track", "record_line", literal=found)
            .explode("literal")
            .join(self._owners.lazy(), on="literal")
            .group_by("message", "track", "record_line")
            .agg(pl.col("index").min())
            .group_by("message")
            .agg(pl.col("index").sort())
            .collect(engine="in-memory")
        )
        texts = candidates.select("record").with_row_index()
        details = [
            _details(self._messages[number], number, texts[rows])
            for number, rows in zip(pairs["message"], pairs["index"], strict=True)
        ]
        rows = pl.concat(details or [_details(self._messages[0], 0, texts.clear())], how="diagonal")
        return rows.hstack(candidates[rows["index"]]).select(
            *_PLACE,
            "message",
            "class",
            "context",
            pl.selectors.starts_with("field"),
            text=pl.col("body").str.head(_TEXT_CHARACTERS).str.split_exact("\n", 0).struct[0],
            last_time="time",
            last_line="line",
            count=pl.lit(1, pl.Int64),
            least=(value := pl.coalesce("number", seconds(pl.col("duration")))),
            most=value,
        )


def _context(hits: pl.DataFrame, lines: pl.DataFrame) -> pl.Series:
    def neighbour(step: int) -> pl.Expr:
        wanted = pl.lit(hits["row"]).cast(pl.Int64) + step
        rows = wanted.clip(0, len(lines) - 1)
        exists = (rows == wanted) & (pl.col("piece").gather(rows) == hits["piece"])
        return pl.when(exists).then(pl.col("raw").gather(rows)).str.head(_CONTEXT_CHARACTERS)

    neighbours = map(neighbour, range(-_CONTEXT_LINES, _CONTEXT_LINES + 1))
    return lines.select(pl.concat_str(neighbours, separator="\n", ignore_nulls=True)).to_series()


def _details(message: Message, number: int, texts: pl.DataFrame) -> pl.DataFrame:
    patterns, nothing = Patterns(texts["record"]), pl.lit(None, pl.String)
    value = patterns.captured(message.value) if message.value else nothing
    fields = {
        f"field{index}": patterns.captured(pattern).str.head(_FIELD_CHARACTERS)
        for index, pattern in enumerate(message.fields.values())
    }
    rows = patterns.keep(texts, message).select(
        "index",
        message=pl.lit(number, pl.Int32),
        duration=value if message.unit == "duration" else nothing,
        number=(value if message.unit == "number" else nothing).cast(pl.Float64, strict=False),
        **fields,
    )
    by = message.budget_per
    return rows.with_columns(
        (pl.col(f"field{[*message.fields].index(by)}") if by else nothing).alias("class")
    )
