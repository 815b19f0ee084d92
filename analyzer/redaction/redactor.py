"""Rewrite a result, and the frames shown with it, under one set of aliases."""

from dataclasses import replace

import polars as pl

from analyzer.engine.result import Result, Scope
from analyzer.engine.why import Answer
from analyzer.redaction.aliases import Aliases
from analyzer.redaction.case_names import (
    learn_answer,
    learn_case,
    learn_frame,
    texts_of,
    without_cut_word,
)
from analyzer.redaction.discovery import Discovery
from analyzer.redaction.local_paths import LocalPaths
from analyzer.redaction.walk import rewritten
from analyzer.schema.inputs import FILES
from analyzer.tables import Tables


class Redactor:
    """Learns the names in a case once, and returns redacted copies of what is shown of it."""

    def __init__(self, tables: Tables, result: Result) -> None:
        self._aliases = Aliases()
        self._paths = LocalPaths(result, tables[FILES]["path"].to_list())
        self._discovery = Discovery(self._aliases)
        learn_case(self._discovery, tables, result)
        # Aliases are numbered by first use, so the result goes first whatever is asked for later.
        self.result(result)

    def result(self, result: Result) -> Result:
        # The scope would name every namespace, and its aliases could not be compared.
        redacted: Result = rewritten(replace(result, scope=Scope()), self._text)
        return replace(redacted, redacted=True)

    def answer(self, answer: Answer) -> Answer:
        """Redact the answer of `why`, which may name hosts that no finding does."""
        learn_answer(self._discovery, answer)
        redacted: Answer = rewritten(answer, self._text)
        return redacted

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Redact every column of text, or of lists of text."""
        learn_frame(self._discovery, frame)
        texts = texts_of(frame)
        # There are far fewer distinct words than distinct lines, and few names hold a space.
        spaced = [name for name in (*self._aliases.names(), *self._paths.names()) if " " in name]
        is_whole = texts.str.contains_any(spaced or ["\0"], ascii_case_insensitive=True)
        lines = self._changes(texts.filter(is_whole))
        words = self._changes(texts.filter(~is_whole).str.split(" ").explode())

        def redacted(text: pl.Expr) -> pl.Expr:
            by_word = text.str.split(" ").list.eval(pl.element().replace(words)).list.join(" ")
            return text.replace_strict(lines, default=by_word, return_dtype=pl.String)

        lists = pl.selectors.by_dtype(pl.List(pl.String)).as_expr()
        return frame.with_columns(
            redacted(pl.selectors.string().as_expr()), lists.list.eval(redacted(pl.element()))
        )

    def _changes(self, texts: pl.Series) -> dict[str, str]:
        """Return the redacted form of each text that has something to hide."""
        distinct = texts.drop_nulls().unique(maintain_order=True)
        pairs = ((x, self._aliases.replace(self._paths.replace(x))) for x in distinct)
        return {old: new for old, new in pairs if old != new}

    def _text(self, text: str, field: str) -> str:
        text = self._paths.replace(without_cut_word(text), is_path=field == "path")
        return self._aliases.replace(text)
