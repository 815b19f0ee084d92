"""What the API server calls out to: admission webhooks and aggregated APIs."""

from collections.abc import Iterator

from analyzer.kinds import selectors
from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import Details, DetailsTable, GetTable, Kind, Ref
from analyzer.kinds.forms import TableRow
from analyzer.kinds.patterns import DIGITS, TRUTH
from analyzer.kinds.values import Fields, get_map, get_maps, integer, namespaced_name, text, texts
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, Row

WEBHOOKS = DetailsTable(
    "webhooks",
    "The webhooks of validating and mutating webhook configurations.",
    {
        "webhook": (TEXT, "The name that errors quote"),
        "service": (TEXT, "Its backend, as `namespace/name`; null if it has a URL"),
        "port": (INTEGER, "That service's port"),
        "has_url": (FLAG, "Whether it is called by URL"),
        "failure_policy": (TEXT, "`Fail` or `Ignore`"),
        "timeout_seconds": (INTEGER, "Timeout"),
        "operations": (TEXTS, "What any of its rules intercepts, such as `CREATE`"),
        "resources": (TEXTS, "The resources of any of its rules, such as `pods`"),
        "namespace_selector": (TEXTS, "Which namespaces it applies to; all if empty"),
        "object_selector": (TEXTS, "Which objects it applies to; all if empty"),
    },
)


def _in_any_rule(webhook: Fields, key: str) -> list[str]:
    return sorted(
        {each for rule in get_maps(webhook.get("rules")) for each in texts(rule.get(key))}
    )


def _webhooks(fields: Fields, _: Row) -> Iterator[Row]:
    for webhook in get_maps(fields.get("webhooks")):
        service = get_map(webhook, "clientConfig", "service")
        yield {
            "webhook": text(webhook.get("name")),
            "service": namespaced_name(service),
            "port": integer(service.get("port")) or 443 if service else None,
            "has_url": "url" in get_map(webhook, "clientConfig"),
            "failure_policy": text(webhook.get("failurePolicy")),
            "timeout_seconds": integer(webhook.get("timeoutSeconds")),
            "operations": _in_any_rule(webhook, "operations"),
            "resources": _in_any_rule(webhook, "resources"),
            "namespace_selector": selectors.label_selector(get_map(webhook, "namespaceSelector")),
            "object_selector": selectors.label_selector(get_map(webhook, "objectSelector")),
        }


def _webhook_configuration(action: str) -> Kind:
    return Kind(
        f"{action}WebhookConfiguration",
        f"{action} webhook configurations; see `webhooks`.",
        groups=["admissionregistration.k8s.io"],
        namespaced=False,
        columns={
            "webhook_count": Column(
                INTEGER,
                "Its webhooks",
                ("webhooks", lambda listed: len(get_maps(listed))),
                get="WEBHOOKS",
            )
        },
        details=[Details(WEBHOOKS, _webhooks)],
        refs=[Ref("backend", "Service", "service", of=WEBHOOKS)],
        get=GetTable(cells={"WEBHOOKS": DIGITS}),
    )


VALIDATING_WEBHOOKS = _webhook_configuration("Validating")
MUTATING_WEBHOOKS = _webhook_configuration("Mutating")


def _available(row: TableRow, _: Row) -> Iterator[Row]:
    status, _space, reason = (row.get("AVAILABLE") or "").partition(" ")
    if status:
        yield {"type": "Available", "status": status, "reason": reason.strip("()") or None}


API_SERVICES = Kind(
    "APIService",
    "API services.",
    groups=["apiregistration.k8s.io"],
    namespaced=False,
    columns={
        "service": Column(
            TEXT,
            "Its backend, as `namespace/name`; null if the API server serves it itself",
            ("spec.service", namespaced_name),
            get=("SERVICE", lambda cell: cell.removeprefix("Local")),
        ),
        "port": Column(INTEGER, "That service's port", "spec.service.port"),
    },
    details=[Details(CONDITIONS, get=_available)],
    refs=[Ref("backend", "Service", "service")],
    get=GetTable(
        ["NAME SERVICE AVAILABLE"],
        {"SERVICE": r"Local|\S+/\S+", "AVAILABLE": rf"{TRUTH}(?: \(\w+\))?"},
        headerless=[("NAME SERVICE AVAILABLE AGE", {"NAME": r"v[0-9]\w*\.\S*"})],
    ),
    shapes=["metadata spec.groupPriorityMinimum"],
)
