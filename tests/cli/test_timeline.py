"""`whystuck timeline`."""

import json

from commands import HANG, run
from support import at

from analyzer.render.text.screen import Screen
from analyzer.render.text.timeline import render_timeline
from analyzer.schema.findings import TIMELINE


def test_timeline_shows_coverage_and_filters():
    text = run("timeline", HANG, "--source", "election", "--source", "coverage").stdout
    assert "Sources cover" in text
    assert "etcd elected etcd-1 in term 3" in text
    assert "finding" not in text
    entries = json.loads(run("timeline", HANG, "--node", "etcd-0", "--format", "json").stdout)[
        "entries"
    ]
    assert {each["node"] for each in entries} == {"etcd-0"}
    assert entries[0].keys() == {
        "time",
        "end",
        "source",
        "node",
        "summary",
        "warning",
        "path",
        "line",
        *("kind", "namespace", "name", "reason", "message", "count"),
    }
    assert "unknown source" in run("timeline", HANG, "--source", "evnt", code=2).stderr


def test_the_timeline_folds_the_like_dumps_of_one_program():
    summaries = ["dump of 1 goroutine of kube-proxy"] * 3 + ["dump of 1 goroutine of kube-dns"]
    entries = TIMELINE.frame(
        {"time": at(n), "source": "dump", "summary": summary, "warning": False}
        for n, summary in enumerate(summaries)
    )
    screen = render_timeline(entries, Screen(), routine=False, cited=False)
    assert "of kube-proxy (x3)" in screen and "of kube-dns\n" in screen
