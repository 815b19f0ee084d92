"""Ages and dates as `oc` and `date` print them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from analyzer.kinds.values import Age
from analyzer.zones import offset_seconds


@dataclass(frozen=True)
class Repeats:
    """An event's age cell: `5m`, or `5m (x3 over 2h)`."""

    last: Age | None
    count: int | None = None
    first: Age | None = None


@lru_cache(maxsize=8192)
def repeats(cell: str | None) -> Repeats:
    from analyzer.parsers.cli_output import grammars

    parsed = grammars.parse(grammars.REPEATS, cell or "", whole=True)
    found = parsed.as_dict() if parsed else {}
    return Repeats(found.get("last"), found.get("count"), found.get("first"))


@lru_cache(maxsize=8192)
def date(cell: str | None) -> datetime | None:
    """Return the date at the start of `cell` in UTC; None unless its zone is certain."""
    from analyzer.parsers.cli_output import grammars

    try:
        found = grammars.parse(grammars.DATE, cell or "")
        if found is None or (offset := offset_seconds(found["zone"])) is None:
            return None
        hour = int(found["hour"])
        if "half" in found:
            hour = hour % 12 + 12 * (found["half"] == "PM")
        clock = (hour, int(found["minute"]), int(found["second"]))
        day = (found["year"], found["month"], found["day"])
        time = datetime(*day, *clock, tzinfo=timezone(timedelta(seconds=offset)))
    except ValueError:
        return None
    return time.astimezone(UTC) if 1970 < time.year < 2200 else None
