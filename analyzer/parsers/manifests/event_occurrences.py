"""Tell a copy from a new occurrence, among events with one subject, reason and message."""

from bisect import bisect_left, insort
from collections import Counter
from dataclasses import dataclass
from typing import Literal

# An event's times are whole seconds, and its recorder logs it a moment later.
_LOG_SLACK_SECONDS = 2.0
# A table's moment is that of its folder or prompt, and the command may have run later.
_TABLE_SLACK_SECONDS = 60.0
# A copy is compared with only so many records on either side, which keeps the time linear.
_MAX_NEIGHBOURS = 50


@dataclass(slots=True)
class Record:
    """The columns of an event's row that decide whether it is a copy. Times are in seconds."""

    row: int
    event: int
    form: str
    source: int
    """The file and table that it came from."""
    namespace: str | None
    count: int
    first: float | None
    last: float | None
    step: float
    only: Literal["first", "last"] | None = None
    copies: Counter[int] | None = None
    """How many rows of each table were taken for copies of it."""

    @property
    def start(self) -> float:
        return self.first or 0.0

    def spans(self, time: float | None, slack: float) -> bool:
        """Return True if it may have happened then; an unknown time rules nothing out."""
        if time is None or self.first is None or self.last is None:
            return True
        return self.first - slack - self.step <= time <= self.last + slack + self.step

    def copies_in(self, source: int) -> int:
        """Return how many rows of one table were taken for copies of it."""
        return self.copies[source] if self.copies else 0


class Occurrences:
    """The records kept so far. Offer those with exact times before the rows of tables."""

    def __init__(self) -> None:
        self._objects: list[Record] = []
        self._others: list[Record] = []

    def records(self) -> list[Record]:
        return self._objects + self._others

    def keep(self, record: Record) -> None:
        """Keep a record that is known to be no copy."""
        is_whole_object = record.form == "object" and record.only is None
        insort(self._objects if is_whole_object else self._others, record, key=_start)

    def offer(self, copy: Record) -> None:
        """Keep a record unless it is a copy of one that is kept."""
        if self._is_new_in_table(copy) if copy.form == "table" else self._is_new_by_time(copy):
            self.keep(copy)

    def _is_new_by_time(self, copy: Record) -> bool:
        """Return True for a log line or an older copy, unless a record has the same time."""
        objects = [
            each for each in _near(self._objects, copy) if each.spans(copy.last, _LOG_SLACK_SECONDS)
        ]
        if any(_ends_at(each, copy.last) for each in objects):
            return False
        if any(_is_same_line(each, copy) for each in _near(self._others, copy, 3)):
            return False
        if not objects:
            return copy.form != "object"
        # The event folded this occurrence into its count, and kept only its first and last time.
        folded = objects[-1]
        folded.count = max(folded.count - copy.count, min(folded.count, 2))
        copy.event, copy.only = folded.event, "last" if copy.form == "object" else None
        return True

    def _is_new_in_table(self, copy: Record) -> bool:
        """Return True for a table's row, unless a record still has an occurrence to match it."""
        candidates = [
            each
            for each in _near(self._objects, copy) + _near(self._others, copy)
            if each.source != copy.source and each.copies_in(copy.source) < each.count
        ]
        slack = _TABLE_SLACK_SECONDS + copy.step
        # The first age is the greater and so is rounded more, but never by half of itself.
        early_slack = slack + ((copy.last or 0) - copy.start) / 2
        with_last = [each for each in candidates if each.spans(copy.last, slack)]
        with_first = [each for each in candidates if each.spans(copy.first, early_slack)]
        if not with_last and not with_first:
            return True
        original = min(with_last or with_first, key=lambda each: _distance(each, copy))
        original.copies = original.copies or Counter()
        original.copies[copy.source] += 1
        unknown = copy.count - sum(each.count for each in candidates)
        if with_last and with_first and (unknown <= 0 or (copy.last and original.last)):
            original.count += max(unknown, 0)
            return False
        copy.event, copy.count = original.event, max(unknown, 1)
        if with_first:
            copy.first, copy.only = copy.last, "last"
        else:
            copy.last, copy.only = copy.first, "first"
        return True


def _start(record: Record) -> float:
    return record.start


def _near(records: list[Record], copy: Record, most: int = _MAX_NEIGHBOURS) -> list[Record]:
    """Return the records of the copy's namespace that are nearest to it in time."""
    at = bisect_left(records, copy.last or 0.0, key=_start)
    near = records[max(at - most, 0) : at + most]
    return [
        each for each in near if copy.namespace is None or each.namespace in (None, copy.namespace)
    ]


def _ends_at(record: Record, time: float | None) -> bool:
    """Return True if the record's first or last occurrence may be at this time."""
    if time is None or record.last is None:
        return True
    return min(abs(time - record.start), abs(time - record.last)) <= _LOG_SLACK_SECONDS


def _is_same_line(record: Record, copy: Record) -> bool:
    if record.form == "object":
        return copy.form != "object" and _ends_at(record, copy.last)
    return record.source != copy.source and (record.first, record.last) == (copy.first, copy.last)


def _distance(record: Record, copy: Record) -> tuple[int, float]:
    return record.copies_in(copy.source), abs((record.last or 0) - (copy.last or 0))
