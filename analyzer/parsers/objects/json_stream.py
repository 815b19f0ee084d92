"""One JSON value, read an item at a time if it is a list, however it is laid out."""

import json
import re
from collections.abc import Iterator
from typing import Any

from analyzer.parsers.objects.cursor import MOST_OBJECT_CHARS, TOO_LARGE, Cursor
from analyzer.parsers.objects.fields import text
from analyzer.parsers.objects.intake import Intake
from analyzer.parsers.objects.yaml_values import RefusedError

# Unlike orjson, this decoder says where a value ends, which is all that streaming needs.
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[ \t\n]*")
_LINE_END = re.compile(r"[ \t,]*\n")
# In indented JSON only the closing bracket is in column 0; other text there comes after a cut.
_DOCUMENT_END = re.compile(r"\n(?:[\]}].*\n|(?=[{\[$#`]|====|[A-Z]+ ))")
_NEXT_LINE = re.compile(r"\n")
_FIRST_KEY = re.compile(r'\{\s*"\w+":')


class _CutOffError(RefusedError):
    pass


def read_json(cursor: Cursor, intake: Intake) -> None:
    """Read the value at the cursor, and stop after it."""
    line = cursor.line
    try:
        if _next_mark(cursor) == "[":
            _read_items(cursor, intake, None)
        else:
            _read_members(cursor, intake)
    except _CutOffError:
        intake.cut_off(line, None)
    except RefusedError as error:
        intake.refuse(line, str(error))
    else:
        cursor.skip(_LINE_END)
        return
    # What is left of a broken document may be a secret, so it is not handed on as text.
    is_one_line = cursor.line == line and not cursor.sees(re.compile(r"\s*\n"))
    for _ in cursor.pieces_through(_NEXT_LINE if is_one_line else _DOCUMENT_END):
        pass


def _read_members(cursor: Cursor, intake: Intake) -> None:
    line, is_list = cursor.line, False
    members: dict[str, Any] = {}
    for _ in _elements(cursor, "}"):
        key = _decode(cursor)
        if not isinstance(key, str) or _next_mark(cursor) != ":":
            raise _broken(cursor)
        cursor.at += 1
        if _next_mark(cursor) == "[" and key in ("items", "Items"):
            is_list = True
            if not _read_items(cursor, intake, text(members.get("kind"))):
                return
        else:
            members[key] = _decode(cursor)
    if not is_list:
        intake.take(line, members)


def _elements(cursor: Cursor, closer: str) -> Iterator[None]:
    """Step into a bracket, stop at each element, and step out."""
    cursor.at += 1
    while (mark := _next_mark(cursor)) != closer:
        if mark == ",":
            cursor.at += 1
        else:
            yield
    cursor.at += 1


def _read_items(cursor: Cursor, intake: Intake, list_kind: str | None) -> bool:
    """Read an array; False if the document ended inside it."""
    count, opening = 0, None
    with intake.list_at(cursor.line, list_kind):
        cursor.at += 1
        while True:
            gap = _skip_space(cursor)
            mark, line = cursor.text[cursor.at : cursor.at + 1], cursor.line
            if mark in (",", "]"):
                cursor.at += 1
                if mark == "]":
                    return True
                continue
            opening = opening or _item_opening(cursor, gap)
            try:
                intake.take(line, _decode(cursor))
                count += 1
            except RefusedError as error:
                resumed = _skip_item(cursor, opening)
                if resumed or not isinstance(error, _CutOffError):
                    intake.refuse(line, str(error))
                else:
                    intake.cut_off(line, count)
                if not resumed:
                    return False


def _item_opening(cursor: Cursor, gap: str) -> re.Pattern[str]:
    """What ends a broken item, judged from the first: `next` if the list goes on after it."""
    if "\n" in gap:
        margin = gap.rpartition("\n")[2]
        closer = rf"[ \t]{{0,{max(len(margin) - 1, 0)}}}\]"
        return re.compile(rf"\n(?P<next>(?={margin}\{{|{closer}))|{_DOCUMENT_END.pattern}")
    first_key = cursor.sees(_FIRST_KEY)
    start = re.escape(first_key[0]) if first_key else r"\{"
    end = _DOCUMENT_END.pattern if "\n" in start else r"\n"
    return re.compile(rf"\}}, ?(?P<next>(?={start}))|{end}")


def _skip_item(cursor: Cursor, opening: re.Pattern[str]) -> bool:
    last = ""
    for _, last in cursor.pieces_through(opening):  # noqa: B007
        pass
    # Look again at the place where the search stopped, to learn which ending it met.
    ending = last[-3:]
    ahead = cursor.text[cursor.at : cursor.at + 256]
    return any(
        found["next"] is not None and found.end() == len(ending)
        for found in opening.finditer(ending + ahead)
    )


def _decode(cursor: Cursor) -> Any:
    while True:
        try:
            value, end = _DECODER.raw_decode(cursor.text, cursor.at)
        except RecursionError:
            raise RefusedError("is nested too deeply") from None
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or _is_last_line(cursor.text, error.pos)
            if not ran_out:
                raise RefusedError("is not valid JSON") from None
            if cursor.pending > MOST_OBJECT_CHARS and error.pos >= len(cursor.text) - 1:
                raise RefusedError(TOO_LARGE) from None
            if not cursor.more():
                raise _CutOffError("is not valid JSON") from None
        except ValueError:
            raise RefusedError("holds a number that is too long") from None
        else:
            cursor.move(end)
            return value


def _is_last_line(buffer: str, position: int) -> bool:
    """Whether only a broken token, such as `tru` or `1.`, is left."""
    return len(buffer) - position < 8


def _skip_space(cursor: Cursor) -> str:
    gap = ""
    while True:
        space = _SPACE.match(cursor.text, cursor.at)
        gap = gap[-256:] + cursor.take(space.end() if space else cursor.at)
        if cursor.pending or not cursor.more():
            return gap


def _next_mark(cursor: Cursor) -> str:
    _skip_space(cursor)
    if not cursor.pending:
        raise _CutOffError
    return cursor.text[cursor.at]


def _broken(cursor: Cursor) -> RefusedError:
    return RefusedError("is not valid JSON")
