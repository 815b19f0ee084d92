"""The command: its options, its file, and how it ends on a cluster that is sick."""

import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from fake_cluster import DUMP, is_running, node, pod
from gating import whystuck
from support import check

import analyzer


def collect(fake, *options):
    return whystuck("collect", fake.archive, "--client", fake.kubectl, *options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_it_names_the_cluster_and_stays_with_it(fake):
    result = collect(fake, "--kubeconfig", "my config")

    assert "reading https://api.example.invalid:6443 (context lab) with" in result.stderr
    assert f"Next: whystuck analyze {fake.archive}" in result.stdout
    first, *others = fake.commands
    assert first == "--kubeconfig=my config config view --minify --output=json"
    assert {each.partition("/")[0] for each in others} == {
        "--kubeconfig=my config --context=lab get --raw "
    }
    assert fake.archive.stat().st_mode & 0o777 == 0o600


def test_oc_is_preferred_and_kubectl_will_do(fake, monkeypatch):
    monkeypatch.setenv("PATH", str(fake.folder))
    assert "kubectl was not found" in whystuck("collect", fake.archive).stderr
    monkeypatch.setenv("PATH", str(fake.kubectl.parent))
    assert "\nkubectl get --raw /version\n" in analyzer.collect_commands()
    fake.kubectl.with_name("oc").symlink_to(fake.kubectl)
    assert "\noc get --raw /version\n" in analyzer.collect_commands()


@pytest.mark.parametrize("is_link", [False, True])
def test_a_file_that_exists_is_not_replaced(fake, is_link):
    fake.archive.symlink_to("elsewhere") if is_link else fake.archive.write_text("mine")

    result = collect(fake)

    assert (result.exit_code, fake.commands) == (2, [])
    assert "exists already" in result.stderr
    assert not fake.archive.exists() if is_link else fake.archive.read_text() == "mine"


@pytest.mark.parametrize(
    ("url", "script", "message"),
    [
        ("config", "echo 'error: current-context must exist' >&2; exit 1", "current-context must"),
        ("/version", "echo 'The connection was refused' >&2; exit 1", "connection was refused"),
        ("/version", "echo 'error: You must be logged in' >&2; exit 1", "must be logged in"),
        ("/version", "echo '<html>'", "not that of a Kubernetes API server"),
        ("/version", "sleep 600", "no answer in 2 s"),
    ],
)
def test_a_cluster_that_cannot_be_reached_leaves_no_file(fake, monkeypatch, url, script, message):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    fake.script(url, script)

    result = collect(fake, "--timeout=2")

    assert (result.exit_code, fake.archive.exists()) == (2, False)
    assert message in result.stderr


def test_it_fails_if_every_list_does(fake):
    fake.fail("*limit=*", "InternalError", "etcdserver: no leader")

    result = collect(fake)

    assert result.exit_code == 3
    assert "no leader" in result.stderr
    assert "no leader" in check(analyzer.load(fake.archive), "image-pull").reason


def test_a_hung_call_costs_only_itself(fake):
    fake.lists("nodes", node("alpha"))
    fake.hang("*/pods[?]*")

    case = fake.case(timeout=3)

    assert case.nodes["name"].to_list() == ["alpha"]
    for rule, lacks in (("image-pull", "no pods"), ("etcd-slow-disk", "no etcd log")):
        assert check(case, rule).reason == f"{lacks}: collecting pods timed out (no answer in 3 s)"
    assert check(case, "claim-unbound").reason == "no persistent volume claims"
    [sleeper] = fake.sleepers
    wait_until(lambda: not is_running(sleeper))


def test_progress_reaches_its_total(fake):
    steps = []
    fake.collect(progress=lambda *step: steps.append(step))

    assert steps[-1] == (len(fake.requested("limit=")),) * 2


@pytest.mark.parametrize(
    ("number", "hung", "when"),
    [
        (signal.SIGINT, "*limit=*", lambda fake: len(fake.sleepers) == 4),
        (signal.SIGTERM, "nothing", lambda fake: fake.requested("/logs/")),
    ],
    ids=["ctrl-c-while-calls-hang", "kill-between-dumps"],
)
def test_an_interrupt_leaves_a_readable_archive(fake, number, hung, when):
    fake.hang(hung)
    fake.lists("pods", pod("web"))
    fake.answer("*/debug/pprof/*", DUMP)
    command = [Path(sys.executable).with_name("whystuck"), "collect", fake.archive, "--node=alpha"]
    with subprocess.Popen(
        [*command, "--client", fake.kubectl, "--timeout=60", "--interval=60"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: when(fake))
        finally:
            process.send_signal(number)
        assert "holds what was read so far" in process.stderr.read()

    assert process.returncode == 130
    assert len(fake.sleepers) <= 4
    wait_until(lambda: not any(map(is_running, fake.sleepers)))
    case = analyzer.load(fake.archive)
    assert case.pods["name"].to_list() == ["web"]
    assert case.problems
    assert all("was interrupted" in each.message for each in case.problems)


@pytest.mark.parametrize("scope", [(), ("-n", "shop")])
def test_a_dry_run_runs_nothing_and_shows_every_command(fake, scope):
    options = ("--context=lab", "--node=named", "--interval=0", *scope)
    fake.lists("nodes", node("down", "False"))
    fake.lists("pods", pod("web", "crashing"), pod("etcd-a", namespace="kube-system"))
    fake.answer("*/debug/pprof/*", DUMP)

    printed = collect(fake, *options, "--dry-run").stdout

    assert (fake.commands, fake.archive.exists()) == ([], False)
    commands = [" ".join(shlex.split(x)[1:]) for x in printed.splitlines() if x[0] != "#"]
    forms = [
        re.sub("NAMESPACE|POD|CONTAINER|NODE|VERSION", "[^/]+", re.escape(x)) for x in commands
    ]
    collect(fake, *options)
    assert len(fake.requested(r"/log\?|/proxy/")) == 8
    assert [x for x in fake.commands if not re.fullmatch("|".join(forms), x)] == []
    assert "secrets" not in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--node", "a/../b"], "not the name of a node"),
        (["-n", ""], "not the name of a namespace"),
        (["--context", ""], "the context is empty"),
        (["--interval", "soon"], "not a duration"),
        (["--timeout", "0"], "the timeout must be"),
        (["--rule", "throttled-lok"], "did you mean throttled-lock"),
        (["--rule", "kernel-error"], "the API does not serve what kernel-error needs"),
    ],
)
def test_a_wrong_option_runs_nothing(fake, options, message):
    result = collect(fake, *options)

    assert (result.exit_code, fake.commands, fake.archive.exists()) == (2, [], False)
    assert message in result.stderr


def test_a_damaged_line_of_the_record_costs_only_itself(fake, tmp_path):
    fake.fail("*/pods[?]*", "Forbidden", "no")
    fake.collect()
    header, rest = fake.files()["calls.jsonl"].split("\n", 1)
    (tmp_path / "calls.jsonl").write_text(f'{header}\n{{"part": 3}}\n{rest}{{"part')
    (tmp_path / "version.json").write_text(fake.files()["version.json"])

    case = analyzer.load(tmp_path / "calls.jsonl", tmp_path / "version.json")

    assert sum("cannot be read" in each.message for each in case.problems) == 2
    assert "was refused" in check(case, "image-pull").reason
