"""Draw many rectangles at once."""

from collections.abc import Sequence
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from analyzer.render.plots import palette

Box: TypeAlias = tuple[float, float, float, float]
"""Left, right, top and bottom."""

MOST_VECTORS = 1500
"""Past this many shapes, pixels make a smaller file and look the same."""


def fill_boxes(axes: Axes, boxes: Sequence[Box], fill: str, edge: str | None = None) -> None:
    patch = PathPatch(_outline(boxes), facecolor=fill, edgecolor=edge or "none", linewidth=0.5)
    patch.set(zorder=3, snap=False, rasterized=len(boxes) > MOST_VECTORS)
    axes.add_artist(patch)


def hatch(axes: Axes, boxes: Sequence[Box]) -> None:
    if boxes:
        axes.add_artist(hatched(boxes))


def hatched(boxes: Sequence[Box]) -> Patch:
    return PathPatch(
        _outline(boxes), facecolor="none", edgecolor=palette.HATCH, linewidth=0, hatch="////"
    )


def _outline(boxes: Sequence[Box]) -> Path:
    """Return all the boxes as one path, which is quick to draw and short to write."""
    corners = [
        corner
        for left, right, top, bottom in boxes
        for corner in ((left, top), (right, top), (right, bottom), (left, bottom), (left, top))
    ]
    return Path(corners, [Path.MOVETO, *[Path.LINETO] * 3, Path.CLOSEPOLY] * len(boxes))
