"""The bulk parser against the line-by-line one, on synthetic dumps."""

import pytest
from dumps import OTHER, content, dump, holder, waiter
from support import journal, load, pod_log

from analyzer.parsers.goroutines import bulk
from analyzer.parsers.goroutines.store import DumpStore

LOGGED = "I0305 10:00:00.000000 1 a.go:1] Synced"
PADDED = "in goroutine 1 \n\t/src/app/main.go:30 +0x1e\n\ngoroutine 500 "


def tables(case):
    return [case.sql(f"select * from {name}").rows() for name in ("dumps", "goroutines")]


def interrupted(lines):
    """Add log lines, odd headers, a padded line and a second dump, and cut the end."""
    text = "\n".join([*lines[:900], LOGGED, *lines[900:]])
    text = text.replace("goroutine 200 [", f"{LOGGED}\ngoroutine 200 [")
    text = text.replace("goroutine 300 [", "goroutine 300 (x) [")
    text = text.replace("goroutine 400 [", "goroutine 0 [")
    text = text.replace("in goroutine 1\n\t/src/app/main.go:30 +0x1e\n\ngoroutine 500 ", PADDED)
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
    holders = (holder(number, cache=OTHER + 4096 * (number % 50)) for number in range(700, 900))
    text = dump(*map(waiter, range(10, 600)), holder(7), *holders)
    lines = damage(text.replace("[sleep]:", '[sleep] {job: "a]b"}:').splitlines())
    files = {"dump": [PREFIXES[prefix](at, line) for at, line in enumerate(lines)]}
    sizes, add_frame = [], DumpStore.add_frame

    def recorded(store, section, rows):
        sizes.append(len(rows))
        add_frame(store, section, rows)

    monkeypatch.setattr(DumpStore, "add_frame", recorded)
    in_bulk = load(tmp_path, files)
    monkeypatch.setattr(bulk.BulkReader, "runs", lambda *_: [])
    by_line = load(tmp_path, files)
    assert sum(sizes) > 700
    assert tables(in_bulk) == tables(by_line)
    assert content(in_bulk) == content(by_line)
    assert in_bulk.problems == by_line.problems
