"""One lane of a picture: where its bars and marks go, and the words on its bars."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from analyzer.render.plots import palette
from analyzer.render.plots.shapes import Box
from analyzer.render.plots.span_styles import SpanKind, SpanStyles
from analyzer.render.plots.text_fit import SMALL_POINTS, fitted, text_width
from analyzer.render.plots.time_axis import TimeAxis, position
from analyzer.schema.picture import Span
from analyzer.wording import span as length_in_words

TEXT_HEIGHT = 0.17
"""Inches. A lane that is lower than this is drawn as a thin line."""

_MARK_WIDTH = 0.08  # Inches
_SHORTEST_LABELLED_SECONDS = 0.1
_FEW_SPANS = 12  # A lane with more has no room for text, or to move marks apart.


@dataclass(frozen=True)
class Lane:
    """`middle` and `height` are in inches. The methods' `inch` is the seconds in one inch."""

    name: str
    middle: float
    height: float
    is_named: bool
    spans: Sequence[Span]
    gaps: Sequence[tuple[float, float]]

    @property
    def is_tall(self) -> bool:
        return self.height >= TEXT_HEIGHT

    def box(self, left: float, right: float, share: float | None = None) -> Box:
        """Return a box that fills a share of the lane's height; by default that of a bar."""
        half = self.height * (share or (0.7 if self.is_tall else 1)) / 2
        return left, right, self.middle - half, self.middle + half

    def spot(self, mark: Span, inch: float) -> tuple[float, float]:
        """Return where a mark goes: off the middle if it would hide one of another kind."""
        x = position(mark.start)
        if len(self.spans) > _FEW_SPANS:
            return x, self.middle
        marks = (each for each in self.spans if SpanKind.of(each).is_mark)
        near = sorted({m.legend for m in marks if abs(position(m.start) - x) < _MARK_WIDTH * inch})
        offset = (near.index(mark.legend) + 0.5) / len(near) - 0.5
        return x, self.middle + self.height * 0.8 * offset

    def label_bars(self, axes: Axes, styles: SpanStyles, axis: TimeAxis, inch: float) -> None:
        """Write each bar's length, or its legend if only a shade tells it from other bars."""
        if not self.is_tall or len(self.spans) > _FEW_SPANS:
            return
        taken = [edges(span) for span in self.spans]
        for span, (left, right) in zip(self.spans, taken, strict=True):
            words = length_in_words(right - left)
            if span.tone in ("fine", "neutral"):
                words = fitted(span.legend, 3, SMALL_POINTS) if styles.is_shared(span.tone) else ""
            if not words or right - left < _SHORTEST_LABELLED_SECONDS:
                continue
            others = [each for each in taken if each != (left, right)]
            room = (text_width(words, SMALL_POINTS) + 0.14) * inch
            shown = max(left, axis.left), min(right, axis.right)
            if spot := _free_spot(shown, room, others, axis):
                x, is_inside = spot
                colour = "white" if is_inside and span.tone in palette.DARK_TONES else palette.INK
                style = {"size": SMALL_POINTS, "ha": "center", "va": "center_baseline"}
                axes.text(x, self.middle, words, style, color=colour, zorder=5, clip_on=True)


def edges(span: Span) -> tuple[float, float]:
    return position(span.start), position(span.start if span.end is None else span.end)


def _free_spot(
    bar: tuple[float, float], room: float, others: Sequence[tuple[float, float]], axis: TimeAxis
) -> tuple[float, bool] | None:
    """Return the middle of a free place for a bar's text, and whether that is inside the bar."""
    left, right = bar
    inside = [(left + right) / 2, left + room / 2] if right - left >= room else []
    for middle in (*inside, right + room / 2, left - room / 2):
        low, high = middle - room / 2, middle + room / 2
        is_free = all(end < low or start > high for start, end in others)
        if is_free and axis.left <= low and high <= axis.right:
            return middle, middle in inside
    return None
