"""`whystuck query`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analyzer.atomic import replacing
from analyzer.cli import cases, options
from analyzer.cli.output import emit, is_terminal, new_screen, warn
from analyzer.outputs import check_output

if TYPE_CHECKING:
    import polars as pl

_FORMATS = ("table", "csv", "json", "parquet")
_TABLE_ROWS = 1000


def _list_tables(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted:
        return
    from analyzer.engine.registry import Registry
    from analyzer.kinds import public_tables
    from analyzer.render.text.reference import render_tables

    emit(render_tables(public_tables(Registry().kinds()), new_screen()))
    context.exit()


@click.command()
@click.argument("sql")
@options.paths
@click.option(
    "--format",
    type=click.Choice(_FORMATS),
    help="By default a table, or what the name of --output ends in.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.FILE,
    help="Write FILE instead of stdout: .csv, .json or .parquet.",
)
@click.option(
    "--tables",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_tables,
    help="List the tables and their columns, and exit.",
)
@options.clock
@options.rule_packs
def query(
    sql: str, paths: tuple[str, ...], format: str | None, output: str | None, **load_options: Any
) -> None:
    """Run SQL over the tables of a case.

    \b
    whystuck query "select reason, count(*) from events group by 1" must-gather/
    """
    from analyzer.engine.query import check_query, explained
    from analyzer.engine.registry import Registry

    format = format or (Path(output).suffix[1:].lower() if output else "table")
    if format not in _FORMATS:
        raise click.UsageError("give --format, or end --output in .csv, .json or .parquet")
    if format == "parquet" and not output:
        raise click.UsageError("Parquet needs --output FILE")
    if output:
        check_output(output, paths)
    kinds = Registry(load_options["rule_packs"]).kinds()
    check_query(sql, kinds)
    case = cases.load_case(paths, **load_options)
    rows = case.sql(sql, lazy=True)
    with explained(sql, kinds):
        if output is None:
            for text in _as_text(rows, format):
                if not emit(text):
                    break
        else:
            with replacing(output) as draft:
                _write(rows, format, draft)
    cases.warn_of_problems(case)


def _write(rows: "pl.LazyFrame", format: str, path: Path) -> None:
    if format == "parquet":
        rows.sink_parquet(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(_as_text(rows, format))


def _as_text(rows: "pl.LazyFrame", format: str) -> Iterator[str]:
    from analyzer.render import frames

    if format == "csv":
        yield from frames.as_csv(rows.collect_batches(), rows.collect_schema().names())
    elif format == "json":
        yield from frames.as_json(rows.collect_batches())
    else:
        first = rows.head(_TABLE_ROWS + 1).collect()
        yield frames.as_table(first.head(_TABLE_ROWS), new_screen(), fit=is_terminal())
        if len(first) > _TABLE_ROWS:
            warn(f"only the first {_TABLE_ROWS:,} rows are shown; --format csv gives all")
