"""Find goroutines that wait in a given function, for rules that otherwise read logs."""

import polars as pl

from analyzer.schema.goroutines import DUMPS, GOROUTINES, STACK_FRAMES
from analyzer.tables import Tables


def waiting_in(tables: Tables, function: pl.Expr) -> pl.DataFrame:
    """Return the goroutines with a frame that `function` selects, shaped like log records.

    Each has the time of its dump, and `most` is the seconds that it has waited.
    """
    return (
        tables[GOROUTINES]
        .join(tables[STACK_FRAMES].filter(function), on="stack", how="semi")
        .join(tables[DUMPS].select("dump", "time", "node", "component"), on="dump")
        .with_columns(last_time="time", most=pl.col("minutes") * 60, stream="dump")
    )
