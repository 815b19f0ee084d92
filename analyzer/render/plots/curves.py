"""Draw a value against time. A highlight that is too short to see is enlarged beside it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from analyzer.render.plots import palette
from analyzer.render.plots.canvas import MARGIN, WIDTH, Canvas
from analyzer.render.plots.shapes import MOST_VECTORS
from analyzer.render.plots.text_fit import SMALL_POINTS, fitted
from analyzer.render.plots.time_axis import TimeAxis, position
from analyzer.schema.picture import Curves
from analyzer.wording import span

_Curve: TypeAlias = Sequence[tuple[float, float]]

_HEIGHT, _LEFT, _ENLARGEMENT_WIDTH = 2.6, MARGIN + 0.6, 3.2
_BRIEF_SHARE = 0.12
_WIDE_RANGE = 100  # Values that differ by this factor need a logarithmic scale.


def draw_curves(canvas: Canvas, picture: Curves) -> None:
    named, others = _split(picture)
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], **_style(number)), name) for number, name in enumerate(named)
    ]
    if others:
        entries.append((Line2D([], [], color=palette.HATCH), f"{len(others):,} others"))
    canvas.legend(entries)
    canvas.top += 0.16
    whole = TimeAxis.around([*(each.at for each in picture.points), *(picture.highlight or ())])
    near = TimeAxis.around(picture.highlight, margin=0.25) if picture.highlight else whole
    is_brief = near.seconds < whole.seconds * _BRIEF_SHARE
    room = WIDTH - MARGIN - 0.25 - _LEFT
    width = room - (_ENLARGEMENT_WIDTH + 0.6 if is_brief else 0)
    axes = canvas.axes(_LEFT, width, _HEIGHT)
    axes.set_ylabel(fitted(picture.quantity, _HEIGHT))
    _draw_panel(axes, picture, named, others, whole)
    whole.apply(axes, width)
    if is_brief:
        enlarged = canvas.axes(_LEFT + room - _ENLARGEMENT_WIDTH, _ENLARGEMENT_WIDTH, _HEIGHT)
        _draw_panel(enlarged, picture, named, others, near)
        near.apply(enlarged, _ENLARGEMENT_WIDTH)
        enlarged.set_xlabel("the shaded period, enlarged")
    canvas.top += _HEIGHT + 0.45


def _split(picture: Curves) -> tuple[dict[str, _Curve], list[_Curve]]:
    """Return the series that get a name and a colour, and the rest."""
    curves: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for point in picture.points:
        curves[point.series].append((position(point.at), point.value))
    left, right = map(position, picture.highlight or (0, 0))

    def interest(name: str) -> tuple[float, float, str]:
        highlighted = sum(left <= at <= right for at, _ in curves[name])
        return -highlighted, -max(value for _, value in curves[name]), name

    names = sorted(curves, key=interest)
    most = len(palette.SERIES) if len(names) <= len(palette.SERIES) else 3
    return {n: sorted(curves[n]) for n in names[:most]}, [sorted(curves[n]) for n in names[most:]]


def _style(number: int) -> dict[str, Any]:
    return {
        "color": palette.SERIES[number],
        "marker": palette.MARKERS[number],
        "markersize": 5.5,
        "markeredgecolor": "white",
        "markeredgewidth": 0.5,
        "linewidth": 1.2,
        "zorder": 3 + 1 / (number + 1),
    }


def _draw_panel(
    axes: Axes, picture: Curves, named: Mapping[str, _Curve], others: list[_Curve], axis: TimeAxis
) -> None:
    # A count such as a revision holds until it changes; a measurement says nothing in between.
    is_count = all(isinstance(each.value, int) for each in picture.points)
    for number, curve in enumerate(named.values()):
        style = _style(number) | ({"drawstyle": "steps-post"} if is_count else {"linewidth": 0.4})
        axes.plot(*zip(*curve, strict=True), rasterized=len(curve) > MOST_VECTORS, **style)
    if others:
        dots = [point for curve in others for point in curve]
        faint: dict[str, Any] = {"color": palette.HATCH, "rasterized": len(dots) > MOST_VECTORS}
        axes.add_collection(LineCollection(others, linewidth=0.4, **faint))
        axes.plot(*zip(*dots, strict=True), ".", markersize=2.5, **faint)
    shown = [each.value for each in picture.points if axis.left <= position(each.at) <= axis.right]
    _scale(axes, [*shown, *(picture.limit or ())[:1]] or [0], is_count)
    axes.grid(axis="y")
    if picture.limit:
        value, label = picture.limit
        axes.axhline(value, color=palette.INK, linewidth=1, linestyle=(0, (4, 2)))
        words = fitted(label, 3, SMALL_POINTS)
        _annotate(axes, words, (1, value), ("axes fraction", "data"), ha="right", rise=-11)
    if picture.highlight:
        left, right = map(position, picture.highlight)
        axes.axvspan(left, right, color=palette.FILLS["waiting"][1], zorder=0)
        words = span(right - left)
        _annotate(axes, words, ((left + right) / 2, 1), ("data", "axes fraction"), "center", 3)


def _scale(axes: Axes, values: Sequence[float], is_count: bool) -> None:
    least, most = min(values), max(values)
    if is_count:
        spare = max(0.6, (most - least) * 0.05)
        axes.set_ylim(least - spare, most + spare)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(8, integer=True, min_n_ticks=1))
    elif least > 0 and most / least > _WIDE_RANGE:
        axes.set(yscale="log", ylim=(least / 2, most * 2))
        axes.yaxis.set_minor_locator(ticker.NullLocator())
    else:
        axes.set_ylim(min(0, least * 1.1), max(0, most * 1.1) or 1)
    axes.yaxis.set_major_formatter("{x:g}")


def _annotate(
    axes: Axes, words: str, at: tuple[float, float], units: tuple[str, str], ha: str, rise: float
) -> None:
    axes.annotate(
        words, at, (0, rise), xycoords=units, textcoords="offset points", ha=ha, size=SMALL_POINTS
    )
