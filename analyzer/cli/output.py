"""Write results to stdout, and progress and warnings to stderr."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

import click

from analyzer.errors import UsageError
from analyzer.render.quoting import safe
from analyzer.render.text.screen import Screen

_QUIET_SECONDS = 1.0  # A run this short needs no progress bar.
_WIDTHS = 60, 100, 140  # The minimum, the width for a pipe, and the maximum.


def emit(text: str) -> bool:
    """Write to stdout. Return False if the pipe is closed, as by `| head`, which is no error."""
    try:
        # As UTF-8 whatever the locale, so that the same input gives the same bytes.
        click.echo(text.encode(errors="replace"), nl=False)
    except OSError as error:
        _redirect_to_null(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise UsageError(f"standard output cannot be written: {error.strerror}") from error
        return False
    return True


def warn(message: str) -> None:
    try:
        click.echo("whystuck: " + "\n".join(map(safe, message.split("\n"))), err=True)
    except OSError:
        _redirect_to_null(sys.stderr)


def _redirect_to_null(stream: TextIO) -> None:
    """Redirect a broken stream, so that Python does not fail again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def new_screen() -> Screen:
    return Screen(screen_width(), colour=wants_colour())


def screen_width() -> int:
    minimum, default, maximum = _WIDTHS
    columns = shutil.get_terminal_size().columns
    return min(maximum, max(minimum, columns)) if is_terminal() else default


def wants_colour() -> bool:
    return is_terminal() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@contextmanager
def progress_bar(label: str = "Reading") -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback that shows a bar on stderr after a second, or None without a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield None
        return
    began = time.monotonic()
    show: Callable[[int, int], None] | None = None
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            nonlocal show
            if show is None and time.monotonic() - began > _QUIET_SECONDS:
                show = _open_bar(label, stack)
            if show:
                show(done, total)

        yield advance


def _open_bar(label: str, stack: ExitStack) -> Callable[[int, int], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = stack.enter_context(
        Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    )
    task = bar.add_task(label)
    return lambda done, total: bar.update(task, completed=done, total=total)
