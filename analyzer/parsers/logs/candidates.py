"""Find the lines of a batch that hold a literal of a declared message."""

from collections.abc import Sequence

import polars as pl

from analyzer.parsers.logs.activity import PROCESS
from analyzer.parsers.logs.contexts import PLACE_OF_CONTEXT, Contexts
from analyzer.parsers.logs.klog_json import as_klog_text
from analyzer.parsers.logs.lines import STAMP, parse_lines
from analyzer.parsers.logs.multi_line import with_records
from analyzer.parsers.logs.prose import is_prose
from analyzer.parsers.text_columns import ALL_TEXT_COPIED
from analyzer.schema.logs import Message

_PARTS = (*STAMP, "headed", "body")


class LiteralSearch:
    """Searches for the literals of all messages at once, and parses only the lines that match."""

    def __init__(self, messages: Sequence[Message], contexts: Contexts) -> None:
        self._contexts = contexts
        self._messages_of_literals = pl.DataFrame(
            [(text, index) for index, each in enumerate(messages) for text in each.literals],
            {"literal": pl.String, "message": pl.Int32},
            orient="row",
        )
        self._literals = sorted({text for each in messages for text in each.literals})
        self._any_literal = "|".join(map(pl.escape_regex, self._literals))

    def candidates(self, lines: pl.DataFrame) -> pl.DataFrame | None:
        """Return a row for each record that holds a literal, and each `message` that it may be.

        `body` is the line that matched, or null if that is the whole `record`.
        """
        hits = lines.filter(as_klog_text(lines["raw"]).str.contains(self._any_literal))
        if hits.is_empty():
            return None
        hits = self._without_prose(with_records(parse_lines(hits, _PARTS), lines).filter("owned"))
        searched = pl.lit(as_klog_text(hits["body"]))
        body = pl.when(pl.col("body") != pl.col("record")).then("body")
        return (
            hits.lazy()
            .with_columns(
                record=as_klog_text(hits["record"]),
                literal=searched.str.extract_many(self._literals, overlapping=True),
                **self._contexts.keep(lines, hits["row"]),
            )
            .explode("literal")
            .join(self._messages_of_literals.lazy(), on="literal", maintain_order="left")
            .unique(["message", "track", "record_line"], keep="first", maintain_order=True)
            .select("message", *PROCESS, "line", "time", *PLACE_OF_CONTEXT, "record", body)
            .with_columns(ALL_TEXT_COPIED)
            .collect(engine="in-memory")
        )

    def _without_prose(self, hits: pl.DataFrame) -> pl.DataFrame:
        is_alone = pl.col("record") == pl.col("body")
        doubtful = hits.filter(is_alone, ~pl.any_horizontal("is_log", "wrapped", "headed"))
        if doubtful.is_empty():
            return hits
        prose = doubtful.filter(is_prose(pl.col("body"), self._any_literal))["row"]
        return hits.filter(~pl.col("row").is_in(prose.implode()))
