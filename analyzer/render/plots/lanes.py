"""Draw lanes on a time axis, beside the lengths of their faults and above a histogram."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from analyzer.render.plots import palette
from analyzer.render.plots.bands import Band, Bands
from analyzer.render.plots.canvas import MARGIN, WIDTH, Canvas
from analyzer.render.plots.lane import edges
from analyzer.render.plots.shapes import fill_boxes, hatch
from analyzer.render.plots.text_fit import SMALL_POINTS, fitted
from analyzer.render.plots.time_axis import (
    TimeAxis,
    position,
    round_length,
    round_step,
    set_length_ticks,
)
from analyzer.schema.picture import Lanes, Point

_LENGTHS_WIDTH, _HISTOGRAM_HEIGHT, _AXIS_HEIGHT = 2.0, 0.95, 0.45
_RIGHT = WIDTH - MARGIN - 0.25  # The last tick's label may stick out.
_MOST_BINS, _FEWEST_BINS = 120, 30
_COUNT_FILLS = (palette.MUTED, palette.FILLS["neutral"][1], *palette.SERIES[1:])


def draw_lanes(canvas: Canvas, picture: Lanes) -> None:
    moments = [each for span in picture.spans for each in (span.start, span.end)]
    moments += [point.at for point in picture.counts]
    axis = TimeAxis.around(each for each in moments if each is not None)
    draw_bands(canvas, Bands([Band(picture.spans)]), axis, picture.counts, ruler=picture.ruler)


def draw_bands(
    canvas: Canvas,
    bands: Bands,
    axis: TimeAxis,
    counts: Sequence[Point],
    *,
    ruler: tuple[float, str] | None = None,
    uncounted: Sequence[tuple[float, float]] = (),
) -> None:
    """Draw bands above a histogram of `counts`. `uncounted` are its periods with no data."""
    series = dict(zip(dict.fromkeys(each.series for each in counts), _COUNT_FILLS, strict=False))
    canvas.legend([*bands.legend(), *((Patch(facecolor=c), name) for name, c in series.items())])
    lengths = _fault_lengths(bands) if ruler else {}
    width = _RIGHT - bands.left - (_LENGTHS_WIDTH + 0.45 if lengths else 0)
    canvas.top += 0.16 if lengths else 0
    axes = canvas.axes(bands.left, width, bands.height)
    axis.apply(axes, width, labelled=not counts)
    bands.draw(axes, axis, width)
    if ruler and lengths:
        beside = canvas.axes(_RIGHT - _LENGTHS_WIDTH, _LENGTHS_WIDTH, bands.height)
        _draw_lengths(beside, bands, lengths, ruler)
    canvas.top += bands.height
    if counts:
        canvas.top += 0.14
        below = canvas.axes(bands.left, width, _HISTOGRAM_HEIGHT, sharex=axes)
        axis.apply(below, width)
        _draw_histogram(below, axis, counts, series)
        hatch(below, [(*gap, *below.get_ylim()) for gap in uncounted])
        canvas.top += _HISTOGRAM_HEIGHT
    canvas.top += _AXIS_HEIGHT
    if bands.is_crowded:
        canvas.note(
            "Every lane is drawn, but there is room to name only some. The legend counts them."
        )


def _fault_lengths(bands: Bands) -> dict[int, float]:
    """Return the seconds of each lane's longest fault, by lane number."""
    longest: defaultdict[int, float] = defaultdict(float)
    for number, lane in enumerate(bands.lanes):
        for left, right in (edges(span) for span in lane.spans if span.tone == "fault"):
            if right > left:
                longest[number] = max(longest[number], right - left)
    return longest


def _draw_lengths(
    axes: Axes, bands: Bands, lengths: dict[int, float], ruler: tuple[float, str]
) -> None:
    """Draw each lane's longest fault from zero, against a line at the ruler's length."""
    seconds, label = ruler
    most = max(seconds, *lengths.values()) * 1.15
    boxes = [bands.lanes[number].box(0, length) for number, length in lengths.items()]
    fill_boxes(axes, boxes, palette.FILLS["fault"][0])
    axes.set(xlim=(0, most), ylim=(bands.height, 0), yticks=[], xlabel="longest in the lane")
    set_length_ticks(axes, 4)
    axes.axvline(seconds, color="white", linewidth=2.6, zorder=4)
    axes.axvline(seconds, color=palette.INK, linewidth=1.2, linestyle=(0, (3, 2)), zorder=5)
    axes.annotate(
        fitted(label, _LENGTHS_WIDTH, SMALL_POINTS),
        (seconds / most, 1),
        (0, 3),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="right" if seconds > most * 0.66 else "center" if seconds > most * 0.33 else "left",
        size=SMALL_POINTS,
    )


def _draw_histogram(
    axes: Axes, axis: TimeAxis, counts: Sequence[Point], fills: dict[str, str]
) -> None:
    # The points may be sums already, and bins narrower than theirs would show false gaps.
    apart = np.diff(np.unique([position(each.at) for each in counts]))
    usual = min(float(np.median(apart)) if len(apart) else 0, axis.seconds / _FEWEST_BINS)
    step = round_step(max(axis.seconds / _MOST_BINS, usual))
    bins = np.arange(axis.left // step, axis.right // step + 2) * step
    floor = np.zeros(len(bins) - 1)
    for name, fill in fills.items():
        own = [each for each in counts if each.series == name]
        sums, _ = np.histogram([position(p.at) for p in own], bins, weights=[p.value for p in own])
        axes.stairs(floor + sums, bins, baseline=floor, fill=True, color=fill, linewidth=0)
        floor = floor + sums
    axes.set(xlim=(axis.left, axis.right), ylim=(0, max(1, floor.max()) * 1.08))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(3, integer=True))
    axes.yaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    axes.set_ylabel(f"per {round_length(step)}")
