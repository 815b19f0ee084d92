"""Read `systemctl status` and `systemctl list-units`. The log pass reads their journal lines."""

import re

from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.patterns import UNIT_LOAD, UNIT_NAME
from analyzer.parsers.cli_output.times import parse_date
from analyzer.schema.hosts import UNITS

_TITLE = re.compile(rf"\s*(?:\S{{1,3}} )?({UNIT_NAME})(?: - |$)")
_LOADED = re.compile(rf"\s*Loaded: ({UNIT_LOAD})(?: \(\S*/({UNIT_NAME}); (\w+))?")
_FIELD = re.compile(
    r"\s*(?:Drop-In|Active|Duration|Invocation|TriggeredBy|Triggers?|Condition|Docs|Process"
    r"|Main PID|Status|Where|What|Listen|Transient): |\s*[└├|`]|.*\.conf$|$"
    r"|\s+(?:man:|https?://|/)|\s+\S+=\S+ was not met"
)
_ACTIVE = re.compile(r"\s*Active: (\w+)(?: \(([a-z-]+)\))?")
_SINCE = re.compile(r" since \S+ (\d{4}-[^;]+); (.*) ago")
_UNMET = re.compile(r"Condition: start condition (?:failed|unmet)")
_FAILED_PROCESS = re.compile(r"\(code=\w+, (status=[1-9][^)]*|signal=(?!TERM)\w+)\)")
_AGE_PART = re.compile(r"(\d{1,6}) ?(year|month|week|day|h|min|s)")
_SECONDS = {
    **{"year": 31_557_600, "month": 2_629_800, "week": 604_800, "day": 86_400},
    **{"h": 3600, "min": 60, "s": 1},
}
_ROW = re.compile(rf"\s*(?:\S )?({UNIT_NAME}) +({UNIT_LOAD}) +([a-z]+) +([a-z-]+)(?: |$)")
_FOOTER = re.compile(r"\s*\d+ loaded units listed")


def read_status(paste: Paste, index: int) -> int | None:
    """Read one unit's status, from its `Loaded:` line on."""
    if not (loaded := _LOADED.match(paste.lines[index])):
        return None
    # Mail and ticket systems can put a blank line after each line.
    title = _TITLE.match(next(filter(None, reversed(paste.lines[max(index - 2, 0) : index])), ""))
    end = index + 1
    while end < len(paste.lines) and _FIELD.match(paste.lines[end]):
        end += 1
    states = ((at, _ACTIVE.match(paste.lines[at])) for at in range(index, end))
    at, active = next(((at, found) for at, found in states if found), (index, None))
    name = title[1] if title else loaded[2]
    if not active or not name:
        paste.problem(index, "a unit's status lacks its name or its `Active:` line")
        return end
    fields = "\n".join(paste.lines[index:end])
    since, failure = _SINCE.search(paste.lines[at]), _FAILED_PROCESS.search(fields)
    row = {
        "node": paste.host,
        "unit": name.removesuffix(".service"),
        "form": "status",
        "load": loaded[1],
        "enabled": loaded[3] == "enabled" and not _UNMET.search(fields),
        "active": active[1],
        "detail": active[2],
        "since": since and parse_date(since[1]),
        "age_seconds": since and _seconds(since[2]),
        "exit": failure and failure[1],
    }
    paste.add(UNITS, at, row)
    return end


def read_unit_row(paste: Paste, index: int) -> int | None:
    """Read a row of `systemctl list-units`."""
    line = paste.lines[index]
    if _FOOTER.match(line):
        paste.recognise()
    elif found := _ROW.match(line):
        unit = {"node": paste.host, "unit": found[1].removesuffix(".service"), "form": "list"}
        paste.add(UNITS, index, {**unit, "load": found[2], "active": found[3], "detail": found[4]})
    else:
        return None
    return index + 1


def _seconds(age: str) -> int:
    """Return the seconds in an age as systemd prints it, such as `2 days 3h`."""
    return sum(int(number) * _SECONDS[unit] for number, unit in _AGE_PART.findall(age))
