"""Fit text from the input, which may be of any length, into a width in inches."""

import re
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from analyzer.render.quoting import safe

FONT_POINTS, SMALL_POINTS, TITLE_POINTS = 9, 8, 11.5
BOLD_WIDENING = 1.16

_LONGEST_TEXT = 200


def text_width(text: str, points: float = FONT_POINTS) -> float:
    return sum(map(_advance, text)) * points


@lru_cache(maxsize=1024)
def _advance(character: str) -> float:
    """Return a character's width in inches per point. Adding these up is faster than a layout."""
    font = FontProperties(family="DejaVu Sans", size=100)

    def width(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]

    return (width(f"|{character}|") - width("||")) / 100 / 72


def fitted(text: str, room: float, points: float = FONT_POINTS) -> str:
    """Return `text` on one line, without its middle if it is too long: names differ at the end."""
    text = safe(text)
    if text_width(text, points) <= room:
        return text
    kept = min(len(text), _LONGEST_TEXT)
    while True:
        short = f"{text[: kept // 3]}…{text[len(text) - (kept - kept // 3) :]}"
        if kept == 0 or text_width(short, points) <= room:
            return short
        kept -= 1


def wrapped(text: str, room: float, points: float = FONT_POINTS, most: int = 4) -> list[str]:
    """Break a text into lines. The last of `most` takes all the rest, shortened."""
    lines: list[str] = []
    for paragraph in text.splitlines():
        lines.append("")
        for word in safe(paragraph).split():
            if lines[-1] and text_width(f"{lines[-1]} {word}", points) > room:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    if len(lines) > most:
        lines[most - 1 :] = [" ".join(lines[most - 1 :])]
    return [fitted(line, room, points) for line in lines]


def fitted_names(names: Sequence[str], room: float) -> list[str]:
    """Shorten names to fit: first drop the domain, then the prefix that long names share."""
    long = [name for name in names if text_width(name) > room]
    shared = commonprefix(long) if len(set(long)) > 1 else ""  # noqa: RUF071 (not paths)
    cuts = [at for at, character in enumerate(shared) if character in "-/"]
    labels = {}
    for name in long:
        host = re.sub(r"(?<=\w)(\.[a-z][\w-]*){2,}", "", name)
        shorter = (host, *(f"…{host[cut:]}" for cut in cuts if cut < len(host)))
        labels[name] = next((each for each in shorter if text_width(each) <= room), name)
    is_clear = len(set(labels.values())) == len(labels)
    return [fitted(labels.get(name, name) if is_clear else name, room) for name in names]
