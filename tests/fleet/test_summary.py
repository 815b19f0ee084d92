import re

from support import ROOT, at

from analyzer import Fleet
from analyzer.fleet.records import CASES, FINDINGS, CaseRow, FindingRow, Outcome, failure

DAY = 86400


def finding(alarm=True, day=None):
    blank = dict.fromkeys(FindingRow.__struct_fields__)
    start = None if day is None else at(day * DAY)
    return FindingRow(**blank | {"rule": "stall", "alarm": alarm, "start": start, "caused_by": ()})


def case(name, version, *findings, platform="aws", checked=("stall", "quiet")):
    row = CaseRow(
        case=name,
        status="analysed",
        openshift_version=version,
        platform=platform,
        time=at(9 * DAY),
        alarms=sum(each.alarm for each in findings),
        checked=checked,
    )
    return Outcome(row, findings)


OUTCOMES = [
    case("a", "4.10.3", finding(day=2), finding(day=3)),
    case("b", "4.10.0-0.nightly-2022-02-08-000000", finding(day=None)),
    case("c", "4.10.9", finding(alarm=False, day=0)),
    case("d", "4.10.9", checked=("quiet",)),
    case("e", "4.9.1", finding(day=5), platform="gcp"),
    case("f", "4.11.0"),
    case("g", None, platform=None),
    failure("h\x1b[2J", "broken"),
]


def test_cases_are_counted_once_and_out_of_those_that_were_checked():
    assert Fleet(OUTCOMES).summary.rows() == [
        ("stall", "OpenShift 4.9", "gcp", 1, 0, 1, at(5 * DAY), at(5 * DAY)),
        ("stall", "OpenShift 4.10", "aws", 2, 1, 3, at(2 * DAY), at(9 * DAY)),
        ("stall", "OpenShift 4.11", "aws", 0, 0, 1, None, None),
        ("stall", None, None, 0, 0, 1, None, None),
    ]


def test_the_screen():
    assert Fleet(reversed(OUTCOMES)).render().splitlines() == [
        "8 cases: 7 analysed, 3 of them with an alarm; 1 failed.",
        "",
        "RULE, VERSION     PLATFORM  ALARMS  RATE  LESSER  FIRST SEEN  LAST SEEN",
        "stall                       3 of 6  50%   1       2024-03-07  2024-03-14",
        "  OpenShift 4.9   gcp       1 of 1  100%  0       2024-03-10  2024-03-10",
        "  OpenShift 4.10  aws       2 of 3  66%   1       2024-03-07  2024-03-14",
        "  elsewhere                 0 of 2  0%    0       -           -",
        "",
        "ALARMS: cases with an alarm, of those that the rule could check. LESSER: cases with only lesser",
        "findings. Dates are those of alarms, in UTC.",
        "",
        "Failed: h\\x1b[2J: broken",
    ]


def test_the_json():
    tally = {"alarms": 1, "lesser": 0, "checked": 1}
    tally |= dict.fromkeys(("first_seen", "last_seen"), "2024-03-10T10:00:00Z")
    assert Fleet([OUTCOMES[4], failure("z", "broken")]).to_dict() == {
        "schema": 1,
        "counts": {"cases": 2, "analysed": 1, "failed": 1, "with_alarms": 1},
        "rules": [
            {"rule": "stall", **tally, "groups": [{"version": "OpenShift 4.9", "platform": "gcp", **tally}]}
        ],
        "errors": [{"case": "z", "status": "failed", "error": "broken"}],
    }  # fmt: skip


def test_no_findings_are_not_called_health():
    assert "lists the rules that had data" in Fleet([case("a", None)]).render()
    assert "No findings" not in Fleet([failure("a", "broken")]).render()


def test_the_manual_lists_every_column():
    manual = (ROOT / "docs" / "fleet.md").read_text()
    for table in (CASES, FINDINGS):
        section = manual.split(f"### {table.name}.parquet")[1].split("\n#")[0]
        rows = re.findall(r"(?m)^\| `(\w+)` \| (.*) \|$", section)
        assert rows == [(name, meaning) for name, (_, meaning) in table.columns.items()]
