"""How many threads Polars gets."""

import os
import subprocess
import sys

import pytest
from support import SAMPLES, write

from analyzer.cli import tuning


@pytest.mark.parametrize(
    ("paths", "chosen", "threads"),
    [
        (["small"], None, "1"),
        (["small"], "4", "4"),
        (["large"], None, None),
        (["small", "large"], None, None),
        (["small/a/one.log"], None, None),  # As an archive, it would hold far more.
        (["many"], None, None),
        (["-"], None, None),
    ],
)
def test_only_a_small_input_gets_one_thread(tmp_path, monkeypatch, paths, chosen, threads):
    write(tmp_path, {"small/a/one.log": "x" * 99, "large/a/1": "x" * 60, "large/b/2": "x" * 60})
    write(tmp_path, {f"many/{number}": "" for number in range(3)})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tuning, "_SMALL_INPUT_BYTES", 100)
    monkeypatch.setattr(tuning, "_MOST_FILES", 2)
    monkeypatch.setattr(os, "environ", {"POLARS_MAX_THREADS": chosen} if chosen else {})

    tuning.tune_threads(paths)

    assert os.environ.get("POLARS_MAX_THREADS") == threads


def test_the_choice_is_made_before_polars_is_imported():
    report = "atexit.register(lambda: print(sys.modules['polars'].thread_pool_size()))"
    script = f"import atexit, sys; from analyzer.cli import main; {report}; main()"
    environment = {k: v for k, v in os.environ.items() if k != "POLARS_MAX_THREADS"}

    command = [sys.executable, "-c", script, "analyze", SAMPLES / "healthy"]
    output = subprocess.check_output(command, env=environment, text=True)

    assert output.endswith("\n1\n")
