"""The formats of a result. Each is imported when asked for, since some pull in large libraries."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from analyzer.errors import UsageError
from analyzer.render.text.screen import Screen

if TYPE_CHECKING:
    import polars as pl

    from analyzer.engine.result import Result

Format: TypeAlias = Literal["text", "json", "markdown", "junit", "html"]
ErrorFormat: TypeAlias = Literal["text", "json", "csv"]
FORMATS: tuple[Format, ...] = get_args(Format)
_EXTENSIONS: dict[str, Format] = {
    ".json": "json",
    ".md": "markdown",
    ".xml": "junit",
    ".html": "html",
}


def format_of(path: str | os.PathLike[str]) -> Format:
    """Return the format that the extension of a report's name stands for."""
    if (extension := Path(path).suffix.lower()) not in _EXTENSIONS:
        raise UsageError(f"{os.fspath(path)}: a report's name must end in {', '.join(_EXTENSIONS)}")
    return _EXTENSIONS[extension]


def render(
    result: "Result",
    format: Format,
    timeline: "pl.DataFrame | None",
    screen: Screen,
    *,
    everything: bool,
) -> str:
    """Return a result in a format. Only HTML needs the timeline, and only text the screen."""
    if format == "text":
        from analyzer.render.text.result import render_text

        return render_text(result, screen, everything=everything)
    if format == "json":
        from analyzer.render.json import dumps, result_fields

        return dumps(result_fields(result))
    if format == "markdown":
        from analyzer.render.markdown import render_markdown

        return render_markdown(result)
    if format == "junit":
        from analyzer.render.junit import render_junit

        return render_junit(result)
    if format == "html" and timeline is not None:
        from analyzer.render.html.report import render_html

        return render_html(result, timeline)
    raise UsageError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")


def render_errors(
    result: "Result", format: ErrorFormat, screen: Screen, *, everything: bool
) -> str:
    """Return a result's errors in a format. Only text needs the screen."""
    if format == "text":
        from analyzer.render.text.errors import render_error_list

        return render_error_list(result, screen, everything=everything)
    if format == "json":
        from analyzer.render.json import SCHEMA, dumps

        return dumps({"schema": SCHEMA, "errors": result.errors})
    if format == "csv":
        from analyzer.render.frames import as_csv
        from analyzer.schema.error_digest import ERRORS

        rows = ERRORS.frame(map(vars, result.errors))
        return "".join(as_csv([rows], rows.columns))
    raise UsageError(f"unknown format {format!r}; choose from {', '.join(get_args(ErrorFormat))}")
