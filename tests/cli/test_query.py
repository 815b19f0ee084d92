"""`whystuck query`."""

import csv
import io
import json

import polars as pl
import pytest
from commands import DRAIN, run
from support import klog, write


def test_query_in_every_format(tmp_path):
    sql = "select phase, count(*) as n from machines group by 1 order by 2, 1"
    expected = [("Deleting", 3), ("Running", 6), (None, 9)]

    assert run("query", sql, DRAIN).stdout == "phase     n\nDeleting  3\nRunning   6\n          9\n"
    assert (
        run("query", sql, DRAIN, "--format", "csv").stdout == "phase,n\nDeleting,3\nRunning,6\n,9\n"
    )
    assert [
        tuple(row.values())
        for row in json.loads(run("query", sql, DRAIN, "--format", "json").stdout)
    ] == expected
    assert json.loads(run("query", "select * from pods", DRAIN, "--format", "json").stdout) == []
    run("query", sql, DRAIN, "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == expected


def test_an_empty_binary_cell_is_text():
    assert (
        run("query", "select cast('' as bytea) as b from machines limit 1", DRAIN).stdout
        == "b\nb''\n"
    )


def test_csv_cells_are_not_formulas_and_numbers_stay_numbers(tmp_path):
    write(tmp_path, {"a.log": [klog(0, text) for text in ("=cmd()", "@x", " +1", "-2+3", "plain")]})
    output = run(
        "query", 'select message as "=a", -line as n from logs', tmp_path, "--format", "csv"
    ).stdout
    assert list(csv.reader(io.StringIO(output))) == [
        ["'=a", "n"],
        ["'=cmd()", "-1"],
        ["'@x", "-2"],
        ["' +1", "-3"],
        ["'-2+3", "-4"],
        ["plain", "-5"],
    ]


@pytest.mark.parametrize(
    ("sql", "help"),
    [
        ("select reson from events", "Did you mean reason?"),
        ("select * from evnts", "Did you mean events?"),
        ("selec 1", "--tables"),
        ("select cast(name as int) from machines", "the query failed"),
    ],
)
def test_a_wrong_query_gets_help(sql, help):
    assert help in run("query", sql, DRAIN, code=2).stderr


def test_query_lists_the_tables():
    assert "stack_frames" in run("query", "--tables").stdout


def test_a_query_never_overwrites_its_input(tmp_path):
    log = write(tmp_path, {"log.json": [klog(0, "started")]}) / "log.json"
    assert "overwrite" in run("query", "select * from logs", log, "-o", log, code=2).stderr
    assert "started" in log.read_text()
