"""Namespaces, and the service accounts, config maps and secrets that their pods use."""

import re
from collections.abc import Iterator

from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import Details, GetTable, Kind, Ref
from analyzer.kinds.patterns import DIGITS
from analyzer.kinds.values import get_map, text
from analyzer.schema.rollouts import REVISIONS
from analyzer.schema.table import TEXTS, Row

REVISION_STATUS = re.compile(r"revision-status-(\d{1,9})")

NAMESPACES = Kind(
    "Namespace",
    "Namespaces.",
    short=["ns"],
    namespaced=False,
    columns={
        "spec_finalizers": Column(
            TEXTS, "`kubernetes`, until all its content has been deleted", "spec.finalizers"
        )
    },
    get=GetTable(
        cells={"STATUS": "Active|Terminating"},
        shared_headers=["NAME STATUS AGE"],
        usual=["NAME STATUS AGE"],
    ),
    describe=["No resource quota.", "Resource Quotas"],
    shapes=["metadata spec.finalizers"],
    conditions=r"Namespace[A-Z]\w+",
)


SERVICE_ACCOUNTS = Kind(
    "ServiceAccount",
    "Service accounts.",
    short=["sa"],
    columns={
        "pull_secrets": Column(
            TEXTS,
            "Image pull secrets",
            "imagePullSecrets[].name",
            describe=("Image pull secrets", lambda names: names.replace(" (not found)", "")),
        )
    },
    refs=[Ref("pull-secret", "Secret", "pull_secrets")],
    get=GetTable(["NAME SECRETS AGE"], {"SECRETS": DIGITS}),
    describe=["Image pull secrets"],
)


def _revision(reason: str | None, config_map: Row) -> Iterator[Row]:
    """Yield the static pod revision that a config map stands for, if it does."""
    if found := REVISION_STATUS.fullmatch(config_map["name"] or ""):
        yield {**config_map, "revision": int(found[1]), "reason": reason}


# Of the data of config maps and secrets, only the reason of a static pod revision is read.
CONFIG_MAPS = Kind(
    "ConfigMap",
    short=["cm"],
    details=[
        Details(
            REVISIONS,
            lambda fields, row: _revision(text(get_map(fields, "data").get("reason")), row),
            get=lambda _, row: _revision(None, row),
        )
    ],
    get=GetTable(
        ["NAME DATA AGE"],
        {"NAME": r"\S+", "DATA": DIGITS},
        headerless=[
            (f"{scope}NAME DATA AGE", {"NAME": r"revision-status-[0-9]+"})
            for scope in ("", "NAMESPACE ")
        ],
    ),
    describe=["Data"],
    shapes=["metadata data.revision"],
)

SECRETS = Kind(
    "Secret",
    get=GetTable(["NAME TYPE DATA AGE"], {"DATA": DIGITS}),
    describe=["Type, Data"],
    shapes=["metadata data type"],
)
