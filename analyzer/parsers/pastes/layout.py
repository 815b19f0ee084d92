"""What there is to know about one kind of `oc get` table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from analyzer.parsers.objects.core import Rows
from analyzer.parsers.pastes.columns import Cells, Columns
from analyzer.parsers.pastes.paste import Paste


@dataclass(frozen=True)
class Layout:
    subject: str
    marks: tuple[str, ...]
    """Sets of titles; a header that has all of one set is this table."""
    needed: str
    """The titles whose cells are read."""
    forms: Mapping[str, str]
    """A pattern for the cells under each title; see `Columns`."""
    rows: Callable[[Cells, Paste], Rows]
    fits: Callable[[Cells], bool] = bool
    """A check on the whole row, where the forms let too much through."""
    resource: str = "$^"
    """How a command names it."""
    bare: tuple[tuple[str, Mapping[str, str]], ...] = ()
    """Titles, and stricter forms, by which a row is certain to be this table's with no header."""
    usual: tuple[str, ...] = ()
    """Titles that rows may have without a header when the command says what they are."""
    weak_marks: tuple[str, ...] = ()
    """Like `marks`, but other tables have them too, so that the rows must decide."""

    def columns(
        self, titles: Sequence[str], stricter: Mapping[str, str], offsets: Sequence[int] = ()
    ) -> Columns:
        forms = {**self.forms, **stricter}
        return Columns(titles, forms, frozenset(self.needed.split()), self.fits, offsets)

    def is_distinct(self, titles: list[str]) -> bool:
        return _has_one(titles, self.marks)

    def may_have(self, titles: list[str]) -> bool:
        return _has_one(titles, self.marks + self.weak_marks)


def _has_one(titles: list[str], marks: tuple[str, ...]) -> bool:
    return any(set(each.split()) <= set(titles) for each in marks)
