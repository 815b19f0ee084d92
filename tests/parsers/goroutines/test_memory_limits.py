"""What is dropped from huge dumps and from crash loops. The dumps are synthetic."""

import pytest
from dumps import GET, dump, frame, goroutine, holder, waiter
from support import klog, load, pod_log

from analyzer.parsers.goroutines import memory_limits, store
from analyzer.sources import limits


def test_a_huge_dump_keeps_the_arguments_of_waiters_and_of_a_few_others(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_LARGEST_BATCH", 8)
    monkeypatch.setattr(memory_limits, "_MOST_WITH_ARGUMENTS", 1)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 16 << 10)
    crowd = (goroutine(number, "select", frame(GET, 1)) for number in range(1000, 2000))
    case = load(tmp_path, {"dump": dump(*map(waiter, range(10, 300)), *crowd, waiter(2000))})
    kept = case.goroutines.drop_nulls("arguments")["id"].to_list()
    assert [each for each in kept if each >= 10] == [*range(10, 300), *range(1000, 1100), 2000]


def test_only_repeats_of_a_crash_are_shortened_and_each_is_a_problem(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_BATCH", 2)
    monkeypatch.setattr(memory_limits, "_MOST_GOROUTINES", 5)
    monkeypatch.setattr(memory_limits, "_WHOLE_DUMPS", 2)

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


@pytest.mark.parametrize(
    ("others", "partial"),
    [
        (
            [holder(7)],
            {"channel-blocked", "deadlock", "http-stall", "lock-contention", "throttled-lock"},
        ),
        ([], set()),
    ],
)
def test_a_shortened_dump_makes_partial_only_the_checks_that_need_its_goroutines(
    tmp_path, monkeypatch, others, partial
):
    crash = "\n".join(["panic: lost", goroutine(1, "running", frame(GET, 1)), *others])
    lines = [*(klog(20 * number, "synced") for number in range(60)), *crash.splitlines()]
    files = {
        f"namespaces/shop/pods/web-{pod}/app/app/logs/previous.log": [
            pod_log(20 * min(number, 60) + pod, line) for number, line in enumerate(lines)
        ]
        for pod in range(6)
    }
    whole = {each.rule for each in load(tmp_path, files).checks if not each.partial}
    monkeypatch.setattr(store, "_BATCH", 2)
    monkeypatch.setattr(memory_limits, "_MOST_GOROUTINES", 1)
    monkeypatch.setattr(memory_limits, "_WHOLE_DUMPS", 2)
    case = load(tmp_path, files)
    assert bool(case.problems) == bool(others)
    assert {each.rule for each in case.checks if each.partial} & whole == partial
