"""Years and zones of times that lack them. All lines are synthetic."""

from datetime import UTC, date

import pytest
from support import load

import analyzer

AT_NOON = "I0305 12:00:00.000000       1 a.go:1] x"


def times(folder, files, **options):
    case = load(folder, files, rules=["client-throttling"], **options)
    logs = case.logs.collect().drop_nulls("time")
    said = " | ".join(each.message for each in case.assumptions)
    return [f"{time:%Y-%m-%d %H:%M}" for time in logs["time"]], said


def test_with_no_evidence_a_stand_in_year_is_used_and_stated(tmp_path):
    found, said = times(tmp_path, {"a.log": [AT_NOON]})
    assert found == ["2000-03-05 12:00"]
    assert "2000 stands in" in said
    assert "UTC assumed" in said


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"timestamp": ["2021-03-06 01:00:00.5 +0200 CEST m=+1.6"]}, "2021-03-05 12:00"),
        ({"timestamp": ["2022-01-10 01:00:00.5 +0000 UTC m=+1.6"]}, "2021-03-05 12:00"),
        ({"dump-20190305T120000Z.txt": ["nothing"]}, "2019-03-05 12:00"),
        ({"sos_commands/date/date": ["Mon Mar  6 09:00:00 CET 2023"]}, "2023-03-05 11:00"),
        ({"sos_commands/date/hwclock": ["2023-03-06 09:00:00.1+05:30"]}, "2023-03-05 06:30"),
    ],
)
def test_the_case_gives_year_and_zone(tmp_path, files, expected):
    assert times(tmp_path, {"a.log": [AT_NOON], **files})[0] == [expected]


def test_a_files_own_header_beats_the_options_and_other_files_keep_their_zone(tmp_path):
    header = "-- Logs begin at Mon 2018-03-05 01:00:00 JST, end at Mon 2018-03-05 23:00:00 JST. --"
    files = {"a.log": [header, "Mar 05 12:00:00 n1 kubelet[1]: x"], "b.log": [AT_NOON]}
    found, _ = times(tmp_path, files, tz="America/New_York", year=2020)
    assert sorted(found) == ["2018-03-05 03:00", "2020-03-05 17:00"]


@pytest.mark.parametrize(
    ("options", "first", "said"),
    [({}, "2019-03-05 10:00", "may be off"), ({"tz": "Europe/Prague"}, "2019-03-05 11:00", "--tz")],
)
def test_a_journal_that_spans_a_change_to_summer_time(tmp_path, options, first, said):
    header = "-- Logs begin at Fri 2019-03-01 08:00:00 CET, end at Tue 2019-05-14 13:00:00 CEST. --"
    lines = [header, "Mar 05 12:00:00 n1 kubelet[1]: x", "May 14 12:00:00 n1 kubelet[1]: x"]
    found, assumed = times(tmp_path, {"a.log": lines}, **options)
    assert found == [first, "2019-05-14 10:00"]
    assert said in assumed


def test_a_journals_zone_shows_beside_a_programs_exact_time(tmp_path):
    lines = [
        'Mar 05 07:00:00 n1 crio[1]: time="2024-03-05T12:00:00Z" level=info',
        "Mar 05 07:30:00 n1 a[2]: x",
    ]
    assert times(tmp_path, {"a.log": lines}) == (["2024-03-05 12:00", "2024-03-05 12:30"], "")


@pytest.mark.parametrize(
    ("files", "options"),
    [({}, {"year": 2025}), ({"timestamp": ["2025-01-01 03:00:00.1 +0000 UTC m=+1"]}, {})],
)
def test_a_log_crosses_new_year(tmp_path, files, options):
    lines = [
        AT_NOON.replace("0305 12:00", "1231 23:59"),
        AT_NOON.replace("0305 12:00", "0101 00:01"),
    ]
    assert times(tmp_path, {"a.log": lines, **files}, **options)[0] == [
        "2024-12-31 23:59",
        "2025-01-01 00:01",
    ]


@pytest.mark.parametrize(
    ("changed", "options", "expected"),
    [
        ("12:05:00 +0800", {}, "04:00"),
        ("12:05:00 -0500", {}, "17:00"),
        ("20:05:00 +0800", {}, "12:00"),
        ("02:00:00 +0800", {}, "12:00"),
        ("12:05:00 +0800", {"tz": "UTC"}, "12:00"),
    ],
    ids=["east", "west", "the log is in UTC", "neither fits", "--tz decides"],
)
def test_a_log_takes_the_zone_of_describe_only_if_that_fits(tmp_path, changed, options, expected):
    row = f"Tue, 05 Mar 2024 {changed} NodeStatusUnknown Kubelet stopped posting node status."
    found, said = times(tmp_path, {"a.log": [AT_NOON], "describe.txt": [row]}, **options)
    assert found == [f"2024-03-05 {expected}"]
    assert ("assumed from other files" in said) == (expected != "12:00")


def test_a_named_zone_follows_summer_time(tmp_path):
    lines = [
        AT_NOON.replace("0305 12:00", day) for day in ("0330 12:00", "0331 02:30", "0331 12:00")
    ]
    found, _ = times(tmp_path, {"a.log": lines}, tz="Europe/Prague", year=2024)
    assert found == ["2024-03-30 11:00", "2024-03-31 01:30", "2024-03-31 10:00"]


@pytest.mark.parametrize(
    "options",
    [
        {"tz": "Mars/Olympus"},
        {"tz": "../x"},
        {"year": 5},
        {"tz": UTC},
        {"cluster_version": 4.10},
        {"since": date(2024, 3, 5)},
        {"since": "noon"},
        {"since": "2024-03-05"},
    ],
)
def test_a_wrong_time_option_is_a_usage_error(tmp_path, options):
    with pytest.raises(analyzer.UsageError):
        times(tmp_path, {"a.log": [AT_NOON]}, **options)
