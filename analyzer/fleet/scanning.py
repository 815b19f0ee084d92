"""`scan`: analyse each path as a case of its own, resuming what an earlier scan left."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from analyzer.engine.plan import Plan, id_list, make_plan
from analyzer.engine.registry import pack_list
from analyzer.errors import UsageError
from analyzer.fleet.executors import run_locally, run_on_dask
from analyzer.fleet.records import RELEASE, Job
from analyzer.fleet.store import MANIFEST, OWN_NAMES, Store, case_digest, code_digest
from analyzer.fleet.summary import Fleet
from analyzer.rulekit.rule import Rule
from analyzer.sources.folders import printable
from analyzer.sources.inputs import STANDARD_INPUT


def scan(
    *paths: str | os.PathLike[str],
    out: str | os.PathLike[str],
    scheduler: str | None = None,
    jobs: int | None = None,
    tz: str | None = None,
    year: int | None = None,
    cluster_version: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    rules: Iterable[str] = (),
    skip: Iterable[str] = (),
    rule_packs: Iterable[str | os.PathLike[str]] = (),
    config: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
    notice: Callable[[str], None] | None = None,
) -> Fleet:
    """Analyse each path as a case, and write `cases.parquet` and `findings.parquet` into `out`.

    The cases run in `jobs` local processes, or on the Dask cluster at `scheduler`. Those that `out`
    already holds are not run again. `progress` is called with the cases done and the cases in all,
    and `notice` with a sentence on what is resumed or redone. The other keywords are `load`'s.

    Raises `UsageError` for a wrong option. A case that cannot be analysed is listed as failed.
    """
    if jobs is not None and (scheduler or jobs < 1):
        raise UsageError("the number of jobs must be 1 or more, and is not for a Dask cluster")
    options: dict[str, Any] = {
        "tz": tz,
        "year": year,
        "cluster_version": cluster_version,
        "since": since,
        "until": until,
        "rules": id_list(rules),
        "skip": id_list(skip),
        "rule_packs": _folders(rule_packs),
        "config": None if config is None else os.path.realpath(config),
    }
    plan = make_plan(**options)
    case_paths = _case_paths(paths, Path(os.path.realpath(out)))
    store = Store(Path(out), _settings(plan, options))
    if notice and store.changed:
        notice(f"changed since the last scan into this folder: {', '.join(store.changed)}")
    outcomes, pending, digests = [], [], []
    for case, path in case_paths:
        job, digest = Job(case, bytes(path), options, RELEASE), case_digest(path)
        if saved := store.saved(job, digest):
            outcomes.append(saved)
        else:
            pending.append(job)
            digests.append(digest)
    if notice and outcomes:
        notice(f"resuming: {len(outcomes):,} of {len(case_paths):,} cases are done")
    if pending:
        run = run_on_dask(pending, scheduler) if scheduler else run_locally(pending, jobs)
        with closing(run):
            for index, outcome in run:
                if outcome.finished:
                    store.save(pending[index], digests[index], outcome)
                outcomes.append(outcome)
                if progress:
                    progress(len(outcomes), len(case_paths))
    fleet = Fleet(outcomes)
    store.publish(fleet.cases, fleet.findings)
    return fleet


def _case_paths(paths: Iterable[str | os.PathLike[str]], out: Path) -> list[tuple[str, Path]]:
    """Return each case's name and absolute path, once even if it was given under several names."""
    names: dict[Path, str] = {}
    results = {out, *(out / name for name in OWN_NAMES)}
    holds_results = os.access(out / MANIFEST, os.F_OK) or not any(out.glob("*"))
    for path in sorted(os.fspath(each) for each in paths):
        if path in (STANDARD_INPUT, ""):
            raise UsageError(f"{path!r} is not a case: each must be a file or a folder")
        resolved = Path(os.path.realpath(path))
        if resolved in results and holds_results:
            continue  # On a second run, `runs/*` also matches `runs/out`.
        if resolved in results or resolved in out.parents:
            raise UsageError(f"the results would be written into the case {printable(path)}")
        names.setdefault(resolved, path)
    if not names:
        raise UsageError("no case was given")
    return [(printable(path), Path(path).absolute()) for path in names.values()]


def _folders(rule_packs: Iterable[str | os.PathLike[str]]) -> list[str]:
    folders = []
    for pack in pack_list(rule_packs):
        if isinstance(pack, Rule):
            raise UsageError(f"{pack.id}: a scan's rules must be in a folder, for workers to load")
        folders.append(os.path.realpath(pack))
    return folders


def _settings(plan: Plan, options: dict[str, Any]) -> dict[str, Any]:
    """Return all that affects a result. For a file that is its content, and not its name."""
    return {
        "whystuck": RELEASE,
        "tz": options["tz"],
        "year": options["year"],
        **asdict(plan.settings),
        "rules": [entry.rule.id for entry in plan.entries],
        "rule_packs": sorted(code_digest(Path(each)) for each in options["rule_packs"]),
    }
