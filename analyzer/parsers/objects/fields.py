"""Typed access to decoded YAML and JSON. A missing field, or one of the wrong type, is None."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

Fields: TypeAlias = Mapping[str, Any]

# The careful YAML loader leaves every scalar as text, and Rancher bundles quote their nulls.
_NULLS = frozenset({"", "null", "~", "<nil>", "<none>", "<unset>"})
_FLAGS = {"true": True, "false": False}
_NOTHING: Fields = {}


def part(value: Any, *keys: str) -> Fields:
    """The mapping at `keys` below `value`, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else _NOTHING


def parts(value: Any) -> list[Fields]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    if isinstance(value, str):
        if value in _NULLS:
            return None
        # JSON can spell half a surrogate pair, which no table can hold.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return str(value) if isinstance(value, int) and abs(value) < 2**64 else None


def texts(value: Any) -> list[str]:
    return [each for each in map(text, value) if each] if isinstance(value, list) else []


def integer(value: Any) -> int | None:
    if isinstance(value, str) and len(value) < 19 and value.removeprefix("-").isdecimal():
        value = int(value)
    # The bound leaves room to add up a whole column.
    return value if type(value) is int and abs(value) < 2**44 else None


def flag(value: Any) -> bool | None:
    if isinstance(value, str):
        return _FLAGS.get(value.lower())
    return value if isinstance(value, bool) else None


def moment(value: Any) -> datetime | None:
    """An RFC 3339 time in UTC. Go's and Unix's zero times mean "never"."""
    if not isinstance(value, str):
        return None
    try:
        time = datetime.fromisoformat(value)
    except ValueError:
        return None
    if not 1970 < time.year < 2200:
        return None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
