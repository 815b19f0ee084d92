"""Claims, volumes, storage classes and attachments."""

import re
from typing import Any

from analyzer.kinds import selectors
from analyzer.kinds.columns import NOT_SHOWN, Column, Source, annotation
from analyzer.kinds.declaration import GetTable, Kind, Ref
from analyzer.kinds.forms import Description
from analyzer.kinds.patterns import CAMEL_CASE, KIND_PREFIX, NAME
from analyzer.kinds.values import Fields, get_map, namespaced_name, text, texts
from analyzer.schema.table import FLAG, TEXT, TEXTS, TIME

_ACCESS_MODES = {
    "RWO": "ReadWriteOnce",
    "ROX": "ReadOnlyMany",
    "RWX": "ReadWriteMany",
    "RWOP": "ReadWriteOncePod",
}
_SIZE = r"[0-9][0-9.]*(?:[KMGTPE]i?|[km])?"
_CELLS = {
    "STATUS": CAMEL_CASE,
    "CAPACITY": f"(?:{_SIZE})?",
    "ACCESSMODES": "(?:R[A-Z,]+)?",
    "STORAGECLASS": f"(?:{NAME})?",
    "VOLUMEATTRIBUTESCLASS": f"(?:<unset>|{NAME})",
    "VOLUMEMODE": "(?:Filesystem|Block|<unset>)",
}
_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"


def _access_modes(listed: str) -> list[str]:
    return [_ACCESS_MODES.get(mode, mode) for mode in texts(listed)]


def _once_bound(key: str) -> Source:
    """Return the source of a claim's access modes, which kubectl prints only once it is bound."""
    return key, lambda listed: _access_modes(listed) or NOT_SHOWN


def _storage_class(fields: Fields) -> Any:
    annotated = get_map(fields, "metadata", "annotations").get(_BETA_CLASS)
    return annotated or get_map(fields, "spec").get("storageClassName")


def _described_affinity(description: Description) -> Any:
    """Return terms such as `zone in [a, b]` in the syntax of a selector."""
    if "Node Affinity" not in description:
        return NOT_SHOWN
    terms = (term for _, term in description["Node Affinity"]["Required Terms"].children)
    return [",".join(map(_requirement, term.items)) for term in terms]


def _requirement(described: str) -> str:
    key, _, rest = described.partition(" ")
    operator, _, listed = rest.partition(" ")
    return selectors.requirement(key, operator, texts(listed.strip("[]")))


def _is_default(annotations: Any) -> bool:
    keys = (f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta."))
    return any(text(get_map(annotations).get(key)) == "true" for key in keys)


def _volume_columns(modes_described: Source, modes_listed: Source) -> dict[str, Column]:
    return {
        "storage_class": Column(
            TEXT, "Storage class", _storage_class, describe="StorageClass", get="STORAGECLASS"
        ),
        "access_modes": Column(
            TEXTS,
            "Access modes, such as `ReadWriteOnce`",
            "spec.accessModes",
            describe=modes_described,
            get=modes_listed,
        ),
        "volume_mode": Column(
            TEXT,
            "`Filesystem` or `Block`",
            "spec.volumeMode",
            describe="VolumeMode",
            get="VOLUMEMODE",
        ),
    }


CLAIMS = Kind(
    "PersistentVolumeClaim",
    "Persistent volume claims.",
    short=["pvc"],
    columns={
        **_volume_columns(_once_bound("Access Modes"), _once_bound("ACCESSMODES")),
        "volume": Column(TEXT, "Its volume", "spec.volumeName", describe="Volume", get="VOLUME"),
        "request": Column(TEXT, "The size that it asks for", "spec.resources.requests.storage"),
        "capacity": Column(
            TEXT,
            "The size that it got",
            "status.capacity.storage",
            describe="Capacity",
            get="CAPACITY",
        ),
        "selector": Column(
            TEXTS, "Labels that its volume must have", ("spec.selector", selectors.label_selector)
        ),
        "provisioner": annotation(
            TEXT, "The provisioner that it waits for", "volume.kubernetes.io/storage-provisioner"
        ),
        "used_by": Column(
            TEXTS,
            "The pods that name it, from `describe`",
            describe=lambda each: each["Used By"].items or each["Mounted By"].items or NOT_SHOWN,
        ),
    },
    refs=[
        Ref("volume", "PersistentVolume", "volume"),
        Ref("storage-class", "StorageClass", "storage_class"),
        Ref("used-by", "Pod", "used_by"),
    ],
    get=GetTable(
        ["NAME STATUS VOLUME CAPACITY"],
        {**_CELLS, "VOLUME": f"(?:{NAME})?"},
        # kubectl prints a capacity, if only `0`, exactly when it prints a volume.
        is_row=lambda cells: bool(cells["VOLUME"]) == bool(cells["CAPACITY"]),
        usual=[
            f"{scope}NAME STATUS VOLUME CAPACITY ACCESSMODES STORAGECLASS{recent} AGE"
            for scope in ("", "NAMESPACE ")
            for recent in (" VOLUMEATTRIBUTESCLASS", "")
        ],
    ),
    describe=["StorageClass, Volume"],
    shapes=["metadata spec.accessModes spec.resources"],
    conditions="FileSystemResizePending|Resizing",
)

PERSISTENT_VOLUMES = Kind(
    "PersistentVolume",
    "Persistent volumes.",
    short=["pv"],
    namespaced=False,
    columns={
        **_volume_columns(("Access Modes", _access_modes), ("ACCESSMODES", _access_modes)),
        "capacity": Column(
            TEXT, "Size", "spec.capacity.storage", describe="Capacity", get="CAPACITY"
        ),
        "claim": Column(
            TEXT,
            "The claim that it is bound to or kept for, as `namespace/name`",
            ("spec.claimRef", namespaced_name),
            describe="Claim",
            get="CLAIM",
        ),
        "reclaim_policy": Column(
            TEXT,
            "`Retain` or `Delete`",
            "spec.persistentVolumeReclaimPolicy",
            describe="Reclaim Policy",
            get="RECLAIMPOLICY",
        ),
        "node_affinity": Column(
            TEXTS,
            "Selectors of which a node must match one",
            ("spec.nodeAffinity.required", selectors.node_selector_terms),
            describe=_described_affinity,
        ),
        "driver": Column(TEXT, "Its CSI driver", "spec.csi.driver", describe="Source.Driver?"),
        "message": Column(TEXT, "Why it is in this phase", "status.message", describe="Message"),
    },
    refs=[
        Ref("claim", "PersistentVolumeClaim", "claim"),
        Ref("storage-class", "StorageClass", "storage_class"),
    ],
    get=GetTable(
        ["NAME CAPACITY RECLAIMPOLICY STATUS"],
        {**_CELLS, "CLAIM": r"(?:\S+/\S+)?", "REASON": f"(?:{CAMEL_CASE})?"},
    ),
    describe=["Reclaim Policy, Claim"],
    shapes=["metadata spec.persistentVolumeReclaimPolicy"],
)

STORAGE_CLASSES = Kind(
    "StorageClass",
    "Storage classes, without their parameters.",
    groups=["storage.k8s.io"],
    short=["sc"],
    namespaced=False,
    columns={
        "provisioner": Column(
            TEXT, "Provisioner", "provisioner", describe="Provisioner", get="PROVISIONER"
        ),
        "binding_mode": Column(
            TEXT,
            "`Immediate` or `WaitForFirstConsumer`",
            "volumeBindingMode",
            describe="VolumeBindingMode",
            get="VOLUMEBINDINGMODE",
        ),
        "is_default": Column(
            FLAG,
            "Whether claims get it by default",
            ("metadata.annotations", _is_default),
            describe="IsDefaultClass",
            get=("NAME", lambda cell: bool(re.search(r"\(default\)$", cell))),
        ),
    },
    get=GetTable(["NAME PROVISIONER"], {"NAME": rf"{KIND_PREFIX}{NAME}(?: \(default\))?"}),
    describe=["IsDefaultClass"],
    shapes=["metadata provisioner"],
)

VOLUME_ATTACHMENTS = Kind(
    "VolumeAttachment",
    "Volume attachments.",
    groups=["storage.k8s.io"],
    namespaced=False,
    columns={
        "attacher": Column(TEXT, "The CSI driver", "spec.attacher", get="ATTACHER"),
        "volume": Column(TEXT, "The volume", "spec.source.persistentVolumeName", get="PV"),
        "node": Column(TEXT, "The node", "spec.nodeName", get="NODE"),
        "attached": Column(FLAG, "Whether it is attached", "status.attached", get="ATTACHED"),
        "attach_error": Column(TEXT, "Why attaching failed", "status.attachError.message"),
        "attach_error_time": Column(TIME, "When it last failed", "status.attachError.time"),
        "detach_error": Column(TEXT, "Why detaching failed", "status.detachError.message"),
        "detach_error_time": Column(TIME, "When it last failed", "status.detachError.time"),
    },
    refs=[Ref("volume", "PersistentVolume", "volume"), Ref("node", "Node", "node")],
    get=GetTable(["NAME ATTACHER PV NODE ATTACHED"], {"ATTACHED": "true|false"}),
    shapes=["metadata spec.attacher"],
)
