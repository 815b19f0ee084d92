"""Colours that differ in lightness as well as hue, so that they need no colour vision.

Marks also differ in shape. Hatching means "no data" and nothing else.
"""

from collections.abc import Mapping

from analyzer.schema.picture import Tone

INK, MUTED, GRID, HATCH = "#1c2128", "#57606a", "#e4e7eb", "#98a0aa"
PANEL = "#f4f6f8"

FILLS: Mapping[Tone, tuple[str, ...]] = {
    "fault": ("#c8480f", "#7a2604"),
    "waiting": ("#f5c65a", "#fbe7b2"),
    "busy": ("#12467a", "#3f83c4"),
    "fine": ("#8fc7ea", "#cfe7f7"),
    "neutral": ("#8b939e", "#c9ced5"),
}
"""Where several legends share a tone, they take its shades in turn."""

EDGES: Mapping[Tone, str] = {
    "fault": "#7a2604",
    "waiting": "#9a6d00",
    "busy": "#0b2c4d",
    "fine": "#2f76a8",
    "neutral": "#4a515a",
}
DARK_TONES: tuple[Tone, ...] = ("fault", "busy")

SERIES = ("#c8480f", "#12467a", "#e0a100", "#56b4e9", "#1c2128")
MARKERS = ("D", "o", "^", "s", "v", "X", "P")
FIRST_MARKER: Mapping[Tone, int] = {"fault": 0, "fine": 1, "waiting": 2, "busy": 3, "neutral": 4}
"""So that a kind of mark has the same shape in every picture."""
