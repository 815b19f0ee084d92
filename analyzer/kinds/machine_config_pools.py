"""OpenShift's machine config pools."""

from analyzer.kinds import selectors
from analyzer.kinds.columns import Column
from analyzer.kinds.conditions import listed_conditions
from analyzer.kinds.declaration import Details, GetTable, Kind
from analyzer.kinds.patterns import DIGITS, NAME, TRUTH
from analyzer.kinds.values import get_map
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS

_POOL_COUNTS = "MACHINECOUNT READYMACHINECOUNT UPDATEDMACHINECOUNT DEGRADEDMACHINECOUNT"


def _pool_count(meaning: str, field: str) -> Column:
    return Column(INTEGER, meaning, f"status.{field}", get=field.upper())


MACHINE_CONFIG_POOLS = Kind(
    "MachineConfigPool",
    "Machine config pools.",
    groups=["machineconfiguration.openshift.io"],
    short=["mcp"],
    namespaced=False,
    columns={
        "paused": Column(
            FLAG,
            "Whether its updates are paused",
            lambda fields: get_map(fields, "spec").get("paused"),
            empty=False,
        ),
        "machines": _pool_count("Its nodes", "machineCount"),
        "ready": _pool_count("Those that are updated and ready", "readyMachineCount"),
        "updated": _pool_count("Those on the desired config", "updatedMachineCount"),
        "unavailable": _pool_count(
            "Those that are cordoned or not ready", "unavailableMachineCount"
        ),
        "degraded": _pool_count("Those that failed to update", "degradedMachineCount"),
        "max_unavailable": Column(
            TEXT, "A number or a percentage; null is 1", "spec.maxUnavailable"
        ),
        "current_config": Column(
            TEXT,
            "The config that all its nodes last ran",
            "status.configuration.name",
            get="CONFIG",
        ),
        "desired_config": Column(
            TEXT, "The config that they should run", "spec.configuration.name"
        ),
        "node_selector": Column(
            TEXTS, "Which nodes are its own", ("spec.nodeSelector", selectors.label_selector)
        ),
    },
    details=[Details(CONDITIONS, get=lambda row, _: listed_conditions(row))],
    get=GetTable(
        ["NAME CONFIG UPDATED UPDATING"],
        {
            "CONFIG": f"(?:{NAME})?",
            **dict.fromkeys(("UPDATED", "UPDATING", "DEGRADED"), TRUTH),
            **dict.fromkeys(_POOL_COUNTS.split(), DIGITS),
        },
        headerless=[(f"NAME CONFIG UPDATED UPDATING DEGRADED {_POOL_COUNTS} AGE", {})],
    ),
    shapes=["metadata status.machineCount"],
    conditions="RenderDegraded|NodeDegraded",
)
