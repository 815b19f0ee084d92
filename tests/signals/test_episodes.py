"""Grouping records into episodes. All records are synthetic."""

from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st
from support import at

from analyzer.schema.logs import Message
from analyzer.signals.episodes import bursts, episodes, split_at_pauses
from analyzer.tables import Tables

HITS = Message("stalled", ("stalled",)).table
NO_TABLES = Tables({}, {})


def record(first, last=None, count=1, stream="a", line=1):
    times = {"time": at(first), "last_time": at(last or first)} if first is not None else {}
    return {"path": "a.log", "line": line, "stream": stream, "count": count, **times}


def extents(rows):
    return rows["stream", "time", "last_time", "count"].rows()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 60), st.sampled_from("ab")), min_size=1))
def test_frames_and_lists_are_split_at_the_same_pauses(logged):
    hits = HITS.frame(record(second, stream=stream) for second, stream in logged)
    expected = [
        (stream, group[0], group[-1], len(group))
        for stream in "ab"
        for group in split_at_pauses(
            sorted(at(second) for second, own in logged if own == stream),
            timedelta(seconds=5),
            lambda time: (time, time),
        )
    ]
    assert sorted(extents(bursts(hits, gap_seconds=5, by=["stream"]))) == expected


def test_a_pause_as_long_as_the_gap_does_not_end_an_episode():
    hits = HITS.frame([record(0), record(5), record(11)])
    assert bursts(hits, gap_seconds=5)["count"].to_list() == [2, 1]


def test_a_folded_row_with_too_few_records_is_not_one_episode():
    hits = HITS.frame([record(0, 100, count=3), record(0, 100, count=30, stream="b")])
    assert sorted(extents(bursts(hits, gap_seconds=5, by=["stream"]))) == [
        ("a", at(0), at(0), 2),
        ("a", at(100), at(100), 1),
        ("b", at(0), at(100), 30),
    ]


def test_records_with_no_time_count_only_where_none_has_one():
    hits = HITS.frame([record(None), record(7), record(None, stream="b"), record(None, stream="b")])
    dated = [("a", at(7), at(7), 1)]
    assert extents(bursts(hits, gap_seconds=5, by=["stream"])) == dated
    found = episodes(NO_TABLES, hits, gap_seconds=5, by=["stream"])
    assert extents(found) == [*dated, ("b", None, None, 2)]


def test_no_records_give_the_same_columns():
    some, none = (
        episodes(NO_TABLES, HITS.frame(rows), gap_seconds=5) for rows in ([record(0)], [])
    )
    assert dict(none.schema) == dict(some.schema)
