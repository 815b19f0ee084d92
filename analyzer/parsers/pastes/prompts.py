"""Prompts and `date` output: they say what a table lists, in which namespace, and when."""

import re
from datetime import datetime

from analyzer.parsers.pastes import ages
from analyzer.parsers.pastes.paste import Paste

_PROGRAM = r"(?:oc|omc|omg|kubectl|k|etcdctl|ss|netstat|date|watch)"
_PROMPT = re.compile(
    rf"""\s*(?:(?:\[[^\]]{{0,120}}\][ ]?|\S{{1,120}}[ ]){{0,3}}?\S{{0,120}}?[$\#%>❯➜][ ]+
                (?P<typed>(?:sudo[ ]|\S+=\S+[ ])*(?:\S*/)?{_PROGRAM}\b.*)
           |(?:\[[^\]]{{0,120}}\]|[\w.-]+@\S+?|\S*sh-[\d.]+)?[$\#][ ]+(?P<other>[a-z./].*)
           |(?:Every[ ][\d.]+s:[ ]|\+[ ])?(?P<bare>(?:oc|kubectl)[ ].*))""",  # noqa: RUF001
    re.VERBOSE,
)
_DATE_START = re.compile(r"(?<![\w-])(?:\d{4}-\d\d-\d\d[T ]|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )")
_ONLY_A_DATE = re.compile(
    r"[\s#=\[-]*([A-Z][a-z]{2},? [\w :+-]{19,32}|\d{4}-[\w :.+-]{15,35})[\s=\]]*"
)


def is_prompt(line: str) -> bool:
    return bool(_PROMPT.fullmatch(line))


class Prompts:
    """A date tells the time of the output that follows it, up to the second prompt after it."""

    def __init__(self) -> None:
        self._dated_at: int | None = None

    def __call__(self, paste: Paste, index: int) -> int | None:
        line = paste.lines[index]
        if prompt := _PROMPT.fullmatch(line):
            paste.command = prompt["typed"] or prompt["other"] or prompt["bare"]
            follows_date = self._dated_at is not None and not any(
                paste.lines[self._dated_at + 1 : index]
            )
            own_date = _date_in(line[: prompt.start(prompt.lastgroup or 0)]) or _trailing_date(line)
            paste.moment = own_date or (paste.moment if follows_date else paste.origin.taken_at)
            self._dated_at = None
        elif (dated := _ONLY_A_DATE.fullmatch(line)) and _DATE_START.match(dated[1]):
            paste.moment, self._dated_at = ages.date(dated[1]) or paste.origin.taken_at, index
        else:
            return None
        return index + 1


def _date_in(text: str) -> datetime | None:
    return ages.date(text[found.start() :]) if (found := _DATE_START.search(text)) else None


def _trailing_date(line: str) -> datetime | None:
    """zsh's right-hand prompt. A date among the arguments, as in `--since-time`, is not now."""
    return _date_in(line.rpartition("   ")[2]) if "   " in line.strip() else None
