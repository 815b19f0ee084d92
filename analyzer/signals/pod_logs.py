"""Find the logs that belong to a pod, whatever their files are called."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

import polars as pl

from analyzer.kinds import CONTAINER_SPECS
from analyzer.schema.inputs import FILES
from analyzer.schema.row_views import frame_rows
from analyzer.schema.run_ends import EXIT_FORMS, RUN_ENDS
from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject
from analyzer.tables import Tables, signal

_ROTATED = re.compile(r"/rotated/|\.log\.\d")
_FILE_SUFFIXES = re.compile(r"(?:(?:^|[._-])(?:logs?|txt|out|gz|prev|previous|current))+$")


def log_ends(pod: KubeObject, container: str | None) -> list[Row]:
    """Return the ends of a container's logs, by the most exact name that any log has."""
    by_name = _ends_by_name(pod.snapshot.tables)
    for name, is_exact in _names(pod, container) if by_name else ():
        if found := [
            row
            for row in by_name.get(_with_dashes(name), ())
            if None in (row["namespace"], pod.namespace) or row["namespace"] == pod.namespace
            if None in (row["container"], container) or row["container"] == container
            # The log of a healthy replica or container has no reason to end in an exit.
            if row["form"] in EXIT_FORMS
            or not _may_be_of_another(pod, container, row, name, is_exact=is_exact)
        ]:
            return found
    return _beside_in_paste(pod, by_name)


def _names(pod: KubeObject, container: str | None) -> Iterator[tuple[str, bool]]:
    """Yield the names that its log may have, and whether each is that of this very pod."""
    if not pod.name:
        return
    for name in (pod.name, pod.workload.name, pod.shared_name):
        for start in (f"{pod.namespace}-{name}", str(name)):
            yield from ((each, name == pod.name) for each in (f"{start}-{container}", start))


def _may_be_of_another(
    pod: KubeObject, container: str | None, row: Row, name: str, *, is_exact: bool
) -> bool:
    """Return True if a log may be that of a healthy replica, or of another container."""
    if not is_exact and pod.workload.ready_pods:
        return True
    # Without a container's name, kubectl gives the log of the first one.
    first = next((x["container"] for x in pod.rows(CONTAINER_SPECS) if not x["init"]), None)
    is_named = row["container"] or name.endswith(f"-{container}")
    return not is_named and None not in (container, first) and container != first


def _beside_in_paste(pod: KubeObject, by_name: Mapping[str, list[Row]]) -> list[Row]:
    """Return a failure that was pasted with no command, if only this pod there has restarted."""
    rows = by_name.get(pod["path"], []) if pod["restarts"] else []
    listed = pod.snapshot.listed("Pod") if rows else ()
    restarted = (each for each in listed if each["restarts"] and each["path"] == pod["path"])
    return rows if list(islice(restarted, 2)) == [pod] else []


@signal()
def _ends_by_name(tables: Tables) -> dict[str, list[Row]]:
    """Return the ends of logs by their pod or workload, or else by their file's name or path."""
    found: defaultdict[str, list[Row]] = defaultdict(list)
    with_objects = set(tables.where(FILES, pl.col("kind").str.contains("paste|objects"))["path"])
    for row in frame_rows(tables.where(RUN_ENDS, ~pl.col("in_journal"))):
        if _ROTATED.search(row["path"]):
            continue
        if stated := row["pod"] or row["workload"]:
            found[_with_dashes(stated)].append(row)
        elif row["path"] not in with_objects:
            folder, file = f"/{row['path']}".split("/")[-2:]
            stem = _FILE_SUFFIXES.sub("", file)
            for name in {stem or folder, f"{folder}-{stem}"}:
                found[_with_dashes(name)].append(row)
        elif row["form"] in EXIT_FORMS:
            found[row["path"]].append(row)
    return dict(found)


def _with_dashes(name: str) -> str:
    return re.sub(r"[._]", "-", name)
