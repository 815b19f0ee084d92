import polars as pl
from dumps import GET, dump, waiter
from support import load

from analyzer.signals.goroutines.waiting import waiting_in


def test_the_result_has_the_same_columns_when_nothing_waits(tmp_path):
    tables = load(tmp_path, {"dump": dump(waiter(20, minutes=3))})._tables
    found = waiting_in(tables, pl.col("function") == GET)
    nothing = waiting_in(tables, pl.col("function") == "main.absent")
    assert found["id", "most"].rows() == [(20, 180)]
    assert (nothing.schema, len(nothing)) == (found.schema, 0)
