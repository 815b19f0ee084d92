"""Find crash messages that no stack follows, as in an excerpt of a log."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Message, Tables, cite
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.table import Row

from .crashes import ASKED_FOR, without_numbers
from .report import program_subject, shortened

CRASH_MESSAGES = Message(
    "go-crash-message",
    ("panic: ", "fatal error: "),
    where=r"(?m)^(?:panic|fatal error): ",
    unless=ASKED_FOR,
    fields={"crash": r"(?m)^((?:panic|fatal error): .{0,200})"},
    most_rows=100,
)


def leads_without_stack(tables: Tables) -> Iterator[Detection]:
    """Yield a lead for each distinct crash message in the files that have no crash dump."""
    if tables.are_empty(CRASH_MESSAGES):
        return
    with_dump = tables[DUMPS].drop_nulls("cause")["path"]
    rows = tables[CRASH_MESSAGES].drop_nulls("crash")
    rows = rows.filter(~pl.col("path").is_in(with_dump.implode()))
    yield from map(_lead, rows.unique("crash", keep="first", maintain_order=True).to_dicts())


def _lead(row: Row) -> Detection:
    message = row["crash"]
    return Detection(
        title=shortened(f"{row['component'] or 'A Go program'} may have crashed: {message}"),
        why="Go prints this when a program crashes, but no stack follows it here.",
        severity="medium",
        confidence="possible",
        subject=program_subject(row),
        evidence=[cite(row, "Crash", shortened(message))],
        start=row["time"],
        end=row["last_time"],
        facts={
            "message": message,
            "program": row["component"],
            "pod": row["pod"],
            "citation": f"{row['path']}:{row['line']}",
        },
        tags={"pod"} if row["pod"] else (),
        identity=without_numbers(message),
    )
