"""Pod disruption budgets, which protect pods from eviction."""

from analyzer.kinds import selectors
from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import GetTable, Kind
from analyzer.kinds.patterns import DIGITS
from analyzer.schema.table import INTEGER, TEXT, TEXTS


def _described_selector(described: str) -> list[str] | None:
    return None if described == "<unset>" else selectors.requirements(described)


def _limit(field: str, key: str) -> Column:
    listed = (key.upper().replace(" ", ""), lambda cell: cell.removeprefix("N/A"))
    return Column(TEXT, "A number or a percentage", f"spec.{field}", describe=f"{key}?", get=listed)


POD_DISRUPTION_BUDGETS = Kind(
    "PodDisruptionBudget",
    "Pod disruption budgets.",
    groups=["policy"],
    short=["pdb"],
    columns={
        "allowed": Column(
            INTEGER,
            "Evictions that it allows now",
            "status.disruptionsAllowed",
            describe="Status.Allowed disruptions",
            get="ALLOWEDDISRUPTIONS",
        ),
        "healthy": Column(
            INTEGER, "Its healthy pods", "status.currentHealthy", describe="Status.Current"
        ),
        "needed": Column(
            INTEGER,
            "Healthy pods that it demands",
            "status.desiredHealthy",
            describe="Status.Desired",
        ),
        "expected": Column(INTEGER, "All its pods", "status.expectedPods", describe="Status.Total"),
        "min_available": _limit("minAvailable", "Min available"),
        "max_unavailable": _limit("maxUnavailable", "Max unavailable"),
        "selector": Column(
            TEXTS,
            "Which pods it protects: all if it is empty, none if it is null",
            ("spec.selector", selectors.label_selector),
            describe=("Selector", _described_selector),
        ),
    },
    selects_pods=True,
    get=GetTable(
        ["NAME ALLOWEDDISRUPTIONS"],
        {"ALLOWEDDISRUPTIONS": DIGITS},
        usual=[
            f"{scope}NAME MINAVAILABLE MAXUNAVAILABLE ALLOWEDDISRUPTIONS AGE"
            for scope in ("", "NAMESPACE ")
        ],
    ),
    describe=["Min available", "Max unavailable"],
    shapes=["metadata status.desiredHealthy"],
)
