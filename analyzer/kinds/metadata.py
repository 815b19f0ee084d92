"""The columns that every kind has, and so the table `objects`."""

import re
from typing import Any

from analyzer.kinds.columns import NOT_SHOWN, Column
from analyzer.kinds.forms import TableRow, time_before
from analyzer.kinds.values import flag, get_maps, parse_age, text
from analyzer.schema.objects import CREATED, NAMED, NOT_SHOWN_COLUMN, OBJECT_SEEN
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, TIME, Table

_ONE_WORD = re.compile(r"[A-Z][A-Za-z]+")


def _created(row: TableRow) -> Any:
    stated = row.get("CREATED") or row.get("CREATEDAT")
    return stated or time_before(row.moment, parse_age(row.get("AGE"))) or NOT_SHOWN


def _phase(row: TableRow) -> Any:
    if "PHASE" in row:
        return row["PHASE"]
    return row["STATUS"] if _ONE_WORD.fullmatch(row.get("STATUS") or "") else NOT_SHOWN


def _is_terminating(row: TableRow) -> Any:
    """Return True if the row shows a deletion. Only some kinds' tables can show one."""
    return True if _phase(row) in ("Terminating", "Deleting") or row.get("DELETED") else NOT_SHOWN


def _terminating_seconds(status: str) -> Any:
    age = parse_age(status.removeprefix("Terminating (lasts ").removesuffix(")"))
    return age.seconds if age else NOT_SHOWN


def _owners(references: Any) -> list[str]:
    """Return the owners as `Kind.group/name`, the controller first."""
    controllers: list[str] = []
    others: list[str] = []
    for owner in get_maps(references):
        if (kind := text(owner.get("kind"))) and (name := text(owner.get("name"))):
            group = (text(owner.get("apiVersion")) or "").rpartition("/")[0]
            found = controllers if flag(owner.get("controller")) else others
            found.append(f"{kind}.{group}/{name}" if group else f"{kind}/{name}")
    return controllers + others


# A manifest as its author wrote it says nothing of these.
SET_BY_THE_CLUSTER = frozenset(
    {"uid", "created", "terminating", "deleted", "generation", "finalizers", "owners"}
)

METADATA = {
    "uid": Column(TEXT, "Its uid", "metadata.uid"),
    "created": Column(
        *CREATED["created"],
        "metadata.creationTimestamp",
        describe="CreationTimestamp",
        get=_created,
    ),
    "age_seconds": Column(
        *CREATED["age_seconds"], get=("AGE", lambda cell: (age := parse_age(cell)) and age.seconds)
    ),
    "age_step_seconds": Column(
        *CREATED["age_step_seconds"],
        get=("AGE", lambda cell: (age := parse_age(cell)) and age.step),
    ),
    "terminating": Column(
        FLAG,
        "Whether its deletion was requested",
        ("metadata.deletionTimestamp", lambda time: text(time) is not None),
        describe=(
            "Status",
            lambda status: status.startswith("Terminating") if status else NOT_SHOWN,
        ),
        get=_is_terminating,
    ),
    "deleted": Column(
        TIME,
        "When deletion was requested; for a pod, the end of its grace period",
        "metadata.deletionTimestamp",
        get="DELETED",
    ),
    "deleted_seconds": Column(
        INTEGER,
        "Time since `deleted`, as `describe` printed it",
        describe=("Status", _terminating_seconds),
    ),
    "generation": Column(INTEGER, "Counts the changes of its spec", "metadata.generation"),
    "observed_generation": Column(
        INTEGER, "The generation that its controller last saw", "status.observedGeneration"
    ),
    "phase": Column(
        TEXT,
        "Phase, or the STATUS cell of a table",
        "status.phase",
        describe=("Status", lambda status: status.partition(" ")[0]),
        get=_phase,
    ),
    "finalizers": Column(
        TEXTS,
        "Finalizers",
        "metadata.finalizers",
        describe=("Finalizers", lambda listed: listed.strip("[]").split()),
    ),
    "labels": Column(
        TEXTS, "Labels, as `key=value`", "metadata.labels", describe="Labels", get="LABELS"
    ),
    "owners": Column(
        TEXTS,
        "Its owners as `Kind/name`, the controller first",
        ("metadata.ownerReferences", _owners),
        describe="Controlled By",
    ),
}

OBJECTS = Table(
    "objects",
    "Objects of every kind but Event: one row for each listing, state and form.",
    {
        **OBJECT_SEEN,
        "group": (TEXT, "API group; empty for the core group"),
        "kind": (TEXT, "Kind; with its group, as in `Node.longhorn.io`, if the name is taken"),
        **NAMED,
        **{name: (column.dtype, column.meaning) for name, column in METADATA.items()},
        **NOT_SHOWN_COLUMN,
    },
)
