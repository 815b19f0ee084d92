"""Write the screen of `whystuck timeline`."""

from datetime import timedelta

import polars as pl

from analyzer.render.phrases import day, period
from analyzer.render.quoting import shorten
from analyzer.render.text.screen import Screen
from analyzer.schema.table import Row
from analyzer.wording import counted, span

_MOST_COVERAGE_LINES = 12
_LONGEST_MESSAGE = 500
_LONGEST_GAP = timedelta(minutes=10)
"""Entries that are alike are folded into one, unless they are further apart than this."""

# Names, numbers and ids differ between the repeats of one message.
_VARYING = r'"[^"]*"|\[[^\]]*\]|\S*[\d/-]\S*'
_MESSAGE_WORDS = 6
_FOLDED_SOURCES = ("event", "condition", "restart", "dump")


def render_timeline(entries: pl.DataFrame, screen: Screen, *, routine: bool, cited: bool) -> str:
    """Return the entries by day.

    `routine` keeps normal events and conditions. With `cited`, each entry has a line of its own
    with its citation; otherwise repeats are folded.
    """
    # A dump has no period, so it is shown among the entries.
    _coverage(entries.filter(pl.col("summary") != "dumps", source="coverage"), screen, cited)
    timed = entries.filter(pl.col("source") != "coverage")
    is_routine = pl.col("source").is_in(["event", "condition"]) & ~pl.col("warning")
    kept = timed if routine else timed.filter(~is_routine)
    shown = kept if cited else _folded(kept)
    heading = None
    for row in shown.iter_rows(named=True):
        if day(row["time"]) != heading:
            heading = day(row["time"])
            screen.heading(f"{heading} (UTC)")
        (_cited_entry if cited else _folded_entry)(row, screen)
    screen.gap()
    counts = {
        ("routine entry", "routine entries"): len(timed) - len(kept),
        ("repeat", "repeats"): len(kept) - len(shown),
    }
    if left_out := [counted(number, *nouns) for nouns, number in counts.items() if number]:
        screen.paragraph(f"Left out: {' and '.join(left_out)}; --all shows them, and citations.")
    elif timed.is_empty():
        screen.paragraph(
            "No entry matches. An entry needs a time, and pasted tables give only ages."
        )
    return screen.finish()


def _folded(entries: pl.DataFrame) -> pl.DataFrame:
    """Return the first entry of each episode of similar ones, with counts of the others."""
    words = pl.coalesce("message", pl.when(pl.col("reason").is_null()).then("summary"))
    shape = words.str.replace_all(_VARYING, "").str.extract_all(r"\w+").list.head(_MESSAGE_WORDS)
    alone = pl.when(~pl.col("source").is_in(_FOLDED_SOURCES)).then(pl.int_range(pl.len()))
    # Which node restarted or failed matters, so nodes are never folded together.
    own_node = pl.when(pl.col("kind").fill_null("Node") == "Node").then("node")
    # A dump's summary has only its size and its program, and both matter.
    wording = pl.when(source="dump").then("summary").otherwise(shape.list.join(" "))
    alike = pl.struct(
        "source", "warning", "kind", "reason", wording=wording, alone=alone, node=own_node
    )
    last = pl.coalesce("end", "time")
    is_new = (pl.col("time") > last.cum_max().shift() + _LONGEST_GAP).fill_null(True)
    return (
        entries.with_columns(alike=alike)
        .with_columns(episode=is_new.cum_sum().over("alike"))
        .group_by("alike", "episode", maintain_order=True)
        .agg(
            pl.exclude("end", "count").first(),
            end=last.max(),
            count=pl.col("count").fill_null(1).sum(),
            objects=pl.struct("namespace", "name").n_unique(),
            nodes=pl.col("node").drop_nulls().n_unique(),
        )
    )


def _folded_entry(row: Row, screen: Screen) -> None:
    """Write what happened, to what and how often, and then its message."""
    lead, text = _lead(row), row["summary"] or ""
    if row["reason"]:
        text = f"{row['reason']} {'/'.join(filter(None, (row['kind'], row['name'])))}"
    notes = [f"and {counted(row['objects'] - 1, 'other')}"] if row["objects"] > 1 else []
    if row["nodes"] == 1 and row["node"] and row["node"] not in text:
        notes.append(f"on {row['node']}")
    notes += [f"(x{row['count']:,})"] if row["count"] > 1 else []
    is_finding = row["source"] == "finding"
    screen.paragraph(" ".join([_lasted(row) + text, *notes]), lead=lead, bold=is_finding)
    if row["reason"] and row["message"]:
        message = shorten(" ".join(row["message"].split()), _LONGEST_MESSAGE)
        screen.paragraph(message, lead=" " * (len(lead) - 2) + "| ")


def _cited_entry(row: Row, screen: Screen) -> None:
    colour = "red" if row["source"] == "finding" and row["warning"] else None
    node = f"{row['node']}  " if row["node"] else ""
    place = ":".join(str(part) for part in (row["path"], row["line"]) if part)
    summary = screen.styled(node + _lasted(row) + (row["summary"] or ""), colour)
    screen.put(_lead(row), summary, "  ", screen.styled(place, dim=True))


def _lead(row: Row) -> str:
    return f"{row['time']:%H:%M:%S} {'!' if row['warning'] else ' '} {row['source']:9} "


def _lasted(row: Row) -> str:
    seconds = (row["end"] - row["time"]).total_seconds() if row["end"] else 0
    return f"[{span(seconds)}] " if seconds >= 1 else ""


def _coverage(periods: pl.DataFrame, screen: Screen, everything: bool) -> None:
    """Write the period that each source covers."""
    if periods.is_empty():
        return
    screen.heading("Sources cover")
    rows = periods.sort("summary", "node", "time").select("summary", "node", "time", "end").rows()
    shown = rows if everything else rows[:_MOST_COVERAGE_LINES]
    cells = ([f"  {source}", node or "", period(start, end)] for source, node, start, end in shown)
    screen.table(cells, header=False)
    if len(rows) > len(shown):
        screen.put(f"  and {len(rows) - len(shown)} more (--all)")
