"""Draw boxes joined by arrows. They run from the top down, so that long names have room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from analyzer.render.plots import palette
from analyzer.render.plots.canvas import LINE, MARGIN, WIDTH, Canvas
from analyzer.render.plots.text_fit import (
    BOLD_WIDENING,
    FONT_POINTS,
    fitted,
    text_width,
    wrapped,
)
from analyzer.schema.picture import Chain, Link

_ARROW, _PADDING, _LOOP = 0.4, 0.11, 0.45
_LONGEST_LABEL = 2.8
_BOLD_POINTS = FONT_POINTS * BOLD_WIDENING
_MOST_LINKS = 12
_DASHED = (0, (4, 2))


@dataclass(frozen=True)
class _Box:
    link: Link
    label: Sequence[str]
    detail: Sequence[str]
    top: float

    @property
    def bottom(self) -> float:
        return self.top + LINE * max(1, len(self.label), len(self.detail)) + 2 * _PADDING

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def draw_chain(canvas: Canvas, chain: Chain) -> None:
    """Draw a box for each link, and highlight the last unless the chain is a cycle."""
    chain = _shortened(chain)
    if any(link.inferred for link in chain.links):
        solid = Line2D([], [], color=palette.INK, linewidth=1.1)
        dashed = Line2D([], [], color=palette.INK, linewidth=1.1, linestyle=_DASHED)
        canvas.legend([(solid, "observed"), (dashed, "inferred")])
    labels = [wrapped(link.label, _LONGEST_LABEL, _BOLD_POINTS) for link in chain.links]
    column = 0.45 + max(text_width(line, _BOLD_POINTS) for lines in labels for line in [*lines, ""])
    room = WIDTH - 2 * MARGIN - _LOOP
    boxes: list[_Box] = []
    for link, label in zip(chain.links, labels, strict=True):
        top = boxes[-1].bottom + _ARROW if boxes else 0.03
        boxes.append(_Box(link, label, wrapped(link.detail, room - column - 0.2, most=6), top))
    longest = max(text_width(line) for box in boxes for line in [*box.detail, ""])
    width = min(room, max(6.0, column + longest + 0.25))
    height = boxes[-1].bottom + 0.03
    axes = canvas.axes(MARGIN, room + _LOOP, height)
    axes.set(xlim=(-0.02, room + _LOOP - 0.02), ylim=(height, 0))
    axes.set_axis_off()
    for box in boxes:
        _draw_box(axes, box, column, width, is_end=box is boxes[-1] and chain.loops_to is None)
    for box in boxes[1:]:
        _draw_arrow(axes, [(0.45, box.top - _ARROW), (0.45, box.top)], box.link.inferred)
        words = fitted(box.link.arrow, room - 1)
        axes.text(0.6, box.top - _ARROW / 2, words, va="center", color=palette.MUTED)
    if chain.loops_to is not None:
        start, end, side = boxes[-1].middle + 0.08, boxes[chain.loops_to].middle - 0.08, width + 0.3
        corners = [(width, start), (side, start), (side, end), (width, end)]
        _draw_arrow(axes, corners, inferred=False, colour=palette.FILLS["fault"][0])
    canvas.top += height


def _shortened(chain: Chain) -> Chain:
    """Return a long chain without its middle."""
    half, hidden = _MOST_LINKS // 2, len(chain.links) - _MOST_LINKS
    if hidden < 2:
        return chain
    gap = replace(chain.links[half], label="…", detail=f"{hidden:,} more steps")
    loops_to = chain.loops_to
    if loops_to is not None and loops_to > half:
        loops_to = max(half, loops_to - hidden + 1)
    return Chain((*chain.links[:half], gap, *chain.links[-half:]), loops_to)


def _draw_box(axes: Axes, box: _Box, column: float, width: float, *, is_end: bool) -> None:
    outline = FancyBboxPatch(
        (0, box.top),
        width,
        box.bottom - box.top,
        "round,pad=0,rounding_size=0.06",
        facecolor="#fdeee6" if is_end else palette.PANEL,
        edgecolor=palette.FILLS["fault"][0] if is_end else palette.MUTED,
        linewidth=1.6 if is_end else 0.8,
        linestyle=_DASHED if box.link.inferred else "solid",
    )
    axes.add_artist(outline)
    for left, lines, weight in ((0.16, box.label, "bold"), (column, box.detail, "normal")):
        for number, line in enumerate(lines):
            middle = box.top + _PADDING + (number + 0.5) * LINE
            axes.text(left, middle, line, va="center_baseline", weight=weight)


def _draw_arrow(
    axes: Axes, corners: Sequence[tuple[float, float]], inferred: bool, colour: str = palette.INK
) -> None:
    (x0, y0), (x1, y1) = corners[-2:]
    neck = (x1 + (x0 - x1) * 0.25, y1 + (y0 - y1) * 0.25)
    xs, ys = zip(*corners[:-1], neck, strict=True)
    shaft = Line2D(xs, ys, color=colour, linewidth=1.1, linestyle=_DASHED if inferred else "solid")
    axes.add_artist(shaft)
    # The head is drawn apart, since a dashed outline would blur it.
    head = FancyArrowPatch(path=Path([neck, (x1, y1)]), arrowstyle="-|>", mutation_scale=12)
    head.set(color=colour, linewidth=1.1)
    axes.add_artist(head)
