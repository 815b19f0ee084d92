"""What all commands share: exit codes, streams, progress and help."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from commands import DRAIN, HANG, run
from support import klog, write


def test_a_missing_path_exits_2_and_unknown_input_exits_3(tmp_path):
    assert "no such file" in run("analyze", tmp_path / "absent", code=2).stderr
    assert "goroutine dumps" in run("analyze", write(tmp_path, {"a": "Hello.\n"}), code=3).stderr


def test_an_internal_error_exits_2_without_a_traceback(monkeypatch):
    monkeypatch.delenv("WHYSTUCK_DEBUG", raising=False)
    monkeypatch.setattr("analyzer.api.loading.read_case", lambda *_, **__: 1 / 0)
    assert "internal error: ZeroDivisionError" in run("analyze", HANG, code=2).stderr


@pytest.mark.parametrize(
    "words",
    [
        ["analyze", "--all"],
        ["analyze", "--format", "json"],
        ["timeline", "--all"],
        ["query", "select * from logs"],
        ["query", "select * from logs", "--format", "csv"],
        ["query", "select * from logs", "--format", "json"],
    ],
)
def test_control_characters_never_reach_the_terminal(tmp_path, words):
    hostile = "\x1bP\x9b2J\x07\u202e"
    write(
        tmp_path,
        {f"{hostile}.log": [klog(0, f"a{hostile}b"), *(klog(n, "filler") for n in range(9))]},
    )
    result = run(*words, tmp_path)
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_a_long_run_shows_progress_on_a_terminal_only():
    script = f"from analyzer.cli import main, output; output._QUIET_SECONDS = 0; main(['analyze', {str(DRAIN)!r}])"
    screen, terminal = pty.openpty()
    result = subprocess.run(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    os.close(terminal)

    assert b"Reading" in os.read(screen, 4096)
    assert b"Reading" not in result.stdout
    assert run("analyze", DRAIN).stderr == ""


def test_ctrl_c_ends_a_wait_for_standard_input(tmp_path):
    with subprocess.Popen(
        [Path(sys.executable).with_name("whystuck"), "analyze", "-"],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdin.write(b"x" * 300_000)  # More than a pipe holds, so it is reading by now.
        process.stdin.flush()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not list(tmp_path.iterdir())


def test_a_mistyped_command_is_refused_and_help_describes_each_in_full():
    assert "No such command" in run("analyse", code=2).stderr
    commands = run("--help").stdout.partition("Commands:\n")[2].splitlines()
    assert len(commands) == 12
    assert not [each for each in commands if each.endswith("...")]


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("query 'select * from logs' {0} --format json | true", 0, ""),
        ("analyze {0} --config absent.toml 2>&1 | true", 2, ""),
        ("analyze {0} --fail-on high >&-", 1, "is high"),
        ("analyze - <&-", 2, "standard input is closed"),
        ("analyze {0} --write-baseline ''", 2, "not the name of a file"),
    ],
)
def test_a_closed_stream_changes_no_exit_code(command, code, said):
    words = f"{Path(sys.executable).with_name('whystuck')} {command.format(HANG)}"
    ended = subprocess.run(["bash", "-o", "pipefail", "-c", words], capture_output=True, text=True)
    assert ended.returncode == code
    assert said in ended.stderr if said else ended.stderr == ""
