"""Apply a message's regular expressions to a column of texts."""

import re
from functools import cache, cached_property

import polars as pl

from analyzer.parsers.go_durations import seconds
from analyzer.schema.logs import Message

_MAYBE_A_GROUP = re.compile(r"\((?!\?[a-zA-Z-]*[:)])")
_ESCAPE = re.compile(r"\\b\{|\\.")
# On ASCII text these match the same, and take about 40% less time than the Unicode classes.
_IN_ASCII = {
    r"\b": r"(?-u:\b)",
    r"\d": "[0-9]",
    r"\s": "[[:space:]]",
    r"\S": "[[:^space:]]",
    r"\w": "[[:word:]]",
    r"\W": "[[:^word:]]",
}
_IS_ASCII = (pl.first().str.len_bytes() == pl.first().str.len_chars()).all()


class Patterns:
    """Builds the expressions for one column, with faster patterns if it is all ASCII."""

    def __init__(self, texts: pl.Series) -> None:
        self._texts = texts
        self._column = texts.name

    def keep(self, rows: pl.DataFrame, message: Message) -> pl.DataFrame:
        """Return the rows that match the message's `where`, and not its `unless`."""
        text = pl.col(self._column).str
        if message.where:
            rows = rows.filter(text.contains(self._spelled(message.where)))
        if message.unless:
            rows = rows.filter(~text.contains(self._spelled(message.unless)))
        return rows

    def captured(self, pattern: str) -> pl.Expr:
        """Return the first group that took part in the match."""
        return _captured(self._column, self._spelled(pattern))

    def value(self, message: Message) -> pl.Expr:
        """Return the number that the message's `value` captures; seconds for a duration."""
        if not message.value:
            return pl.lit(None, pl.Float64)
        text = self.captured(message.value)
        return seconds(text) if message.unit == "duration" else text.cast(pl.Float64, strict=False)

    @cached_property
    def _is_ascii(self) -> bool:
        return bool(self._texts.to_frame().select(_IS_ASCII).item())

    def _spelled(self, pattern: str) -> str:
        if "\\" not in pattern or not self._is_ascii:
            return pattern
        return _ESCAPE.sub(lambda escape: _IN_ASCII.get(escape[0], escape[0]), pattern)


@cache
def _captured(column: str, pattern: str) -> pl.Expr:
    text = pl.col(column).str
    if len(_MAYBE_A_GROUP.findall(pattern.replace(r"\(", ""))) == 1:
        return text.extract(pattern)  # Saves compiling it just to learn its groups.
    groups = text.extract_groups(pattern)
    schema = (
        pl.LazyFrame(schema={column: pl.String}).select(groups.struct.unnest()).collect_schema()
    )
    if not schema:
        return text.extract(pattern, 0)
    return groups.struct.with_fields(_=pl.coalesce(map(pl.field, schema))).struct["_"]
