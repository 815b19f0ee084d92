"""Read prompts and `date` output, which say what a table lists, and where and when."""

import re
from datetime import datetime

from analyzer.parsers.cli_output.listings import end_output
from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.times import parse_date

# A shell's prompt and any command, or our tools after any prompt at all, prose included.
_SHELL = re.compile(
    r"\s*(?:\[[^\]]{0,120}\] ?|[\w.-]{1,40}@\S{1,120}?|\S{0,9}sh-[\d.]+)?[$#] +([a-z./].*)"
)
_TOOL = re.compile(
    r"(?<![\w.-])((?:oc|omc|omg|kubectl|k)(?:\.exe)? (?:\S+ ){0,6}?"
    r"(?:get|describe|delete|events|version)\b.*|ss +-.*)"
)
_DATE_START = re.compile(r"(?<![\w-])(?:\d{4}-\d\d-\d\d[T ]|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )")
_ONLY_A_DATE = re.compile(
    r"[\s#=\[-]*([A-Z][a-z]{2},? [\w :+-]{19,32}|\d{4}-[\w :.+-]{15,35})[\s=\]]*"
)


def is_prompt(line: str) -> bool:
    """Return True if the line shows a command that someone typed."""
    return _command_in(line) is not None


def _command_in(line: str) -> re.Match[str] | None:
    return _SHELL.match(line) or _TOOL.search(line, 0, 400)


class Prompts:
    """Reads prompts and dates. A date applies to the output or the command just after it."""

    def __init__(self) -> None:
        self._dated_at: int | None = None

    def __call__(self, paste: Paste, index: int) -> int | None:
        line = paste.lines[index]
        if prompt := _command_in(line):
            end_output(paste)
            paste.command, paste.command_index = line[prompt.start(1) :], index
            follows_date = self._dated_at is not None and not any(
                paste.lines[self._dated_at + 1 : index]
            )
            own_date = _date_in(line[: prompt.start(1)]) or _trailing_date(line)
            paste.moment = own_date or (paste.moment if follows_date else paste.origin.taken_at)
            self._dated_at = None
        elif (dated := _ONLY_A_DATE.fullmatch(line)) and _DATE_START.match(dated[1]):
            paste.moment, self._dated_at = parse_date(dated[1]) or paste.origin.taken_at, index
        else:
            return None
        return index + 1


def _date_in(text: str) -> datetime | None:
    return parse_date(text[found.start() :]) if (found := _DATE_START.search(text)) else None


def _trailing_date(line: str) -> datetime | None:
    """Return the date in zsh's right-hand prompt, but not one in an option like `--since-time`."""
    return _date_in(line.rpartition("   ")[2]) if "   " in line.strip() else None
