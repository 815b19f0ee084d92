"""Turn the candidates of the log pass into a table of records for each message.

The patterns are applied after the pass, one message at a time. So each is compiled once, and only
one message's records are in memory before they are folded.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from analyzer.parsers.logs.activity import PROCESS
from analyzer.parsers.logs.contexts import PLACE_OF_CONTEXT, Contexts
from analyzer.parsers.logs.folding import within_budget
from analyzer.parsers.logs.spool import Spool, in_parts, split_by
from analyzer.parsers.logs.tracks import attributed
from analyzer.parsers.regex_fields import Patterns
from analyzer.parsers.text_columns import copied
from analyzer.schema.logs import HITS, TEXT_CHARACTERS, Message

# One more than is quoted, so that masking can tell a word that was cut from a whole one.
_TEXT_CHARACTERS = TEXT_CHARACTERS + 1
_FIELD_CHARACTERS = 4000
_KEPT = ("message", *PLACE_OF_CONTEXT, *(name for name in HITS if name not in ("text", "context")))


class Records:
    """The records of all messages. `message` is an index, and fields are `field0`, `field1`, ..."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._candidates = Spool("message")
        self.contexts = Contexts()
        self.untimed: Counter[int] = Counter()
        """For each track, the lines with no time that hold a literal."""

    def add(self, candidates: pl.DataFrame) -> None:
        """Add the candidates of the next batch."""
        self._candidates.add(candidates)
        if candidates["time"].null_count():
            untimed = candidates.filter(pl.col("time").is_null()).unique(["track", "line"])
            self.untimed.update(untimed["track"])

    def parts(self, tracks: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Yield all records in parts, once. Records that share a budget are in one part."""
        groups = (
            rows
            for number, candidates in self._candidates.groups()
            for rows in _within_budgets(candidates, self._messages[number])
        )
        for rows in in_parts(filter(len, groups)):
            yield attributed(rows, tracks)

    def by_message(self, parts: Iterable[pl.DataFrame]) -> dict[Message, pl.DataFrame]:
        """Return what remains of `parts` for each message, in time order and with its context."""
        kept = [rows.select(*_KEPT, copied(pl.col("text", "^field.*$"))) for rows in parts]
        tables: defaultdict[Message, list[pl.DataFrame]] = defaultdict(list)
        for rows in self.contexts.added_to(kept):
            for number, group in split_by(rows, "message").items():
                message = self._messages[number]
                tables[message].append(_own_columns(group, message))
        return {
            message: pl.concat(tables.pop(message)).sort("time", "path", "line", nulls_last=True)
            if message in tables
            else message.table.frame()
            for message in self._messages
        }


def _within_budgets(candidates: Iterable[pl.DataFrame], message: Message) -> Iterator[pl.DataFrame]:
    """Yield the records of one message: a frame for each of its budgets."""
    parts = _matching(candidates, message)
    if not message.budget_per:
        yield within_budget(parts, message.most_rows)
        return
    by_budget = Spool(f"field{[*message.fields].index(message.budget_per)}")
    for rows in parts:
        by_budget.add(rows)
    for _, group in by_budget.groups():
        yield within_budget(group, message.most_rows)


def _matching(parts: Iterable[pl.DataFrame], message: Message) -> Iterator[pl.DataFrame]:
    """Yield a record for each candidate that the message's patterns accept."""
    for candidates in parts:
        patterns = Patterns(candidates["record"])
        if (accepted := patterns.keep(candidates, message)).is_empty():
            continue
        fields = {
            f"field{index}": patterns.captured(pattern).str.head(_FIELD_CHARACTERS)
            for index, pattern in enumerate(message.fields.values())
        }
        rows = accepted.select(
            *("message", *PROCESS, "line", "time", *PLACE_OF_CONTEXT),
            text=copied(pl.coalesce("body", "record").str.head(_TEXT_CHARACTERS)),
            last_time="time",
            last_line="line",
            count=pl.lit(1, pl.Int64),
            least=patterns.value(message),
            simplified=False,
            **fields,
        )
        yield rows.hstack([rows["least"].alias("most")])


def _own_columns(rows: pl.DataFrame, message: Message) -> pl.DataFrame:
    fields = [rows[f"field{index}"].alias(name) for index, name in enumerate(message.fields)]
    return rows[list(HITS)].hstack(fields)
