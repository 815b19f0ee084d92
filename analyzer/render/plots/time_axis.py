"""The time axis, in seconds: since 1970 or, where the input has only ages, from the listing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from matplotlib import ticker
from matplotlib.axes import Axes

from analyzer.render.phrases import day
from analyzer.schema.picture import Moment

_DAY = 86400
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, _DAY)
_SHORTEST_SECONDS = 10
_INCHES_PER_TICK = 0.9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FURTHEST_SECONDS = 1000 * 365 * _DAY  # Go's zero time would take the axis out of the calendar.


@dataclass(frozen=True)
class TimeAxis:
    """The positions of the left and right edge, and whether they are dates or ages."""

    left: float
    right: float
    is_dated: bool

    @classmethod
    def around(cls, moments: Iterable[Moment], margin: float = 0.04) -> "TimeAxis":
        """Return an axis that shows these moments, with a share of their length on each side."""
        given = list(moments)
        left, right = min(map(position, given)), max(map(position, given))
        spare = max((right - left) * margin, (_SHORTEST_SECONDS - (right - left)) / 2)
        return cls(left - spare, right + spare, isinstance(given[0], datetime))

    @property
    def seconds(self) -> float:
        return self.right - self.left

    def apply(self, axes: Axes, width: float, *, labelled: bool = True) -> None:
        """Make this the x axis of `axes`, which are `width` inches wide."""
        set_length_ticks(axes, max(3, int(width / _INCHES_PER_TICK)))
        if self.is_dated:
            axes.xaxis.set_major_formatter(_TimesOfDay())
        axes.set_xlim(self.left, self.right)
        axes.grid(axis="x")
        axes.tick_params(axis="x", labelbottom=labelled, bottom=labelled)
        if labelled:
            axes.set_xlabel(self._caption())

    def _caption(self) -> str:
        if not self.is_dated:
            return "time from the listing (the input gives ages, not times)"
        days = (day(_time(edge)) for edge in (self.left, self.right))
        return " to ".join(dict.fromkeys(days)) + ", UTC"


class _RoundTicks(ticker.Locator):
    """Puts ticks at round lengths of time."""

    def __init__(self, most: int) -> None:
        self._most = most

    def __call__(self) -> Sequence[float]:
        assert self.axis
        left, right = self.axis.get_view_interval()
        step = round_step((right - left) / self._most)
        return [step * n for n in range(math.ceil(left / step), math.floor(right / step) + 1)]


class _TimesOfDay(ticker.Formatter):
    """Writes a time as precisely as the ticks need it. Midnight is shown as its date."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{_time(x):%H:%M:%S}"

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        hours = "%H:%M:%S" if any(value % 60 for value in values) else "%H:%M"
        date = "%Y-%m" if values and values[-1] - values[0] > 365 * _DAY else "%m-%d"
        return [_time(value).strftime(hours if value % _DAY else date) for value in values]


def position(moment: Moment) -> float:
    """Return a moment's x on the axis."""
    if not isinstance(moment, datetime):
        return moment
    return min(max((moment - _EPOCH).total_seconds(), -_FURTHEST_SECONDS), _FURTHEST_SECONDS)


def set_length_ticks(axes: Axes, most_ticks: int) -> None:
    """Label the x axis with round lengths of time, such as `5 min`."""
    axes.xaxis.set_major_locator(_RoundTicks(most_ticks))
    axes.xaxis.set_major_formatter(lambda value, _: round_length(value))


def round_step(seconds: float) -> int:
    """Round a length of time up to a usual step."""
    return next((step for step in _STEPS if step >= seconds), math.ceil(seconds / _DAY) * _DAY)


def round_length(seconds: float) -> str:
    """Write a length of time in the largest unit that divides it."""
    for unit, name in ((_DAY, "d"), (3600, "h"), (60, "min"), (1, "s")):
        if round(seconds) and round(seconds) % unit == 0:
            return f"{round(seconds) // unit} {name}".replace("-", "\N{MINUS SIGN}")
    return "0"


def _time(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)
