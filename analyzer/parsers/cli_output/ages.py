"""Ages and dates as `oc` and `date` print them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

import pyparsing as pp

from analyzer.kinds.values import Age, parse_age
from analyzer.zones import MONTHS, offset_seconds


@dataclass(frozen=True)
class Repeats:
    """An event's age cell: `5m`, or `5m (x3 over 2h)`."""

    last: Age | None
    count: int | None = None
    first: Age | None = None


_NUMBER = pp.Word(pp.nums, max=9).set_parse_action(lambda tokens: int(tokens[0]))
_AGE = pp.Regex(r"(?:\d{1,6}[ydhms]){1,3}").set_parse_action(lambda tokens: parse_age(tokens[0]))
_NO_AGE = pp.Suppress(pp.one_of("<unknown> <invalid>"))
_REPEATS = (_AGE("last") | _NO_AGE) + pp.Opt(
    "(x" + _NUMBER("count") + "over" + (_AGE("first") | _NO_AGE) + ")"
)

_WEEKDAY = pp.Suppress(pp.Regex(r"[A-Z][a-z]{2},?"))
_MONTH = pp.one_of(MONTHS).set_parse_action(lambda tokens: MONTHS.index(tokens[0]) + 1)("month")
_DAY, _YEAR = _NUMBER("day"), _NUMBER("year")
_CLOCK = pp.Regex(r"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,]\d+)?") + pp.Opt(
    pp.one_of("AM PM")("half")
)
_ZONE = pp.Regex(r"[+-]\d\d(?::?\d\d)?|[A-Z]{1,5}")("zone")
_DATE = (
    _WEEKDAY + _DAY + _MONTH + _YEAR + _CLOCK + _ZONE  # describe, `date -R`, en_US `date`
    | _WEEKDAY + _MONTH + _DAY + _CLOCK + _ZONE + _YEAR  # `date`
    | _WEEKDAY + _DAY + _MONTH + _CLOCK + _ZONE + _YEAR  # en_GB `date`
    | _YEAR + "-" + _NUMBER("month") + "-" + _DAY + pp.Opt("T") + _CLOCK + _ZONE  # ISO and Go
)


@lru_cache(maxsize=8192)
def repeats(cell: str | None) -> Repeats:
    try:
        found = _REPEATS.parse_string(cell or "", parse_all=True).as_dict()
    except pp.ParseException:
        return Repeats(None)
    return Repeats(found.get("last"), found.get("count"), found.get("first"))


@lru_cache(maxsize=8192)
def date(cell: str | None) -> datetime | None:
    """Return the date at the start of `cell` in UTC; None unless its zone is certain."""
    try:
        found = _DATE.parse_string(cell or "")
        if (offset := offset_seconds(found["zone"])) is None:
            return None
        hour = int(found["hour"])
        if "half" in found:
            hour = hour % 12 + 12 * (found["half"] == "PM")
        clock = (hour, int(found["minute"]), int(found["second"]))
        day = (found["year"], found["month"], found["day"])
        time = datetime(*day, *clock, tzinfo=timezone(timedelta(seconds=offset)))
    except (pp.ParseException, ValueError):
        return None
    return time.astimezone(UTC) if 1970 < time.year < 2200 else None
