"""Draw lanes of bars and marks, in titled bands. If a band has many lanes, they are thin lines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from analyzer.render.plots import palette
from analyzer.render.plots.canvas import MARGIN
from analyzer.render.plots.clock import Clock, place
from analyzer.render.plots.lettering import SMALL_POINTS, fitted, fitted_names, text_width
from analyzer.render.plots.shapes import MOST_VECTORS, Box, hatch, hatched, paint
from analyzer.schema.picture import Span, Tone
from analyzer.wording import span as length_in_words

_LANE, _LABEL, _TITLE, _CAPTION = 0.27, 0.17, 0.27, 0.2
_LONGEST_LABEL = 2.5
_THINNEST_BAR = 0.025
_SHORTEST_WORDED_SECONDS = 0.1
_MOST_LEGENDS = 10
_FEW_SPANS = 12  # A lane with more has no room for text, or to move marks apart.


@dataclass(frozen=True)
class Band:
    spans: Sequence[Span]
    title: str | None = None
    tallest: float = 5.0
    gaps: Mapping[str, Sequence[tuple[float, float]]] = field(default_factory=dict)
    """By lane, the periods with no data, as places on the axis."""
    captions: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """By lane, a word to show instead of its name, and a sentence to write above it."""


@dataclass(frozen=True)
class Lane:
    name: str
    middle: float
    height: float
    is_named: bool
    spans: Sequence[Span]
    gaps: Sequence[tuple[float, float]]

    @property
    def is_roomy(self) -> bool:
        return self.height >= _LABEL

    def box(self, left: float, right: float, share: float | None = None) -> Box:
        half = self.height * (share or (0.7 if self.is_roomy else 1)) / 2
        return left, right, self.middle - half, self.middle + half

    def spot(self, mark: Span, inch: float) -> tuple[float, float]:
        """Return where a mark goes: off the middle if it would hide one of another kind."""
        at = place(mark.start)
        if len(self.spans) > _FEW_SPANS:
            return at, self.middle
        marks = (each for each in self.spans if Kind.of(each).is_mark)
        near = sorted({each.legend for each in marks if abs(place(each.start) - at) < 0.08 * inch})
        return at, self.middle + self.height * 0.8 * (
            (near.index(mark.legend) + 0.5) / len(near) - 0.5
        )


@dataclass(frozen=True)
class Kind:
    """What spans that look alike have in common."""

    legend: str
    tone: Tone
    is_mark: bool

    @classmethod
    def of(cls, span: Span) -> "Kind":
        return cls(span.legend, span.tone, span.end is None or span.end == span.start)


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
        self.left = MARGIN + 0.15 + max(0.5, *map(text_width, self._labels))
        self._kinds = list(dict.fromkeys(Kind.of(s) for lane in self.lanes for s in lane.spans))

    @property
    def is_crowded(self) -> bool:
        return len(self._named) < len(self.lanes)

    def legend(self) -> list[tuple[Artist, str]]:
        crowd = (lane for lane in self.lanes if not lane.is_roomy)
        lanes = Counter(kind for lane in crowd for kind in set(map(Kind.of, lane.spans)))
        entries = [
            (self._sample(kind), kind.legend + (f" ({lanes[kind]:,})" if lanes[kind] else ""))
            for kind in self._kinds[:_MOST_LEGENDS]
        ]
        if more := self._kinds[_MOST_LEGENDS:]:
            entries.append((Patch(visible=False), f"and {len(more)} more"))
        if any(lane.gaps for lane in self.lanes):
            entries.append((hatched([(0, 1, 0, 1)]), "no data"))
        return entries

    def draw(self, axes: Axes, clock: Clock, width: float) -> None:
        axes.set_ylim(self.height, 0)
        axes.set_yticks([lane.middle for lane in self._named], self._labels)
        axes.tick_params(axis="y", length=2 if self.is_crowded else 0)
        axes.spines["left"].set_visible(False)
        for top, title in self._titles:
            _write_title(axes, top, title, (self.left - MARGIN) / width)
        for top, caption in self._captions:
            text, across = fitted(caption, width), axes.get_yaxis_transform()
            axes.text(0, top + _CAPTION * 0.55, text, transform=across, va="center", zorder=5)
        hatch(axes, [lane.box(*gap, share=1) for lane in self.lanes for gap in lane.gaps])
        inch = clock.seconds / width
        by_kind: defaultdict[Kind, list[tuple[Lane, Span]]] = defaultdict(list)
        for lane in self.lanes:
            for span in lane.spans:
                by_kind[Kind.of(span)].append((lane, span))
        # Faults go on top of whatever else shares their lane.
        for kind in sorted(by_kind, key=lambda kind: kind.tone == "fault"):
            if kind.is_mark:
                self._draw_marks(axes, kind, by_kind[kind], inch)
            else:
                self._draw_bars(axes, kind, by_kind[kind], inch * _THINNEST_BAR)
        for lane in self.lanes:
            if lane.is_roomy and len(lane.spans) <= _FEW_SPANS:
                self._write_on_bars(axes, lane, clock, inch)

    def _add(self, band: Band) -> None:
        by_lane: dict[str, list[Span]] = {}
        for span in band.spans:
            by_lane.setdefault(span.lane, []).append(span)
        names = list(dict.fromkeys([*by_lane, *band.gaps]))
        if not names:
            return
        height = min(_LANE, band.tallest / len(names))
        every = int(-(-_LABEL // height))
        if every > 1:
            names = _by_pattern(by_lane)
        if band.title:
            self._titles.append((self.height, band.title))
            self.height += _TITLE
        for number, name in enumerate(names):
            label, caption = band.captions.get(name, (name, None))
            if caption:
                self._captions.append((self.height, caption))
                self.height += _CAPTION
            middle, is_named = self.height + height / 2, number % every == every // 2
            spans, gaps = by_lane.get(name, []), band.gaps.get(name, ())
            self.lanes.append(Lane(label, middle, height, is_named, spans, gaps))
            self.height += height
        self.height += 0.06 if band.title else 0

    def _rank(self, kind: Kind) -> int:
        """Return a kind's place among the bars, or the marks, of its tone."""
        alike = (each for each in self._kinds if each.tone == kind.tone)
        return [each for each in alike if each.is_mark == kind.is_mark].index(kind)

    def _fill(self, kind: Kind) -> str:
        shades = palette.FILLS[kind.tone]
        return shades[self._rank(kind) % len(shades)]

    def _mark(self, kind: Kind, xs: Sequence[float], ys: Sequence[float], size: float) -> Line2D:
        number = palette.FIRST_MARKER[kind.tone] + self._rank(kind)
        return Line2D(
            xs,
            ys,
            linestyle="none",
            marker=palette.MARKERS[number % len(palette.MARKERS)],
            markersize=size,
            markerfacecolor="white" if kind.tone == "neutral" else self._fill(kind),
            markeredgecolor=palette.INK if kind.tone == "neutral" else palette.EDGES[kind.tone],
            markeredgewidth=size / 8,
            zorder=4,
            rasterized=len(xs) > MOST_VECTORS,
        )

    def _sample(self, kind: Kind) -> Artist:
        if kind.is_mark:
            return self._mark(kind, [], [], 6)
        return Patch(facecolor=self._fill(kind), edgecolor=palette.EDGES[kind.tone], linewidth=0.5)

    def _draw_marks(
        self, axes: Axes, kind: Kind, marks: Sequence[tuple[Lane, Span]], inch: float
    ) -> None:
        for is_roomy, size in ((True, 6.0), (False, 2.6)):
            own = [lane.spot(span, inch) for lane, span in marks if lane.is_roomy == is_roomy]
            if own:
                axes.add_artist(self._mark(kind, [x for x, _ in own], [y for _, y in own], size))

    def _draw_bars(
        self, axes: Axes, kind: Kind, bars: Sequence[tuple[Lane, Span]], thinnest: float
    ) -> None:
        boxes: defaultdict[bool, list[Box]] = defaultdict(list)
        for lane, span in bars:
            left, right = edges(span)
            boxes[lane.is_roomy].append(lane.box(left, max(right, left + thinnest)))
        for is_roomy, own in boxes.items():
            edge = palette.EDGES[kind.tone] if is_roomy else None
            paint(axes, own, self._fill(kind), edge)

    def _write_on_bars(self, axes: Axes, lane: Lane, clock: Clock, inch: float) -> None:
        """Write each bar's length, or its legend if only a shade tells it from other bars."""
        shared = Counter(kind.tone for kind in self._kinds if not kind.is_mark)
        taken = [edges(span) for span in lane.spans]
        for span, (left, right) in zip(lane.spans, taken, strict=True):
            if right - left < _SHORTEST_WORDED_SECONDS:
                continue
            words = length_in_words(right - left)
            if span.tone in ("fine", "neutral"):
                words = fitted(span.legend, 3, SMALL_POINTS) if shared[span.tone] > 1 else ""
            others = [each for each in taken if each != (left, right)]
            room = (text_width(words, SMALL_POINTS) + 0.14) * inch
            shown = max(left, clock.left), min(right, clock.right)
            if words and (spot := _free_place(shown, room, others, clock)):
                is_light = spot[1] and span.tone in palette.DARK_TONES
                colour = "white" if is_light else palette.INK
                style = {"size": SMALL_POINTS, "ha": "center", "va": "center_baseline"}
                axes.text(spot[0], lane.middle, words, style, color=colour, zorder=5, clip_on=True)


def edges(span: Span) -> tuple[float, float]:
    return place(span.start), place(span.start if span.end is None else span.end)


def _by_pattern(by_lane: Mapping[str, Sequence[Span]]) -> list[str]:
    """Sort lanes by kind and time. When most have no label, only their pattern can be read."""
    legends = list(dict.fromkeys(spans[0].legend for spans in by_lane.values()))
    rank = {legend: number for number, legend in enumerate(legends)}
    return sorted(
        by_lane, key=lambda name: (rank[by_lane[name][0].legend], edges(by_lane[name][0]), name)
    )


def _free_place(
    bar: tuple[float, float], room: float, others: Sequence[tuple[float, float]], clock: Clock
) -> tuple[float, bool] | None:
    """Return the middle of a free place for a bar's text, and whether that is inside the bar."""
    left, right = bar
    inside = [(left + right) / 2, left + room / 2] if right - left >= room else []
    for middle in (*inside, right + room / 2, left - room / 2):
        low, high = middle - room / 2, middle + room / 2
        is_free = all(end < low or start > high for start, end in others)
        if is_free and clock.left <= low and high <= clock.right:
            return middle, middle in inside
    return None


def _write_title(axes: Axes, top: float, title: str, overhang: float) -> None:
    """Write a band's title. `overhang` is the width of the lanes' names over that of the axes."""
    across = axes.get_yaxis_transform()
    rule = Line2D([-overhang, 1], [top, top], color=palette.HATCH, linewidth=0.6)
    rule.set(transform=across, clip_on=False)
    axes.add_artist(rule)
    axes.text(-overhang, top + _TITLE / 2, title, transform=across, va="center", weight="bold")
