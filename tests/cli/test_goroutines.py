import json

import pytest
from click.testing import CliRunner
from dumps import CAPTURES, OTHER, captured, dump, frame, goroutine, holder, named, waiter
from support import SAMPLES, write

from analyzer.cli import main

REFLECTOR = frame("k8s.io/client-go/tools/cache.(*Reflector).watch", 400)


@pytest.fixture
def run(tmp_path):
    def moment(senders, uptime):
        leaked = (goroutine(n, "chan send", frame("main.reply", 5)) for n in range(100, senders))
        idle = (goroutine(n, "select", REFLECTOR, minutes=20) for n in range(30, 60))
        return dump(*idle, holder(7), waiter(20), waiter(21, 3), *leaked, uptime=uptime)

    write(tmp_path, {named(0): moment(110, 30), named(300): moment(150, 35)})
    return lambda *options: CliRunner().invoke(main, ["goroutines", str(tmp_path), *options]).stdout


def test_the_lock_tree_comes_first_and_idle_stacks_are_folded(run):
    screen = run()
    assert screen.index("held by goroutine 7") < screen.index("Stacks")
    assert "Reflector" not in screen
    assert "Reflector" in run("--all")


def test_stacks_are_ranked_by_interest_and_show_growth(run):
    (process,) = json.loads(run("--format", "json"))["processes"]
    groups = [(group["role"], group["counts"]) for group in process["groups"]]
    assert groups[:3] == [("holder", [1, 1]), ("waiter", [2, 2]), ("growing", [10, 50])]
    assert groups[-1] == ("idle", [30, 30])


@pytest.mark.parametrize(
    ("options", "count"),
    [(["--state", "chan send"], 50), (["--minutes", "5"], 33), (["--grep", "BACKOFF"], 1)],
)
def test_filters(run, options, count):
    (process,) = json.loads(run("--format", "json", *options))["processes"]
    assert sum(group["count"] for group in process["groups"]) == count


def test_the_json_keeps_its_fields(run):
    document = json.loads(run("--format", "json"))
    process = document["processes"][0]
    lock, group = process["locks"][0], process["groups"][0]
    assert document["schema"] == 1
    assert {*process} >= {"program", "node", "dumps", "locks", "groups"}
    assert {*lock} >= {"lock", "name", "basis", "waits_for", "cycle", "holder", "reason", "waiters"}
    assert {*group} >= {"role", "count", "counts", "state", "activity", "ids", "line", "frames"}


def test_a_goroutine_with_the_holders_stack_is_not_called_a_holder(tmp_path):
    write(tmp_path, {"dump": dump(holder(7), holder(8, cache=OTHER), waiter(20))})
    screen = " ".join(CliRunner().invoke(main, ["goroutines", str(tmp_path)]).stdout.split())
    assert "held by goroutine 7" in screen
    assert "id 7 8; only those named above are holders" in screen


@pytest.mark.parametrize(
    ("path", "roles"),
    [
        (captured("stop_waits_for_sender"), ["stuck", "blocked", "dumper"]),
        (CAPTURES / "hanging_tests/slow.txt", ["blocked", "blocked", "blocked", "dumper"]),
        (CAPTURES / "leak_profiles/result_unread/leaks.txt", ["stuck", "dumper"]),
    ],
)
def test_waits_come_before_the_dumper_and_a_send_is_not_active(path, roles):
    result = CliRunner().invoke(main, ["goroutines", str(path), "--format", "json"])
    (process,) = json.loads(result.stdout)["processes"]
    assert [group["role"] for group in process["groups"]] == roles


def test_an_empty_leak_profile_says_that_go_found_no_leak():
    path = CAPTURES / "leak_profiles/idle_workqueue/leaks.grouped.txt"
    result = CliRunner().invoke(main, ["goroutines", str(path)])
    assert (result.exit_code, result.stdout) == (
        0,
        "Go's leak detector found no leaked goroutine.\n",
    )


def test_input_without_a_dump_says_what_is_accepted():
    result = CliRunner().invoke(main, ["goroutines", str(SAMPLES / "revision-storm")])
    assert result.exit_code == 3
    assert "SIGQUIT" in result.stderr
