"""The timeline for a terminal."""

import polars as pl

from analyzer.render.phrases import day, period
from analyzer.render.terminal import Screen, safe, shorten
from analyzer.schema.table import Row
from analyzer.wording import counted, span

_NODE_WIDTH = 22
_MOST_COVERAGE_LINES = 12


def render_timeline(entries: pl.DataFrame, screen: Screen, *, routine: bool, cited: bool) -> str:
    # Dumps are moments, and stand among the entries.
    _coverage(entries.filter(pl.col("summary") != "dumps", source="coverage"), screen, cited)
    happenings = entries.filter(pl.col("source") != "coverage")
    is_routine = pl.col("source").is_in(["event", "condition"]) & ~pl.col("warning")
    shown = happenings if routine else happenings.filter(~is_routine)
    node_width = min(_NODE_WIDTH, max(map(len, shown["node"].drop_nulls().unique()), default=0))
    heading = None
    for row in shown.iter_rows(named=True):
        if day(row["time"]) != heading:
            heading = day(row["time"])
            screen.gap()
            screen.put(screen.styled(f"{heading} (UTC)", bold=True))
        _entry(row, screen, node_width, cited)
    screen.gap()
    if hidden := len(happenings) - len(shown):
        left_out = counted(hidden, "routine entry", "routine entries")
        screen.paragraph(f"Left out: {left_out}; --all shows them, and citations.")
    elif happenings.is_empty():
        screen.paragraph(
            "Nothing with a time matches. Pasted tables give only ages, which have no place here."
        )
    return screen.text()


def _entry(row: Row, screen: Screen, node_width: int, cited: bool) -> None:
    lasted = (row["end"] - row["time"]).total_seconds() if row["end"] else 0
    node = _tail(safe(row["node"] or ""), node_width).ljust(node_width)
    lead = f"{row['time']:%H:%M:%S} {'!' if row['warning'] else ' '} {row['source']:9} {node} "
    summary = safe((f"[{span(lasted)}] " if lasted >= 1 else "") + (row["summary"] or ""))
    colour = "red" if row["source"] == "finding" and row["warning"] else None
    if cited:
        place = ":".join(str(part) for part in (row["path"], row["line"]) if part)
        screen.put(lead, screen.styled(summary, colour), "  ", screen.styled(place, dim=True))
    else:
        screen.put(lead, screen.styled(shorten(summary, screen.width - len(lead)), colour))


def _coverage(periods: pl.DataFrame, screen: Screen, everything: bool) -> None:
    if periods.is_empty():
        return
    screen.put(screen.styled("Sources cover", bold=True))
    rows = periods.sort("summary", "node", "time").select("summary", "node", "time", "end").rows()
    shown = rows if everything else rows[:_MOST_COVERAGE_LINES]
    cells = ([f"  {source}", node or "", period(start, end)] for source, node, start, end in shown)
    screen.table(cells, header=False)
    if len(rows) > len(shown):
        screen.put(f"  and {len(rows) - len(shown)} more (--all)")


def _tail(name: str, width: int) -> str:
    """Nodes of one cluster share their domain and the start of their names."""
    short = name if len(name) <= width else name.partition(".")[0]
    return short if len(short) <= width else "..." + short[3 - width :]
