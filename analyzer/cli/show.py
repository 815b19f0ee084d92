"""`whystuck show`."""

import click

import analyzer
from analyzer.cli.output import emit, new_screen
from analyzer.render.quoting import shorten

_CONTEXT_CHARACTERS = 2000


@click.command()
@click.argument("citation", metavar="PATH:LINE")
@click.option(
    "-C",
    "--context",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="Lines to show on each side.",
)
def show(citation: str, context: int) -> None:
    """Open a citation with its context, inside archives too.

    Credentials, environment values and the data of ConfigMaps are masked.
    """
    path, _, line = citation.rpartition(":")
    if not path or not line.isdecimal():
        raise click.BadParameter("give a path and a line, such as kubelet.log:120")
    rows = analyzer.show(path, int(line), context=context).rows()
    screen = new_screen()
    digits = len(str(rows[-1][0]))
    for number, text in rows:
        is_cited = number == int(line)
        shown = text if is_cited else shorten(text, _CONTEXT_CHARACTERS)
        margin = f"{'>' if is_cited else ' '} {number:{digits}}  "
        screen.put(
            screen.styled(margin, dim=not is_cited),
            screen.styled(shown.expandtabs(4), bold=is_cited),
        )
    emit(screen.finish())
