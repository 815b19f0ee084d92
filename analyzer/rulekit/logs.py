"""Choose, for a rule's `looks_at`, the logs that could have shown its fault."""

from collections.abc import Sequence

import polars as pl

from analyzer.rulekit.rule import Missing
from analyzer.schema.logs import ACTIVITY
from analyzer.signals.streams import of_log
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables, signal
from analyzer.wording import span

# A shorter log can fall between two retries of a failing call.
_SHORTEST_LOG_SECONDS = 120
# Fewer lines were picked out, by hand or with grep, however far apart they are.
_FEWEST_LOG_LINES = 10


def logs_of(tables: Tables, programs: str | None = None) -> pl.DataFrame | Missing:
    """Return the activity of the programs that match the pattern, if their logs are long enough.

    With no pattern, the log of any program counts, even of an unknown one.
    """
    if tables.are_empty(ACTIVITY):
        return tables[ACTIVITY]
    component = pl.col("component")
    is_program = ~component.is_in(["audit", "kernel"]).fill_null(False)
    matches = component.str.contains(programs) if programs else is_program
    logs = _long_logs(tables).filter(matches)
    if len(logs) or tables[ACTIVITY].filter(matches).is_empty():
        return logs
    least = f"{span(_SHORTEST_LOG_SECONDS)} or {_FEWEST_LOG_LINES} lines"
    return Missing(f"the logs that could show it cover less than {least}")


def rows_or_logs(
    tables: Tables, rows: Sequence[pl.DataFrame], programs: str | None = None
) -> list[pl.DataFrame | Missing]:
    """Return `rows` and `logs_of`, for a rule that can check either of them."""
    logs = logs_of(tables, programs)
    return [*rows] if isinstance(logs, Missing) and any(map(len, rows)) else [*rows, logs]


@signal()
def _long_logs(tables: Tables) -> pl.DataFrame:
    seconds = seconds_between(of_log(tables, "start"), of_log(tables, "end"))
    lines = of_log(tables, "lines")
    return tables[ACTIVITY].filter(seconds >= _SHORTEST_LOG_SECONDS, lines >= _FEWEST_LOG_LINES)
