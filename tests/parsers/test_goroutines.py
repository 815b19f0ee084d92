import json
import textwrap

import pytest
from dumps import GET, dump, frame, goroutine, holder, waiter
from support import DATA, journal, load, pod_log

import analyzer
from analyzer.parsers.goroutines import bulk, crash_loops, is_inside_huge_dump, sections
from analyzer.sources import limits

CAPTURE = DATA / "goroutines/token_refresh/go1.26.3/input"
TEXT = max(CAPTURE.glob("*Z.txt")).read_text()
LINES = TEXT.splitlines()


def content(case):
    return case.sql("""
        select id, state, minutes, arguments, depth, function, file, file_line
        from goroutines join stack_frames using (stack) order by id, depth
    """).rows()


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
    case = analyzer.load(max(CAPTURE.glob(pattern)))
    assert case.sql("select form from dumps").item() == form
    assert case.counts.goroutines == TEXT.count("\ngoroutine ") + 1
    assert case.lock_waits["count"].sum() == 4


def test_a_signal_dump_leaves_out_the_threads_own_stack():
    text = (CAPTURE / "stderr.txt").read_text()
    case = analyzer.load(CAPTURE / "stderr.txt")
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
    text = max(CAPTURE.glob("*.grouped.txt")).read_text().partition("\n\n")[0]
    assert "cut off after 4 of" in load(tmp_path, {"dump": text}).problems[0].message


def test_a_damaged_binary_profile_is_a_problem(tmp_path):
    files = {"cut.pb.gz": max(CAPTURE.glob("*.pb.gz")).read_bytes()[:900], "dump": TEXT}
    assert {each.path.rpartition("/")[2] for each in load(tmp_path, files).problems} == {
        "cut.pb.gz"
    }


def tables(case):
    return [case.sql(f"select * from {name}").rows() for name in ("dumps", "goroutines")]


def interrupted(lines):
    """Add a log line, an unknown header, a thread's stack and a second dump, and cut the end."""
    text = "\n".join([*lines[:900], "I0305 10:00:00.000000 1 a.go:1] Synced", *lines[900:]])
    text = text.replace("goroutine 300 [", "goroutine 300 (x) [")
    text = text.replace("goroutine 400 [", "goroutine 0 [")
    return [*text.split("\n"), "SIGQUIT: quit", *lines[: lines.index("", 1500) - 2]]


PREFIXES = {
    "bare": lambda _, line: line,
    "pod log": pod_log,
    "cri": lambda at, line: pod_log(at, f"stderr F {line}"),
    "journal": lambda at, line: journal(at, line.expandtabs()),
    "two processes": lambda at, line: journal(at, line, tag="crio" if at % 701 else "kubelet"),
}


@pytest.mark.parametrize("damage", [list, interrupted])
@pytest.mark.parametrize("prefix", PREFIXES)
def test_the_bulk_path_agrees_with_the_line_by_line_one(tmp_path, monkeypatch, prefix, damage):
    text = dump(*map(waiter, range(10, 600)), holder(7), *map(holder, range(700, 900)))
    lines = damage(text.replace("[sleep]:", '[sleep] {job: "a]b"}:').splitlines())
    files = {"dump": [PREFIXES[prefix](at, line) for at, line in enumerate(lines)]}
    found, runs = [], bulk.BulkReader.runs

    def recorded(*arguments):
        found.extend(listed := list(runs(*arguments)))
        return listed

    monkeypatch.setattr(bulk.BulkReader, "runs", recorded)
    in_bulk = load(tmp_path, files)
    monkeypatch.setattr(bulk.BulkReader, "runs", lambda *_: [])
    by_line = load(tmp_path, files)
    assert sum(len(run.rows) for run in found) > 700
    assert tables(in_bulk) == tables(by_line)
    assert content(in_bulk) == content(by_line)
    assert in_bulk.problems == by_line.problems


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


def test_a_huge_dump_keeps_the_arguments_of_waiters_and_of_a_few_others(tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "_PENDING_BYTES", 1000)
    monkeypatch.setattr(sections, "_FULL_DETAIL", 1)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 16 << 10)
    crowd = (goroutine(number, "select", frame(GET, 1)) for number in range(1000, 2000))
    case = load(tmp_path, {"dump": dump(*map(waiter, range(10, 300)), *crowd, waiter(2000))})
    kept = case.goroutines.drop_nulls("arguments")["id"].to_list()
    assert [each for each in kept if each >= 10] == [*range(10, 300), *range(1000, 1100), 2000]


def test_only_repeats_of_a_crash_are_shortened_and_each_is_a_problem(tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "_PENDING_BYTES", 1000)
    monkeypatch.setattr(crash_loops, "MOST_GOROUTINES", 5)
    monkeypatch.setattr(crash_loops, "WHOLE_DUMPS", 2)

    def crash(line, *others):
        stacks = [goroutine(1, "running", frame(GET, line)), holder(7), holder(8), *others]
        return "\n".join(["panic: lost", *stacks]).splitlines()

    crashes = [crash(1), crash(1), crash(1), crash(2), crash(1, waiter(20)), crash(1)]
    files = {
        f"namespaces/shop/pods/web-{number}/app/app/logs/previous.log": [
            pod_log(number, line) for line in lines
        ]
        for number, lines in enumerate(crashes)
    }
    case = load(tmp_path, files)
    dumps = case.sql("select path, goroutines, truncated from dumps order by path")
    assert dumps["goroutines"].to_list() == [3, 3, 1, 3, 4, 1]
    assert [each.path for each in case.problems] == dumps.filter("truncated")["path"].to_list()
    assert "analyze this file alone" in case.problems[0].message
