"""All lines are synthetic."""

import polars as pl
import pytest
from support import load

from analyzer.parsers.go_durations import seconds
from analyzer.parsers.logs.lines import parse_lines

KLOG = "W0305 10:00:01.500000     77 pump.go:12] low"


@pytest.mark.parametrize(
    ("line", "time", "clock", "expected"),
    [
        (
            KLOG,
            "2000-03-05 10:00:01.500000",
            "year",
            {"level": "warning", "pid": 77, "source": "pump.go:12", "message": "low"},
        ),
        (
            f"2024-03-05T10:00:02.123456789Z {KLOG}",
            "2024-03-05 10:00:02.123456",
            None,
            {"body": KLOG},
        ),
        (
            f"2024-03-05T12:00:02.1+02:00 stderr F {KLOG}",
            "2024-03-05 10:00:02.100000",
            None,
            {"body": KLOG},
        ),
        (
            f"Mar  5 10:00:03 n1 kubelet[9]: {KLOG}",
            "2000-03-05 10:00:03",
            "year",
            {"host": "n1", "tag": "kubelet", "pid": 9},
        ),
        (
            "2024-03-05T10:00:03+0100 n1 kernel: oops",
            "2024-03-05 09:00:03",
            None,
            {"tag": "kernel", "message": "oops"},
        ),
        (
            "2024-03-05T10:00:03Z bad thing: happened",
            "2024-03-05 10:00:03",
            None,
            {"host": None, "message": "bad thing: happened"},
        ),
        (
            "<129>Mar 05 10:00:04 haproxy[16]: Server a/b is DOWN",
            "2000-03-05 10:00:04",
            "year",
            {"host": None, "tag": "haproxy"},
        ),
        (
            "2024-03-05T10:00:04Z [WARNING] 064/100004 (16) : Server a/b is DOWN",
            "2024-03-05 10:00:04",
            None,
            {"level": "warning"},
        ),
        (
            "2024-03-05 10:00:05.000001 E | rafthttp: gone",
            "2024-03-05 10:00:05.000001",
            "zone",
            {"level": "error", "source": "rafthttp", "message": "gone"},
        ),
        ("raft2024/03/05 10:00:06 INFO: won", "2024-03-05 10:00:06", "zone", {"level": "info"}),
        (
            '{"level":"warn","ts":"2024-03-05T11:00:07.5+0100","caller":"a/b.go:1"}',
            "2024-03-05 10:00:07.500000",
            None,
            {"level": "warning", "source": "a/b.go:1"},
        ),
        (
            '{"level":"error","ts":1709632808.25}',
            "2024-03-05 10:00:08.250000",
            None,
            {"level": "error"},
        ),
        (
            'time="2024-03-05 10:00:09.1Z" level=fatal msg=x',
            "2024-03-05 10:00:09.100000",
            None,
            {"level": "fatal"},
        ),
        (
            '{"kind":"Event","timestamp":"2001-01-01T00:00:00Z","requestReceivedTimestamp":"2024-03-05T10:00:10Z"}',
            "2024-03-05 10:00:10",
            None,
            {},
        ),
        (
            "[Tue Mar  5 10:00:13 2024] Out of memory",
            "2024-03-05 10:00:13",
            "zone",
            {"tag": "kernel"},
        ),
        ("I1345 10:00:01.500000     77 pump.go:12] no such month", None, None, {"level": "info"}),
        ('{"log":"cut off', None, None, {"headed": False}),
    ],
)
def test_each_format_is_taken_apart(line, time, clock, expected):
    row = parse_lines(pl.DataFrame({"raw": [line]})).row(0, named=True)
    assert (row["time"] and str(row["time"]).removesuffix("+00:00"), row["clock"]) == (time, clock)
    assert {name: row[name] for name in expected} == expected


def test_the_parts_of_a_split_line_are_joined_per_pipe(tmp_path):
    parts = [
        ("stdout P", "one "),
        ("stderr F", "other"),
        ("stdout P", "two "),
        ("stdout F", "three"),
    ]
    case = load(
        tmp_path, {"0.log": [f"2024-03-05T10:00:00Z {flag} {text}" for flag, text in parts]}
    )
    assert case.logs.collect()["message"].to_list() == ["one two three", "other", "", ""]


def test_go_durations():
    texts = ["1m2.5s", "985.5ms", "2h", "12µs", "-3s", "7ns", "", "soon"]
    values = pl.DataFrame({"text": texts}).select(seconds(pl.col("text"))).to_series().to_list()
    assert values[:6] == pytest.approx([62.5, 0.9855, 7200, 12e-6, 3, 7e-9])
    assert values[6:] == [None, None]
