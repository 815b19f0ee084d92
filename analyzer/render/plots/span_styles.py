"""Choose the colour and the marker of each kind of span."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from analyzer.render.plots import palette
from analyzer.render.plots.shapes import MOST_VECTORS
from analyzer.schema.picture import Span, Tone

MARK_POINTS, SMALL_MARK_POINTS = 6.0, 2.6


@dataclass(frozen=True)
class SpanKind:
    """What the spans of one entry of the legend have in common."""

    legend: str
    tone: Tone
    is_mark: bool

    @classmethod
    def of(cls, span: Span) -> "SpanKind":
        return cls(span.legend, span.tone, span.end is None or span.end == span.start)


class SpanStyles:
    """The kinds of span in one picture. Those of one tone take its shades and markers in turn."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.kinds = list(dict.fromkeys(map(SpanKind.of, spans)))
        self._counts: Counter[tuple[Tone, bool]] = Counter()
        self._turns: dict[SpanKind, int] = {}
        for kind in self.kinds:
            self._turns[kind] = self._counts[kind.tone, kind.is_mark]
            self._counts[kind.tone, kind.is_mark] += 1

    def is_shared(self, tone: Tone) -> bool:
        """Return True if several kinds of bar have this tone."""
        return self._counts[tone, False] > 1

    def fill(self, kind: SpanKind) -> str:
        shades = palette.FILLS[kind.tone]
        return shades[self._turns[kind] % len(shades)]

    def marks(self, kind: SpanKind, spots: Sequence[tuple[float, float]], size: float) -> Line2D:
        number = palette.FIRST_MARKER[kind.tone] + self._turns[kind]
        return Line2D(
            [x for x, _ in spots],
            [y for _, y in spots],
            linestyle="none",
            marker=palette.MARKERS[number % len(palette.MARKERS)],
            markersize=size,
            markerfacecolor="white" if kind.tone == "neutral" else self.fill(kind),
            markeredgecolor=palette.INK if kind.tone == "neutral" else palette.EDGES[kind.tone],
            markeredgewidth=size / 8,
            zorder=4,
            rasterized=len(spots) > MOST_VECTORS,
        )

    def sample(self, kind: SpanKind) -> Artist:
        """Return what stands for a kind in the legend."""
        if kind.is_mark:
            return self.marks(kind, [], MARK_POINTS)
        return Patch(facecolor=self.fill(kind), edgecolor=palette.EDGES[kind.tone], linewidth=0.5)
