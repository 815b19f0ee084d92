"""The tables that `oc get` prints: how each is recognised, and what its cells look like."""

from analyzer.parsers.pastes import table_rows
from analyzer.parsers.pastes.columns import Cells
from analyzer.parsers.pastes.layout import Layout
from analyzer.parsers.pastes.patterns import (
    AGE,
    ISO_DATE,
    MACHINE_PHASE,
    NAME,
    NODE_STATUS,
    REPEATED_AGE,
)


def _or_blank(form: str) -> str:
    return f"(?:{form}|<none>|<nil>)?"


_PROSE, _NUMBER = ".*", "[0-9]+"
_TRUTH = "(?:True|False|Unknown)"
_TIME = f"(?:{ISO_DATE}|<none>|<nil>)"
_WHEN = rf"(?:{REPEATED_AGE}|{ISO_DATE}|[0-9-]{{10}} [0-9:.]+ [+-][0-9]{{4}} \S+|<none>|<nil>)"
_ADDRESS = _or_blank(r"[0-9.,]+|[0-9a-f]*:[0-9a-f:,.]+")
_PHASE = r"[A-Z][a-z]+(?:[A-Z][a-z]+)*"
# What the cloud calls an instance type or a zone: anything that is not a phase or an age.
_CLOUD_WORD = rf"(?:(?!(?:{_PHASE}|{AGE})(?: |$))\S+)?"
_COMMON = {
    "EVENT": "(?:ADDED|MODIFIED|DELETED)",
    "NAMESPACE": NAME,
    "NAME": rf"(?:[a-z0-9.-]+/)?{NAME}",
    "AGE": AGE,
    "LABELS": r"\S*",
    "CREATED": _TIME,
}


_CERTAIN_EVENT = {"NAMESPACE": NAME, "TYPE": "(?:Normal|Warning)", "OBJECT": r"[A-Za-z.]+/\S+"}
EVENTS = Layout(
    "events",
    tuple(f"REASON MESSAGE {mark}" for mark in ("OBJECT", "KIND NAME", "LASTSEEN", "TIME")),
    "NAMESPACE LASTSEEN FIRSTSEEN COUNT TYPE REASON OBJECT KIND NAME SOURCE MESSAGE",
    {
        **_COMMON,
        "NAMESPACE": rf"(?:(?!{AGE} ){NAME})?",
        **dict.fromkeys(("LASTSEEN", "FIRSTSEEN", "AGE", "TIME"), _WHEN),
        "COUNT": rf"(?:{_NUMBER}|<none>)",
        "NAME": r"\S+",
        "TYPE": "(?:Normal|Warning|Error|Info)?",
        "REASON": r"(?!(?:Normal|Warning)(?: |$))[^\s/]*",
        "OBJECT": r"[A-Za-z.]+/\S*|[a-z]+",
        "KIND": r"[A-Z]\w+",
        "SUBOBJECT": r"(?:\S+\{\S*\})?",
        "SOURCE": r"(?:\{[^}]*\}|[^\s,]+, \S+|[a-z][\w./-]*\w)?",
        "MESSAGE": _PROSE,
    },
    table_rows.event,
    bare=tuple(
        (f"{scope}{titles}", _CERTAIN_EVENT)
        for titles in (
            "LASTSEEN TYPE REASON OBJECT SUBOBJECT SOURCE MESSAGE FIRSTSEEN COUNT NAME",
            "LASTSEEN TYPE REASON OBJECT MESSAGE",
            "LASTSEEN FIRSTSEEN COUNT NAME KIND SUBOBJECT TYPE REASON SOURCE MESSAGE",
        )
        for scope in ("", "NAMESPACE ")
    ),
)

DESCRIBED_EVENTS = Layout(
    "events",
    (),
    "TYPE REASON AGE FROM LASTSEEN FIRSTSEEN COUNT MESSAGE",
    {
        **EVENTS.forms,
        "TYPE": "(?:Normal|Warning)",
        "FROM": EVENTS.forms["SOURCE"],
        "SUBOBJECTPATH": EVENTS.forms["SUBOBJECT"],
    },
    table_rows.event,
    bare=(
        ("TYPE REASON AGE FROM MESSAGE", {"AGE": REPEATED_AGE}),
        ("FIRSTSEEN LASTSEEN COUNT FROM SUBOBJECTPATH TYPE REASON MESSAGE", {}),
    ),
)

MACHINES = Layout(
    "machines",
    (
        "NAME PHASE TYPE REGION ZONE",
        "NAME PHASE PROVIDERID",
        "NAME PHASE NODENAME CLUSTER",
        "NAME PHASE CREATED DELETED",
    ),
    "NAMESPACE NAME PHASE AGE NODE NODENAME PROVIDERID CREATED DELETED",
    {
        **_COMMON,
        # Or else the words "waited 5m" would be a machine that has no phase.
        "NAME": rf"(?:[a-z0-9.-]+/)?(?=\S*[-0-9])(?=\S*[a-z]){NAME}",
        "PHASE": _or_blank(_PHASE),
        # Only a zone can be a number; a MachineSet's row has several.
        **dict.fromkeys(("TYPE", "REGION"), rf"(?![0-9]+(?: |$)){_CLOUD_WORD}"),
        "ZONE": _CLOUD_WORD,
        **dict.fromkeys(("NODE", "NODENAME"), _or_blank(rf"(?!{AGE}(?: |$)){NAME}")),
        "CLUSTER": NAME,
        "PROVIDERID": _or_blank(r"\S+://\S*"),
        "STATE": r"(?:(?!\S*[.:0-9])[A-Za-z]\S*(?: [a-z]+)?)?",
        "VERSION": r"(?:v[0-9]\S*)?",
        **dict.fromkeys(("READY", "AVAILABLE", "UPTODATE"), f"{_TRUTH}?"),
        "DELETED": _TIME,
    },
    table_rows.machine,
    resource=r"(?:machines?|ma)(?:\.\S+)?",
    bare=tuple(
        (titles, {"PHASE": MACHINE_PHASE, "TYPE": r"\S*[a-z]\S*", "REGION": r"[a-zA-Z]\S*"})
        for scope in ("", "NAMESPACE ")
        for wide in ("", " NODE PROVIDERID STATE")
        for titles in (f"{scope}NAME PHASE TYPE REGION ZONE AGE{wide}",)
    ),
    usual=("NAME PHASE TYPE REGION ZONE AGE", "NAME PHASE CREATED DELETED"),
)

NODES = Layout(
    "nodes",
    ("NAME STATUS ROLES AGE",),
    "NAME STATUS ROLES AGE VERSION INTERNALIP EXTERNALIP",
    {
        **_COMMON,
        "STATUS": NODE_STATUS,
        "ROLES": r"\S+",
        "VERSION": r"(?:v[0-9]\S*)?",
        **dict.fromkeys(("INTERNALIP", "EXTERNALIP"), f"(?={_ADDRESS}(?: |$))\\S+"),
        "OSIMAGE": r"\S.*",
    },
    table_rows.node,
    weak_marks=("NAME STATUS AGE",),
    resource="(?:nodes?|no)",
    bare=tuple(
        (titles, {"VERSION": r"v1\.\S+"})
        for titles in (
            "NAME STATUS ROLES AGE VERSION",
            "NAME STATUS AGE VERSION",
            "NAME STATUS ROLES AGE VERSION INTERNALIP EXTERNALIP OSIMAGE",
        )
    ),
    usual=("NAME STATUS ROLES AGE VERSION", "NAME STATUS AGE"),
)

PODS = Layout(
    "pods",
    ("NAME READY STATUS RESTARTS",),
    "NAMESPACE NAME STATUS RESTARTS AGE IP NODE",
    {
        **_COMMON,
        "READY": f"{_NUMBER}/{_NUMBER}",
        "STATUS": r"[A-Z]\S*",
        "RESTARTS": rf"{_NUMBER}(?: \({AGE} ago\))?",
        "IP": _ADDRESS,
    },
    table_rows.pod,
    bare=tuple(
        (f"{scope}NAME READY STATUS RESTARTS AGE{wide}", {})
        for scope in ("", "NAMESPACE ")
        for wide in ("", " IP NODE NOMINATEDNODE READINESSGATES")
    ),
)

INSTALLERS = Layout(
    "installer pods",
    (),
    "NAMESPACE NAME START END EXIT",
    {
        **_COMMON,
        "NAME": r"installer-[0-9]+-\S+",
        "START": _TIME,
        "END": _TIME,
        "EXIT": "[0-9]+|<none>",
    },
    table_rows.installer,
    weak_marks=("NAME END",),
    bare=(("NAME START END", {}),),
)

REVISIONS = Layout(
    "config maps",
    ("NAME AT WHY", "NAME DATA AGE"),
    "NAMESPACE NAME AT WHY AGE",
    {**_COMMON, "NAME": r"\S+", "AT": ISO_DATE, "WHY": _PROSE, "DATA": _NUMBER},
    table_rows.revision,
    bare=tuple(
        (titles, {"NAME": r"revision-status-[0-9]+"})
        for titles in ("NAME AT WHY", "NAME DATA AGE", "NAMESPACE NAME DATA AGE")
    ),
)

_PROGRESS = {
    **_COMMON,
    "VERSION": r"(?:[0-9]+\.[0-9]\S*)?",
    **dict.fromkeys(("AVAILABLE", "PROGRESSING", "DEGRADED"), f"{_TRUTH}?"),
    "SINCE": f"{AGE}?",
    **dict.fromkeys(("MESSAGE", "STATUS"), rf"(?!(?:{_TRUTH}|{AGE}|[0-9]+\.[0-9]\S*)(?: |$)).*"),
}


def _has_since(cells: Cells) -> bool:
    """So many cells may be blank that any sentence would fit; only a row has this one."""
    return bool(cells["SINCE"])


OPERATORS = Layout(
    "cluster operators",
    ("NAME AVAILABLE PROGRESSING DEGRADED SINCE",),
    "NAME AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE",
    _PROGRESS,
    table_rows.operator,
    fits=_has_since,
    bare=(
        (
            "NAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE",
            {**dict.fromkeys(("AVAILABLE", "PROGRESSING", "DEGRADED"), _TRUTH), "SINCE": AGE},
        ),
    ),
)

CLUSTER_VERSION = Layout(
    "cluster versions",
    ("NAME VERSION AVAILABLE PROGRESSING SINCE STATUS",),
    "NAME VERSION AVAILABLE PROGRESSING SINCE STATUS",
    _PROGRESS,
    table_rows.cluster_version,
    fits=_has_since,
)

_COUNTS = ("MACHINECOUNT", "READYMACHINECOUNT", "UPDATEDMACHINECOUNT", "DEGRADEDMACHINECOUNT")
POOLS = Layout(
    "machine config pools",
    ("NAME CONFIG UPDATED UPDATING",),
    f"NAME UPDATED UPDATING DEGRADED {' '.join(_COUNTS)}",
    {
        **_COMMON,
        "CONFIG": f"(?:{NAME})?",
        **dict.fromkeys(("UPDATED", "UPDATING", "DEGRADED"), _TRUTH),
        **dict.fromkeys(_COUNTS, _NUMBER),
    },
    table_rows.pool,
    bare=((f"NAME CONFIG UPDATED UPDATING DEGRADED {' '.join(_COUNTS)} AGE", {}),),
)

BUDGETS = Layout(
    "disruption budgets",
    ("NAME ALLOWEDDISRUPTIONS",),
    "NAMESPACE NAME ALLOWEDDISRUPTIONS",
    {**_COMMON, "ALLOWEDDISRUPTIONS": _NUMBER},
    table_rows.budget,
    resource=r"(?:pdb|poddisruptionbudgets?)",
    usual=tuple(
        f"{scope}NAME MINAVAILABLE MAXUNAVAILABLE ALLOWEDDISRUPTIONS AGE"
        for scope in ("", "NAMESPACE ")
    ),
)

REQUESTS = Layout(
    "certificate signing requests",
    ("NAME AGE REQUESTOR CONDITION",),
    "NAME AGE SIGNERNAME REQUESTOR CONDITION",
    {
        **_COMMON,
        "NAME": r"\S+",
        "SIGNERNAME": r"\S+/\S+|<none>",
        "REQUESTEDDURATION": f"(?:{AGE}|<none>)",
        "CONDITION": r"(?:Pending|Approved|Denied|Failed)(?:,\w+)*",
    },
    table_rows.signing_request,
    bare=tuple(
        (f"NAME AGE {middle} CONDITION", {"NAME": r"csr-\w+"})
        for middle in (
            "SIGNERNAME REQUESTOR REQUESTEDDURATION",
            "SIGNERNAME REQUESTOR",
            "REQUESTOR",
        )
    ),
)

LAYOUTS = (
    *(EVENTS, DESCRIBED_EVENTS, MACHINES, PODS, REVISIONS, OPERATORS, CLUSTER_VERSION),
    *(POOLS, BUDGETS, REQUESTS, NODES, INSTALLERS),
)
