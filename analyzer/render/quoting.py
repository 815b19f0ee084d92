"""Quote the input: make its text safe to show and short enough, and say where it stands."""

import re
from typing import Protocol

# What is left out of a long message, in this order: URLs' queries and paths, and ids.
_ABBREVIATIONS = (
    (re.compile(r'(://[^\s"?]{1,300})\?[^\s"]+'), r"\1?..."),
    (re.compile(r'(://[^\s"/]{1,100})/[^\s"]{20,300}(/[^\s"/]+)'), r"\1/...\2"),
    (re.compile(r"\b([0-9a-f]{8})[0-9a-f-]{24,}"), r"\1..."),
)


def safe(text: str) -> str:
    """Return the text as one line, with its control characters escaped."""
    if text.isprintable():
        return text
    spaced = text.replace("\t", " ").replace("\n", " ")
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in spaced)


def shorten(text: str, width: int) -> str:
    """Return a text of at most this length, without its end if need be."""
    return text if len(text) <= width else text[: max(0, width - 3)] + "..."


def shorten_error(message: str, characters: int) -> str:
    """Return a message of at most this length. Its end is kept, since that names the cause."""
    for pattern, replacement in _ABBREVIATIONS:
        if len(message) > characters:
            message = pattern.sub(replacement, message)
    return cut_in_middle(message, characters)


def cut_in_middle(text: str, characters: int) -> str:
    """Return a text of at most this length, without its middle if need be."""
    if len(text) <= characters:
        return text
    start, end = text[: characters * 2 // 5], text[5 - characters * 3 // 5 :]
    # Drop the words that were split, unless they are long.
    return re.sub(r" \S{0,20}$", "", start) + " ... " + re.sub(r"^\S{0,20} ", "", end)


class Place(Protocol):
    """Anything that cites a line of a file."""

    @property
    def path(self) -> str: ...
    @property
    def line(self) -> int | None: ...


def place(item: Place) -> str:
    return item.path if item.line is None else f"{item.path}:{item.line}"
