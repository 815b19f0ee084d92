"""Typed access to the values of an object. A missing value, or one of the wrong type, is None."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any, TypeAlias

Fields: TypeAlias = Mapping[str, Any]

_CURLY_QUOTED = re.compile("^[\\u2018-\\u201e]([^\\u2018-\\u201e]*)[\\u2018-\\u201e]$")
# The fallback YAML loader leaves every scalar as text, and Rancher bundles quote their nulls.
_NULLS = frozenset({"", "null", "~", "<nil>", "<none>", "<unset>"})
_FLAGS = {"true": True, "false": False, "yes": True, "no": False}
_NOTHING: Fields = {}

_DESCRIBED_TIME = re.compile(r"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d [+-]\d{4}")
_AGE = re.compile(r"(?:\d{1,6}[ydhms]){1,3}")
_UNIT_SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_QUANTITY = re.compile(r"(\d{1,20}(?:\.\d{1,20})?(?:[eE]\d{1,2})?)([KMGTPE]i|[numkMGTPE]?)")
_SCALES = {
    **{suffix: 1000.0**power for power, suffix in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{suffix}i": 1024.0**power for power, suffix in enumerate("KMGTPE", 1)},
}


class MapOrList(dict[str, Any]):
    """A field from `describe`, which prints a map and a list of maps in the same way."""

    as_list: list[Fields]


@dataclass(frozen=True)
class Age:
    """An age as kubectl prints it, rounded down."""

    seconds: int
    step: int
    """`7h45m` is anything from 7h45m00s to 7h45m59s."""


def get_map(value: Any, *keys: str) -> Fields:
    """Return the map at `keys` below `value`, or an empty one."""
    for key in keys:
        if not isinstance(value, dict):
            return _NOTHING
        value = value.get(key)
    return value if isinstance(value, dict) else _NOTHING


def get_maps(value: Any) -> list[Fields]:
    """Return the maps in a list."""
    if value is None:
        return []
    if isinstance(value, list):
        return [each for each in value if isinstance(each, dict)]
    return value.as_list if isinstance(value, MapOrList) else []


def text(value: Any) -> str | None:
    """Return a scalar as text. A null is None in any of its spellings."""
    if value is None:
        return None
    if isinstance(value, str):
        if value in _NULLS:
            return None
        if value.isascii():
            return value
        # A mail program curls the quotes of `status: "True"`, and YAML then keeps them.
        unquoted = _CURLY_QUOTED.sub(r"\1", value)
        # JSON can spell half a surrogate pair, which no table can hold.
        return unquoted.encode(errors="replace").decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) and abs(value) < 2**64 else None


def texts(value: Any) -> list[str]:
    """Return the items of a list, a map as `key=value`, or a text split at commas and line ends."""
    if not value:
        return []
    if isinstance(value, dict):
        value = [f"{key}={text(each) or ''}" for key, each in value.items()]
    elif isinstance(value, str):
        value = [each.strip() for each in re.split("[,\n]", value)]
    return list(filter(None, map(text, value))) if isinstance(value, list) else []


def as_map(pairs: Iterable[str] | None) -> dict[str, str]:
    """Return a column of `key=value` items, such as labels or requests, as a dict."""
    return {key: value for key, _, value in (pair.partition("=") for pair in pairs or ())}


def namespaced_name(reference: Any) -> str | None:
    """Return a reference to an object as `namespace/name`."""
    namespace, name = (text(get_map(reference).get(key)) for key in ("namespace", "name"))
    return name and f"{namespace or ''}/{name}"


def integer(value: Any) -> int | None:
    """Return a whole number, also from its digits."""
    if isinstance(value, str) and len(value) < 19 and value.removeprefix("-").isdecimal():
        value = int(value)
    # The bound leaves room to add up a whole column.
    return value if type(value) is int and abs(value) < 2**44 else None


def flag(value: Any) -> bool | None:
    """Return a boolean, also from `true`, `false`, `yes` or `no`."""
    if isinstance(value, str):
        return _FLAGS.get(value.lower())
    return value if isinstance(value, bool) else None


def quantity(value: Any) -> float | None:
    """Return a Kubernetes quantity, such as `250m` or `1Gi`, in cores, bytes or items."""
    return _quantity(text(value) or "")


@lru_cache(maxsize=1024)
def _quantity(written: str) -> float | None:
    found = _QUANTITY.fullmatch(written)
    return round(float(found[1]) * _SCALES[found[2]], 9) if found else None


def parse_time(value: Any) -> datetime | None:
    """Return an RFC 3339 or `describe` time in UTC. Go's and Unix's zero times mean "never"."""
    if isinstance(value, str):
        return _parse_time(value)
    # YAML has a type for a time that is not quoted.
    return _parse_time(value.isoformat()) if isinstance(value, datetime) else None


@lru_cache(maxsize=1024)  # An object and its neighbours repeat their times.
def _parse_time(value: str) -> datetime | None:
    try:
        time = _described_time(value) if value[3:4] == "," else datetime.fromisoformat(value)
    except ValueError:
        return None
    if not 1970 < time.year < 2200:
        return None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _described_time(value: str) -> datetime:
    from email.utils import parsedate_to_datetime  # Slow to import, and seldom needed.

    if not _DESCRIBED_TIME.fullmatch(value):
        raise ValueError("not a whole time")
    return parsedate_to_datetime(value)


@lru_cache(maxsize=1024)
def parse_age(value: str | None) -> Age | None:
    """Return an age as kubectl prints it, such as `7h45m`."""
    if not value or not _AGE.fullmatch(value):
        return None
    parts = [(int(n), _UNIT_SECONDS[unit]) for n, unit in re.findall(r"(\d+)(\D)", value)]
    return Age(sum(number * unit for number, unit in parts), parts[-1][1])
