"""Parse zones and times as people and programs write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from analyzer.errors import UsageError

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
"""In English, whatever the locale."""
MONTH_PATTERN = f"(?:{'|'.join(MONTHS)})"

# Only abbreviations with one meaning: CST, IST and BST each stand for several zones.
_ZONE_HOURS = {
    **dict.fromkeys(("UTC", "GMT", "WET"), 0),
    **dict.fromkeys(("CET", "WEST"), 1),
    **dict.fromkeys(("CEST", "EET", "SAST"), 2),
    **dict.fromkeys(("EEST", "MSK"), 3),
    **dict.fromkeys(("HKT", "SGT", "AWST"), 8),
    **dict.fromkeys(("JST", "KST"), 9),
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}


def offset_seconds(zone: str | None) -> int | None:
    """Return the seconds for an offset such as `+05:30`, or for an unambiguous abbreviation."""
    if match := re.fullmatch(r"([+-])([01]\d):?([0-5]\d)?", zone or ""):
        return int(f"{match[1]}1") * (int(match[2]) * 3600 + int(match[3] or 0) * 60)
    hours = 0 if zone == "Z" else _ZONE_HOURS.get(zone or "")
    return None if hours is None else hours * 3600


def zone_named(name: str) -> tzinfo:
    """Return the zone for a name, an abbreviation or an offset, or raise `UsageError`."""
    if (offset := offset_seconds(name)) is not None:
        return timezone(timedelta(seconds=offset))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        hint = "use a name such as Europe/Prague, or an offset such as +02:00"
        raise UsageError(f"unknown zone {name!r}; {hint}") from error


def parse_user_time(given: str | datetime | None, zone: tzinfo) -> datetime | None:
    """Return a time that the user gave, in UTC. One with no zone of its own is in `zone`."""
    if given is None:
        return None
    try:
        time = given if isinstance(given, datetime) else _parsed(str(given))
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{given!r} is not a time such as 2024-10-24T13:12:00Z") from error


def _parsed(text: str) -> datetime:
    return datetime.fromisoformat(re.sub(" UTC$", "Z", text))
