"""A real scheduler and two workers, on loopback."""

import subprocess
from pathlib import Path

import pytest
from gating import ONLY, ONLY_OPTIONS, chatter, order
from support import write

import analyzer

pytest.importorskip("distributed")

SCHEDULER = """
import asyncio, pathlib, distributed
async def serve():
    loopback = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Scheduler(dashboard=False, **loopback) as scheduler:
        pathlib.Path("draft").write_text(scheduler.address)
        pathlib.Path("draft").rename("address")
        await scheduler.finished()
asyncio.run(serve())
"""
WORKER = (
    *("-m", "distributed.cli.dask_worker", "--no-nanny", "--nthreads", 1, "--no-dashboard"),
    *("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"),
)


def test_killing_a_worker_loses_and_doubles_nothing(ledger, python, eventually, monkeypatch):
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(Path.cwd()))
    (hold := Path("hold").absolute()).touch()
    paths = [f"run-{number}" for number in range(6)]
    for number, path in enumerate(paths):
        orders = [order("wait", hold), order("high", f"worker-{number}", seconds=number)]
        write(Path(path), {"app.log": [*chatter(), *orders]})
    write(Path("fatal"), {"app.log": [*chatter(), order("wait", hold), order("die")]})
    write(Path("junk"), {"notes.txt": "Nothing to see here.\n"})
    paths += ["fatal", "junk"]

    python("-c", SCHEDULER)
    eventually(Path("address").exists)
    address = Path("address").read_text()
    Path("elsewhere").mkdir()
    doomed, survivor = (python(*WORKER, address, cwd="elsewhere") for _ in range(2))
    arguments = "fleet", *paths, "--out", "dask", "--scheduler", address, *ONLY_OPTIONS
    client = python(
        "-c", "from analyzer.cli import main; main()", *arguments, stdout=subprocess.PIPE
    )

    eventually(lambda: {parent for _, parent, _ in ledger.runs()} == {doomed.pid, survivor.pid})
    interrupted = next(name for name, parent, _ in ledger.runs() if parent == doomed.pid)
    doomed.kill()
    doomed.wait()
    hold.unlink()
    eventually(lambda: client.poll() is not None)

    assert (interrupted, survivor.pid) in {run[:2] for run in ledger.runs()}
    assert survivor.poll() is None, "a fatal case must not take its worker along"
    local = analyzer.scan(*paths, out="local", jobs=1, **ONLY)
    assert local.findings["name"].to_list() == [f"worker-{number}" for number in range(6)]
    assert client.communicate()[0].decode() == local.render()
    for name in ("cases.parquet", "findings.parquet"):
        assert Path("dask", name).read_bytes() == Path("local", name).read_bytes()
