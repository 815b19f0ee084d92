import pytest
from dumps import CAPTURES, GET, dump, frame, goroutine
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


HANGS = CAPTURES / "hanging_tests"
WORKERS = (HANGS / "workers.txt").read_text()


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("callback.txt", "TestCallback timed out after 3s, blocked at hang_test.go:24"),
        ("workers.txt", "TestWorkers/unread_results timed out after 3s, blocked at hang_test.go:45"),
        ("workers.json", "TestWorkers/unread_results timed out after 3s, blocked at hang_test.go:45"),
        ("workers-go1.19.txt", "TestWorkers timed out after 3s, blocked at hang_test.go:45"),
        ("slow.txt", "TestSlow timed out after 3s, at hang_test.go:57"),
    ],
)  # fmt: skip
def test_a_timeout_names_the_test_and_its_line(name, title):
    (finding,) = alarms(analyzer.load(HANGS / name), RULE)
    assert finding.title == title


@pytest.mark.parametrize(
    "prefix", ["2024-03-05T10:00:00.1234567Z ", "unit\tRun tests\t2024-03-05T10:00:00.1234567Z ", "[10:00:00] "]
)  # fmt: skip
def test_a_timeout_in_a_ci_log(tmp_path, prefix):
    case = load(tmp_path, {"ci.log": [prefix + line for line in WORKERS.splitlines()]})
    assert alarms(case, RULE)[0].facts["tests"] == ["TestWorkers/unread_results"]
    assert alarms(case, "channel-blocked")


def test_a_test_that_had_just_begun_is_not_called_hung(tmp_path):
    case = load(tmp_path, {"ci.log": WORKERS.replace("after 3s", "after 10m0s")})
    (finding,) = case.findings
    assert "blocked" not in finding.title
    assert "Earlier tests" in finding.why


def test_a_timeout_without_the_tests_goroutine_still_names_it(tmp_path):
    (finding,) = alarms(load(tmp_path, {"ci.log": WORKERS.partition("goroutine 1 ")[0]}), RULE)
    assert finding.title == "TestWorkers/unread_results timed out after 3s"


def test_a_panic_without_its_stack_is_a_lead(tmp_path):
    lines = [journal(0, klog(0, "started")), journal(1, PANIC.splitlines()[0])]
    (finding,) = found(load(tmp_path, {"journal": lines}), RULE)
    assert (finding.confidence, finding.facts["program"]) == ("possible", "kubelet")


def test_a_dump_of_a_running_process_does_not_clear_it(tmp_path):
    assert check(load(tmp_path, {"dump": dump()}), RULE).status == "not_checked"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_missing_input():
    assert check(analyzer.load(SAMPLES / "revision-storm"), RULE).status == "not_checked"
