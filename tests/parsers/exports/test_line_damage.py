"""Lines that a terminal wrapped or a pager cut. All lines are synthetic."""

import textwrap

import pytest
from support import journal, klog, load, write

from analyzer.parsers.pipeline import read_case
from analyzer.schema.inputs import PROBLEMS
from analyzer.schema.logs import Message
from analyzer.sources.inputs import Inputs

SLOW = Message("slow", ("pump was slow",), fields={"pump": r"name\W+(\w+)", "end": "(the end)$"})


def read(folder, content):
    return read_case(Inputs([write(folder, {"export": content})]), [SLOW], year=2024)


def hard_wrap(line, width):
    return [line[start : start + width] for start in range(0, len(line), width)]


@pytest.mark.parametrize("wrap", [hard_wrap, textwrap.wrap])
def test_wrapped_lines_are_joined(tmp_path, wrap):
    words = ["a " * n + "very long sentence, " * n for n in range(2, 7)]
    log = [klog(n, f"{some}pump was slow name=p{n} {some}the end") for n, some in enumerate(words)]
    log = [" ".join(line.split()) for line in log]
    lines = [part for line in log for part in wrap(line, 80)]
    hits = read(tmp_path, lines).hits[SLOW]

    assert hits.select("pump", "end").rows() == [(f"p{n}", "the end") for n in range(5)]
    assert all(text in lines[line - 1] for line, text in hits.select("line", "text").rows())


def test_repeated_records_show_a_wrap_at_any_width_but_a_stack_is_not_joined(tmp_path):
    line = klog(0, "long " * 5 + "pump was slow name=a the end")
    wrapped = read(tmp_path, 2 * hard_wrap(line, 72)).hits[SLOW]
    assert wrapped.select("line", "end").rows() == [(1, "the end"), (3, "the end")]
    with_stacks = read(tmp_path, 2 * [line, "goroutine 1 [running]:"]).hits[SLOW]
    assert with_stacks["end"].to_list() == ["the end"] * 2


def test_the_line_after_the_longest_record_is_not_joined_to_it(tmp_path):
    lines = [klog(0, "x"), klog(1, "pump was slow " + "and slow " * 5), "the end"]
    assert read(tmp_path, lines).hits[SLOW]["end"].to_list() == [None]


@pytest.mark.parametrize("cut", [lambda x: x[:119] + ">", lambda x: f"{x[:105]}...{x[-12:]}"])
def test_lines_cut_by_a_pager_are_a_problem(tmp_path, cut):
    lines = [cut(journal(n, klog(n, "long" * 40))) for n in range(0, 900, 30)] + [journal(901, "a")]
    case = load(tmp_path, {"kubelet.log": lines})

    assert "--no-pager" in case.problems[0].message
    assert "clear" not in {each.status for each in case.checks}


def test_lines_that_end_in_a_bracket_are_not_cut(tmp_path):
    lines = [klog(0, "a long line that ends in err=<nil>"), klog(1, "short")]
    assert read(tmp_path, lines).frames[PROBLEMS].is_empty()
