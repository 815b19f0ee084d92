"""Find goroutines that wait in a given function, for rules that otherwise read logs."""

import polars as pl

from analyzer.schema.goroutines import DUMPS, GOROUTINES, STACK_FRAMES
from analyzer.schema.table import INTEGER, TEXT, TIME
from analyzer.tables import Tables

_OF_THE_DUMP = {"time": TIME, "node": TEXT, "component": TEXT}
_OF_A_RECORD = {"last_time": TIME, "most": INTEGER, "stream": TEXT}


def waiting_in(tables: Tables, function: pl.Expr) -> pl.DataFrame:
    """Return the goroutines with a frame that `function` selects, shaped like log records.

    Each has the time of its dump, and `most` is the seconds that it has waited.
    """
    frames = tables.where(STACK_FRAMES, function)
    if frames.is_empty():
        return pl.DataFrame(schema={**GOROUTINES.schema, **_OF_THE_DUMP, **_OF_A_RECORD})
    return (
        tables[GOROUTINES]
        .join(frames, on="stack", how="semi")
        .join(tables[DUMPS][["dump", *_OF_THE_DUMP]], on="dump")
        .with_columns(last_time="time", most=pl.col("minutes") * 60, stream="dump")
    )
