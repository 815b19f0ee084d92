"""Rows become frames, and frames become rows again, without a change. The rows are synthetic."""

import pytest

from analyzer.schema.row_views import frame_rows
from analyzer.schema.table import INTEGER, TEXT, TEXTS, Table

TABLE = Table("t", "", {"tags": (TEXTS, ""), "name": (TEXT, ""), "size": (INTEGER, "")})
ROWS = [
    {"tags": ["a=1", 'q"\\\n\0é😀'], "name": "first", "size": 1},
    {"tags": [], "name": None, "size": None},
    {"tags": None, "name": "third", "size": 3},
]


@pytest.mark.parametrize("rows", [ROWS, ROWS[1:2], ROWS[2:]])
def test_rows_and_columns_give_the_same_frame(rows):
    columns = {name: [row[name] for row in rows] for name in TABLE.columns}
    for frame in (TABLE.frame(rows), TABLE.frame_of(columns)):
        assert (frame.schema, frame.to_dicts()) == (TABLE.schema, rows)


def test_a_view_of_a_row_reads_like_its_dict():
    views = frame_rows(TABLE.frame(ROWS))
    assert [dict(view) for view in views] == ROWS
    assert (views[1].get("name", "?"), views[1].get("other", "?")) == (None, "?")
    assert "size" in views[1]
    assert "other" not in views[1]
