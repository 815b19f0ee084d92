"""The canvas that every picture is drawn on. Lengths are in inches, measured from the top left."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from analyzer.render.plots.palette import GRID, INK, MUTED
from analyzer.render.plots.text_fit import (
    BOLD_WIDENING,
    FONT_POINTS,
    SMALL_POINTS,
    TITLE_POINTS,
    fitted,
    text_width,
    wrapped,
)
from analyzer.render.quoting import safe

WIDTH, MARGIN = 9.6, 0.15
LINE = 0.2

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": FONT_POINTS,
    "text.parse_math": False,  # Names come from the input, and `$` is common in them.
    "text.hinting": "no_hinting",  # So that text is as wide as it was measured.
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "hatch.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
    "svg.fonttype": "none",  # Text stays text: small, searchable and sharp.
    "svg.hashsalt": "whystuck",  # Otherwise ids are random.
}
_LEGEND_HANDLE = 0.55


@contextmanager
def plot_style() -> Iterator[None]:
    """Use our matplotlib settings, and restore the user's afterwards."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


class Plot(Figure):
    """A figure that keeps its style wherever it is drawn, and that Jupyter shows without pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        # Ticks are made as late as this, and take their style from the settings of the moment.
        with plot_style():
            super().draw(renderer)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = io.BytesIO()
        with plot_style():
            self.savefig(png, format="png", dpi=200, metadata={"Software": None})
        return png.getvalue(), {"width": round(self.get_figwidth() * 100)}


class Canvas:
    """Lays a picture out from the top down, so that its height follows from its content."""

    def __init__(self, title: str | None) -> None:
        self._figure = Plot(figsize=(WIDTH, 1))
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self.top = MARGIN
        if title:
            for line in wrapped(title, WIDTH - 2 * MARGIN, TITLE_POINTS * BOLD_WIDENING, most=2):
                self.line(line, size=TITLE_POINTS, weight="bold")
            self.top += 0.08

    def line(self, text: str, *, size: float = FONT_POINTS, **style: Any) -> None:
        self._strip(LINE).text(0, 0.5, safe(text), va="center", size=size, **style)
        self.top += LINE * size / FONT_POINTS

    def note(self, text: str) -> None:
        for line in wrapped(text, WIDTH - 2 * MARGIN, SMALL_POINTS):
            self.line(line, size=SMALL_POINTS, color=MUTED)

    def legend(self, entries: Sequence[tuple[Artist, str]]) -> None:
        if not entries:
            return
        labels = [fitted(label.lstrip("_"), 3.6) for _, label in entries]
        widths = [text_width(label) + _LEGEND_HANDLE for label in labels]
        room = WIDTH - 2 * MARGIN
        columns = len(entries) if sum(widths) <= room else int(room // max(widths))
        height = LINE * math.ceil(len(entries) / columns)
        self._strip(height).legend(
            [handle for handle, _ in entries],
            labels,
            loc="upper left",
            ncols=columns,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=1.6,
            handletextpad=0.5,
            columnspacing=1.6,
        )
        self.top += height + 0.06

    def axes(self, left: float, width: float, height: float, **options: Any) -> Axes:
        """Add axes whose top edge is at `self.top`, which the caller moves on."""
        axes = self._figure.add_axes((0, 0, 1, 1), **options)
        self._boxes[axes] = (left, self.top, width, height)
        return axes

    def finish(self) -> Figure:
        """Give the figure its height, put the axes in their places, and return it."""
        whole = self.top + MARGIN
        self._figure.set_size_inches(WIDTH, whole)
        for axes, (left, top, width, height) in self._boxes.items():
            bottom = whole - top - height
            axes.set_position((left / WIDTH, bottom / whole, width / WIDTH, height / whole))
        return self._figure

    def _strip(self, height: float) -> Axes:
        strip = self.axes(MARGIN, WIDTH - 2 * MARGIN, height)
        strip.set_axis_off()
        return strip


def inline_svg(figure: Figure, name: str) -> str:
    """Return an `<svg>` element for an HTML page. `name` makes its ids unique in the page."""
    document = io.StringIO()
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with plot_style():
        figure.savefig(document, format="svg", dpi=150, metadata=blank)
    svg = document.getvalue()
    svg = re.sub(r"(?s)<defs>\s*<style.*?</defs>", "", svg[svg.index("<svg") :], count=1)
    return re.sub(r"<[^<>]*>", lambda tag: _local_tag(tag[0], name), svg)


def _local_tag(tag: str, name: str) -> str:
    """Return a tag with `name` before its ids, and without what a page does not need."""
    tag = re.sub(r'(?<=^<g) id="[^"]*"| xmlns(:xlink)?="[^"]*"', "", tag)
    tag = re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{name}-", tag)
    return re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d+", r"\1", tag))
