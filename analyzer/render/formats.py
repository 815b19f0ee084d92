"""The formats of a result. Each is imported when asked for, since some pull in large libraries."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from analyzer.errors import UsageError

if TYPE_CHECKING:
    import polars as pl

    from analyzer.engine.result import Result

Format: TypeAlias = Literal["text", "json", "markdown", "junit", "html"]
FORMATS: tuple[Format, ...] = get_args(Format)
_EXTENSIONS: dict[str, Format] = {
    ".json": "json",
    ".md": "markdown",
    ".xml": "junit",
    ".html": "html",
}


def format_of(path: str | os.PathLike[str]) -> Format:
    if (extension := Path(path).suffix.lower()) not in _EXTENSIONS:
        raise UsageError(f"{os.fspath(path)}: a report's name must end in {', '.join(_EXTENSIONS)}")
    return _EXTENSIONS[extension]


def render(
    result: "Result",
    format: Format,
    timeline: "pl.DataFrame | None",
    *,
    everything: bool,
    width: int,
    colour: bool,
) -> str:
    if format == "text":
        from analyzer.render.text import render_text

        return render_text(result, everything=everything, width=width, colour=colour)
    if format == "json":
        from analyzer.render.json import as_document, dumps

        return dumps(as_document(result))
    if format == "markdown":
        from analyzer.render.markdown import render_markdown

        return render_markdown(result)
    if format == "junit":
        from analyzer.render.junit import render_junit

        return render_junit(result)
    if format == "html" and timeline is not None:
        from analyzer.render.html import render_html

        return render_html(result, timeline)
    raise UsageError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
