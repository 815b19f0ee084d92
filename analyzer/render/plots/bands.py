"""Draw lanes of bars and marks, in titled bands. If a band has many lanes, they are thin lines."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from analyzer.render.plots import palette
from analyzer.render.plots.canvas import MARGIN
from analyzer.render.plots.lane import TEXT_HEIGHT, Lane, edges
from analyzer.render.plots.shapes import Box, fill_boxes, hatch, hatched
from analyzer.render.plots.span_styles import MARK_POINTS, SMALL_MARK_POINTS, SpanKind, SpanStyles
from analyzer.render.plots.text_fit import fitted, fitted_names, text_width
from analyzer.render.plots.time_axis import TimeAxis
from analyzer.schema.picture import Span

# In inches.
_LANE_HEIGHT, _TITLE_HEIGHT, _CAPTION_HEIGHT = 0.27, 0.27, 0.2
_SHORTEST_LABEL, _LONGEST_LABEL = 0.5, 2.5
_THINNEST_BAR = 0.025

_MOST_LEGENDS = 10


@dataclass(frozen=True)
class Band:
    """Lanes under one title, which together are at most `tallest` inches high."""

    spans: Sequence[Span]
    title: str | None = None
    tallest: float = 5.0
    gaps: Mapping[str, Sequence[tuple[float, float]]] = field(default_factory=dict)
    """By lane, the periods with no data, as positions on the axis."""
    captions: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """By lane, a word to show instead of its name, and a sentence to write above it."""


class Bands:
    """Lays out and draws bands. The y axis is in inches from the top."""

    def __init__(self, bands: Iterable[Band]) -> None:
        self.lanes: list[Lane] = []
        self._titles: list[tuple[float, str]] = []
        self._captions: list[tuple[float, str]] = []
        self.height = 0.04
        for band in bands:
            self._add(band)
        self.height += 0.04
        self._named = [lane for lane in self.lanes if lane.is_named]
        self._labels = fitted_names([lane.name for lane in self._named], _LONGEST_LABEL)
        self.left = MARGIN + 0.15 + max([_SHORTEST_LABEL, *map(text_width, self._labels)])
        self._styles = SpanStyles(span for lane in self.lanes for span in lane.spans)

    @property
    def is_crowded(self) -> bool:
        return len(self._named) < len(self.lanes)

    def legend(self) -> list[tuple[Artist, str]]:
        """Return each kind of span, with the number of thin lanes that have it."""
        thin = (lane for lane in self.lanes if not lane.is_tall)
        lanes = Counter(kind for lane in thin for kind in set(map(SpanKind.of, lane.spans)))
        entries = [
            (
                self._styles.sample(kind),
                kind.legend + (f" ({lanes[kind]:,})" if lanes[kind] else ""),
            )
            for kind in self._styles.kinds[:_MOST_LEGENDS]
        ]
        if more := self._styles.kinds[_MOST_LEGENDS:]:
            entries.append((Patch(visible=False), f"and {len(more)} more"))
        if any(lane.gaps for lane in self.lanes):
            entries.append((hatched([(0, 1, 0, 1)]), "no data"))
        return entries

    def draw(self, axes: Axes, axis: TimeAxis, width: float) -> None:
        axes.set_ylim(self.height, 0)
        axes.set_yticks([lane.middle for lane in self._named], self._labels)
        axes.tick_params(axis="y", length=2 if self.is_crowded else 0)
        axes.spines["left"].set_visible(False)
        for top, title in self._titles:
            _write_title(axes, top, title, (self.left - MARGIN) / width)
        for top, caption in self._captions:
            text, across = fitted(caption, width), axes.get_yaxis_transform()
            axes.text(
                0, top + _CAPTION_HEIGHT * 0.55, text, transform=across, va="center", zorder=5
            )
        hatch(axes, [lane.box(*gap, share=1) for lane in self.lanes for gap in lane.gaps])
        inch = axis.seconds / width
        by_kind: defaultdict[SpanKind, list[tuple[Lane, Span]]] = defaultdict(list)
        for lane in self.lanes:
            for span in lane.spans:
                by_kind[SpanKind.of(span)].append((lane, span))
        # Faults go on top of whatever else shares their lane.
        for kind in sorted(by_kind, key=lambda kind: kind.tone == "fault"):
            if kind.is_mark:
                self._draw_marks(axes, kind, by_kind[kind], inch)
            else:
                self._draw_bars(axes, kind, by_kind[kind], inch * _THINNEST_BAR)
        for lane in self.lanes:
            lane.label_bars(axes, self._styles, axis, inch)

    def _add(self, band: Band) -> None:
        by_lane: dict[str, list[Span]] = {}
        for span in band.spans:
            by_lane.setdefault(span.lane, []).append(span)
        names = list(dict.fromkeys([*by_lane, *band.gaps]))
        if not names:
            return
        height = min(_LANE_HEIGHT, band.tallest / len(names))
        every = math.ceil(TEXT_HEIGHT / height)  # One lane in so many has room for its name.
        if every > 1:
            names = _by_kind_and_time(by_lane)
        if band.title:
            self._titles.append((self.height, band.title))
            self.height += _TITLE_HEIGHT
        for number, name in enumerate(names):
            label, caption = band.captions.get(name, (name, None))
            if caption:
                self._captions.append((self.height, caption))
                self.height += _CAPTION_HEIGHT
            middle, is_named = self.height + height / 2, number % every == every // 2
            spans, gaps = by_lane.get(name, []), band.gaps.get(name, ())
            self.lanes.append(Lane(label, middle, height, is_named, spans, gaps))
            self.height += height
        self.height += 0.06 if band.title else 0

    def _draw_marks(
        self, axes: Axes, kind: SpanKind, marks: Sequence[tuple[Lane, Span]], inch: float
    ) -> None:
        for is_tall, size in ((True, MARK_POINTS), (False, SMALL_MARK_POINTS)):
            own = [lane.spot(span, inch) for lane, span in marks if lane.is_tall == is_tall]
            if own:
                axes.add_artist(self._styles.marks(kind, own, size))

    def _draw_bars(
        self, axes: Axes, kind: SpanKind, bars: Sequence[tuple[Lane, Span]], thinnest: float
    ) -> None:
        boxes: defaultdict[bool, list[Box]] = defaultdict(list)
        for lane, span in bars:
            left, right = edges(span)
            boxes[lane.is_tall].append(lane.box(left, max(right, left + thinnest)))
        for is_tall, own in boxes.items():
            edge = palette.EDGES[kind.tone] if is_tall else None
            fill_boxes(axes, own, self._styles.fill(kind), edge)


def _by_kind_and_time(by_lane: Mapping[str, Sequence[Span]]) -> list[str]:
    """Sort lanes by kind and time. When most have no label, only their pattern can be read."""
    legends = list(dict.fromkeys(spans[0].legend for spans in by_lane.values()))
    rank = {legend: number for number, legend in enumerate(legends)}
    return sorted(
        by_lane, key=lambda name: (rank[by_lane[name][0].legend], edges(by_lane[name][0]), name)
    )


def _write_title(axes: Axes, top: float, title: str, overhang: float) -> None:
    """Write a band's title. `overhang` is the width of the lanes' names over that of the axes."""
    across = axes.get_yaxis_transform()
    line = Line2D([-overhang, 1], [top, top], color=palette.HATCH, linewidth=0.6)
    line.set(transform=across, clip_on=False)
    axes.add_artist(line)
    axes.text(
        -overhang, top + _TITLE_HEIGHT / 2, title, transform=across, va="center", weight="bold"
    )
