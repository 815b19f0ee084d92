"""Dumps in each form and wrapper. The text of `TOKEN_REFRESH` is captured, the rest synthetic."""

import json
import textwrap

import pytest
from dumps import GET, TOKEN_REFRESH, content, dump, frame, goroutine, holder, waiter
from support import journal, load, pod_log

import analyzer
from analyzer.parsers.goroutines import is_inside_huge_dump

TEXT = max(TOKEN_REFRESH.glob("*Z.txt")).read_text()
LINES = TEXT.splitlines()

WRAPPED = {
    "crlf": TEXT.replace("\n", "\r\n"),
    "utf-16": TEXT.encode("utf-16"),
    "spaces": TEXT.expandtabs(),
    "no tabs": TEXT.replace("\t", ""),
    "no blank lines": [line for line in LINES if line],
    "quoted": textwrap.indent(TEXT, "> ", lambda _: True),
    "markdown": f"It hangs:\n\n```\n{TEXT}```\n\nAny idea (or two)?\n",
    "journal": [journal(0, line.expandtabs()) for line in LINES if line],
    "newest first": [journal(0, line.expandtabs()) for line in LINES[::-1] if line],
    "among other units": [
        each for line in LINES for each in (journal(0, line), journal(0, "Started", tag="systemd"))
    ],
    "pod log": [pod_log(0, line) for line in LINES],
    "cri": [pod_log(0, f"stderr F {line}") for line in LINES],
    "docker": [json.dumps({"log": f"{line}\n", "time": "2024-03-05T10:00:00Z"}) for line in LINES],
    "json field": json.dumps({"level": "info", "ts": "2024-03-05T10:00:00Z", "stacks": TEXT}),
    "json array": json.dumps(LINES, indent=1),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapped_dump_reads_as_the_bare_one(tmp_path, name):
    case = load(tmp_path / "wrapped", {"input": WRAPPED[name]})
    assert content(case) == content(load(tmp_path / "bare", {"input": TEXT}))
    assert case.problems == []
    assert case.findings[0].rule == "throttled-lock"


@pytest.mark.parametrize(
    ("pattern", "form"), [("*Z.txt", "debug=2"), ("*.grouped.txt", "debug=1"), ("*.pb.gz", "pprof")]
)
def test_each_form_shows_the_same_process(pattern, form):
    case = analyzer.load(max(TOKEN_REFRESH.glob(pattern)))
    assert case.sql("select form from dumps").item() == form
    assert case.counts.goroutines == TEXT.count("\ngoroutine ") + 1
    assert case.lock_waits["count"].sum() == 4


def test_a_signal_dump_leaves_out_the_threads_own_stack():
    text = (TOKEN_REFRESH / "stderr.txt").read_text()
    case = analyzer.load(TOKEN_REFRESH / "stderr.txt")
    assert case.sql("select form from dumps").item() == "signal"
    assert case.counts.goroutines == text.count("\ngoroutine ") - text.count("\ngoroutine 0 ")


@pytest.mark.parametrize(
    ("header", "state", "minutes", "notes"),
    [
        ("[chan send (nil chan), 1 minutes]", "chan send (nil chan)", 1, None),
        ("gp=0xc01 m=nil [select, 4 minutes, locked to thread]", "select", 4, "locked to thread"),
        ('[select labels:{"a": "x], y"}]', "select", None, 'labels:{"a": "x], y"}'),
        ("[select, 4 minutes] {rpc: /v1.Node/Stage}", "select", 4, "labels: {rpc: /v1.Node/Stage}"),
        (
            '[select] {a: "x], 5 minutes", b: c}',
            "select",
            None,
            'labels: {a: "x], 5 minutes", b: c}',
        ),
        ('[select labels:{"a": "x, 5 minutes"}]', "select", None, 'labels:{"a": "x, 5 minutes"}'),
        ("[select (leaked)] {a: b}", "select", None, "leaked, labels: {a: b}"),
        ("new=1 [teleporting, 2 minutes, in orbit]", "teleporting", 2, "in orbit"),
    ],
)
def test_a_header_of_any_go(tmp_path, header, state, minutes, notes):
    case = load(tmp_path, {"dump": dump(goroutine(9, "X", frame(GET, 1))).replace("[X]", header)})
    row = case.goroutines.filter(id=9).select("state", "minutes", "notes").row(0)
    assert row == (state, minutes, notes)


@pytest.mark.parametrize("header", ["9 [select] <new field>:", "9 (named) [select]:", "9: select"])
@pytest.mark.parametrize("others", [0, 600], ids=["small", "in bulk"])
def test_a_header_in_an_unknown_form_is_a_problem_and_keeps_its_stack(tmp_path, header, others):
    waiters = list(map(waiter, range(10, 10 + 2 * others)))
    text = dump(*waiters[:others], goroutine(9, "X", frame(GET, 1)), *waiters[others:])
    case = load(tmp_path, {"dump": text.replace("9 [X]:", header)})
    (problem,) = case.problems
    assert "1 goroutine header in an unknown form" in problem.message
    assert case.goroutines.filter(id=9).select("line", "state").row(0) == (problem.line, None)


def test_a_stack_whose_header_was_lost_is_a_problem(tmp_path):
    text = dump(holder(7), waiter(20)).replace("goroutine 20 [sync.Mutex.Lock, 9 minutes]:", "")
    assert (
        "without a header after goroutine 7" in load(tmp_path, {"dump": text}).problems[0].message
    )


def test_prose_about_a_goroutine_is_no_header(tmp_path):
    case = load(tmp_path, {"issue": f"goroutine 7 holds it, I think:\n\n{dump(holder(7))}"})
    assert (case.problems, case.counts.goroutines) == ([], 3)


def test_a_repeated_id_begins_another_dump(tmp_path):
    case = load(tmp_path, {"dumps": f"{dump(holder())}\n{dump(holder(), waiter(20))}"})
    assert case.sql("select goroutines from dumps order by line").rows() == [(3,), (4,)]


def test_a_cut_profile_says_how_much_is_missing(tmp_path):
    text = max(TOKEN_REFRESH.glob("*.grouped.txt")).read_text().partition("\n\n")[0]
    assert "cut off after 4 of" in load(tmp_path, {"dump": text}).problems[0].message


def test_a_damaged_binary_profile_is_a_problem(tmp_path):
    files = {"cut.pb.gz": max(TOKEN_REFRESH.glob("*.pb.gz")).read_bytes()[:900], "dump": TEXT}
    assert {each.path.rpartition("/")[2] for each in load(tmp_path, files).problems} == {
        "cut.pb.gz"
    }


@pytest.mark.parametrize("waiters", [3, 300], ids=["small", "in bulk"])
def test_a_stamp_in_the_middle_of_a_split_line_is_left_out(tmp_path, waiters):
    text = dump(holder(7), *map(waiter, range(10, 10 + waiters)))
    stamp = "2024-03-05T10:00:00.123456789Z "
    lines = [
        f"{stamp}{line[: at % 41]}{stamp}{line[at % 41 :]}" if at % 7 == 3 else stamp + line
        for at, line in enumerate(text.splitlines())
    ]
    case = load(tmp_path / "split", {"input": lines})
    assert content(case) == content(load(tmp_path / "bare", {"input": text}))
    assert case.problems == []


@pytest.mark.parametrize("between", [68, 69, 70, 71, 500])
def test_a_fatal_line_is_the_cause_however_soon_it_follows_another_stack(tmp_path, between):
    stack = goroutine(9, "running", frame(GET, 1)).strip().splitlines()
    logged = ["I0305 10:00:00.000000 1 a.go:1] Synced"] * between
    lines = [*stack, *logged, "F0305 10:00:00.000000 1 a.go:2] lost", *TEXT.splitlines()]
    case = load(tmp_path, {"log": [pod_log(0, line) for line in lines]})
    assert case.sql("select cause from dumps order by line").rows() == [(None,), ("fatal log",)]


def test_a_huge_dump_with_other_text_in_it_is_still_searched():
    huge, log = TEXT.encode() * ((1 << 20) // len(TEXT) + 1), b"10:00:00 Synced\n" * 4000
    assert is_inside_huge_dump(huge)
    for data in (TEXT.encode(), huge + log[:3000], log[:3000] + huge, huge + log + huge):
        assert not is_inside_huge_dump(data)
