import pytest
from dumps import GET, dump, frame, goroutine
from support import SAMPLES, alarms, check, found, journal, klog, load

import analyzer

RULE = "go-crash"
STACK = goroutine(
    9, "running", frame("panic", 770, file="/go/src/runtime/panic.go"), frame(GET, 44)
)
PANIC = f"panic: runtime error: index out of range [5] with length 3\n\n{STACK}"


@pytest.mark.parametrize("text", [PANIC, f"fatal error: concurrent map writes\n\n{STACK}"])
def test_hit(tmp_path, text):
    (finding,) = alarms(load(tmp_path, {"app.log": text}), RULE)
    assert finding.facts["message"] == text.splitlines()[0]
    assert (finding.facts["function"], finding.facts["goroutine"]) == ("store.(*Cache).Get", 9)


def test_hit_again_and_again_is_one_finding(tmp_path):
    lines = [
        journal(20 * run, line.replace("[5]", f"[{5 + run}]"), pid=900 + run)
        for run in range(3)
        for line in PANIC.splitlines()
    ]
    (finding,) = alarms(load(tmp_path, {"journal": lines}), RULE)
    assert (finding.facts["crashes"], finding.severity) == (3, "high")
    assert (finding.facts["program"], finding.subject.node) == ("kubelet", "worker-1")


@pytest.mark.parametrize(
    "text",
    [
        f"{klog(0, 'leaderelection lost', 'F')}\n{STACK}",
        f"SIGQUIT: quit\nPC=0x46e2a1 m=0 sigcode=0\n\n{dump()}",
        f"2024/03/05 10:00:00 http: panic serving 192.0.2.1:4000: oops\n{STACK}",
    ],
    ids=["fatal log", "asked for", "recovered"],
)
def test_near_miss(tmp_path, text):
    assert not found(load(tmp_path, {"app.log": text}), RULE)


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_missing_input():
    assert check(analyzer.load(SAMPLES / "revision-storm"), RULE).status == "not_checked"
