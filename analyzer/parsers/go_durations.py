"""Go durations, such as `985.26ms` and `1m2.5s`."""

import polars as pl

_UNIT_SECONDS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SPELLINGS = {"us": "(?:us|.s)"}  # The micro sign has two code points, and is often mangled.
_DURATION = "^-?{}$".format(
    "".join(
        rf"(?:(?P<{unit}>[0-9]+(?:\.[0-9]+)?){_SPELLINGS.get(unit, unit)})?"
        for unit in ("h", "m", "s", "ms", "ns", "us")
    )
)


def seconds(text: pl.Expr) -> pl.Expr:
    """Return a duration in seconds, or null if the text is not one."""
    parts = [pl.field(unit).cast(pl.Float64) * length for unit, length in _UNIT_SECONDS.items()]
    total = pl.when(pl.coalesce(parts).is_not_null()).then(pl.sum_horizontal(parts))
    return text.str.extract_groups(_DURATION).struct.with_fields(total=total).struct["total"]
