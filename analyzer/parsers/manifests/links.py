"""Links between objects that can be made only when all files have been read."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TypeAlias

import polars as pl

from analyzer.kinds import OBJECTS, PODS, Kind
from analyzer.kinds.declaration import plural_of
from analyzer.kinds.selectors import matches, required_labels
from analyzer.kinds.values import as_map
from analyzer.schema.objects import CONDITIONS, EVENTS, OBJECT_LISTS, OBJECT_REFS, OBJECT_SEEN
from analyzer.schema.table import Row, Table

_Pod: TypeAlias = tuple[str, dict[str, str]]
"""A pod's name and labels."""

_KIND_COLUMNS = {
    OBJECTS: "kind",
    CONDITIONS: "kind",
    EVENTS: "kind",
    OBJECT_LISTS: "kind",
    OBJECT_REFS: "to_kind",
}


def with_stated_kinds(frames: Mapping[Table, pl.DataFrame]) -> dict[Table, pl.DataFrame]:
    """Replace a kind that was guessed from `certificaterequests` by a manifest's spelling."""
    if OBJECTS not in frames:
        return dict(frames)
    forms = frames[OBJECTS]["kind", "form"].unique().rows()
    stated = {kind for kind, form in forms if form != "table"}
    spellings = {plural_of(kind.lower()): kind for kind in sorted(stated)}
    respelled = dict(frames)
    for table, column in _KIND_COLUMNS.items():
        used = set(frames[table][column].unique()) if table in frames else set()
        guessed = used - stated - {None}
        if changes := {x: spelling for x in guessed if (spelling := _spelling(x, spellings))}:
            respelled[table] = frames[table].with_columns(pl.col(column).replace(changes))
    return respelled


def _spelling(guessed: str, by_plural: Mapping[str, str]) -> str | None:
    return by_plural.get(plural_of(guessed.lower())) or by_plural.get(f"{guessed.lower()}s")


def selector_matches(frames: Mapping[Table, pl.DataFrame]) -> list[Row]:
    """Return a reference to each pod that the selector of a service or a budget matches."""
    selecting = [table for table in frames if isinstance(table, Kind) and table.selects_pods]
    if not selecting or PODS not in frames:
        return []
    # Each pod is listed under each of its labels, and under "" for selectors that require none.
    pods: defaultdict[tuple[str | None, str], list[_Pod]] = defaultdict(list)
    for namespace, name, labels in frames[PODS]["namespace", "name", "labels"].rows():
        if labels is not None:
            pod = name, as_map(labels)
            for label in {"", *labels}:
                pods[namespace, label].append(pod)

    def candidates(row: Row) -> list[_Pod]:
        labels = "", *required_labels(row["selector"])
        return min((pods[row["namespace"], each] for each in labels), key=len)

    return [
        {
            **row,
            "kind": kind.kind,
            "relation": "selects",
            "to_kind": PODS.kind,
            "to_namespace": row["namespace"],
            "to_name": name,
        }
        for kind in sorted(selecting, key=lambda each: each.kind)
        for row in frames[kind][[*OBJECT_SEEN, "namespace", "name", "selector"]].rows(named=True)
        if row["selector"] is not None
        for name, labels in candidates(row)
        if matches(row["selector"], labels)
    ]
