"""Read ages and dates as `kubectl` and `date` print them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from analyzer.kinds.values import Age, integer, parse_age
from analyzer.zones import offset_seconds

_REPEATS = re.compile(r"(\S+)\s*\(x(\d+) over (\S+)\)")


@dataclass(frozen=True)
class Repeats:
    """An event's age cell: `5m`, or `5m (x3 over 2h)`."""

    last: Age | None
    count: int | None = None
    first: Age | None = None


@lru_cache(maxsize=8192)
def parse_repeats(cell: str | None) -> Repeats:
    """Return the parts of an event's age. One that is not an age, such as `<unknown>`, is None."""
    if found := _REPEATS.fullmatch(cell or ""):
        return Repeats(parse_age(found[1]), integer(found[2]), parse_age(found[3]))
    return Repeats(parse_age(cell))


@lru_cache(maxsize=8192)
def parse_date(cell: str | None) -> datetime | None:
    """Return the date at the start of `cell` in UTC; None unless its zone is certain."""
    if not cell or ":" not in cell:
        return None
    from pyparsing import ParseException

    from analyzer.parsers.cli_output.date_grammar import DATE

    try:
        found = DATE.parse_string(cell)
        if (offset := offset_seconds(found["zone"])) is None:
            return None
        hour = int(found["hour"])
        if "half" in found:
            hour = hour % 12 + 12 * (found["half"] == "PM")
        clock = (hour, int(found["minute"]), int(found["second"]))
        day = (found["year"], found["month"], found["day"])
        time = datetime(*day, *clock, tzinfo=timezone(timedelta(seconds=offset)))
    except (ParseException, ValueError):
        return None
    return time.astimezone(UTC) if 1970 < time.year < 2200 else None
