"""Format numbers and lists as people write them."""

from collections.abc import Sequence


def span(seconds: float) -> str:
    """Format a length of time: `340 ms`, `4.7 s`, `52 s`, `15m02s`, `3h05m` or `2d04h`."""
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    whole = round(seconds)
    if whole < 120:
        return f"{whole} s"
    if whole < 3600:
        return f"{whole // 60}m{whole % 60:02}s"
    if whole < 2 * 86400:
        return f"{whole // 3600}h{whole % 3600 // 60:02}m"
    return f"{whole // 86400}d{whole % 86400 // 3600:02}h"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Format a number with its noun: `1 pod`, `1,200 pods`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 3) -> str:
    """Join names: `a`, `a and b`, or `a, b, c and 4 more`."""
    shown = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def size(byte_count: float) -> str:
    """Format a number of bytes: `512 B`, `28 MB` or `3.0 GB`."""
    for unit in ("B", "kB", "MB"):
        if byte_count < 1000:
            return f"{byte_count:.0f} {unit}"
        byte_count /= 1000
    return f"{byte_count:.1f} GB"
