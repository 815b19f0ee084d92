"""Resource quotas and limit ranges, which limit the pods of a namespace."""

import re
from collections.abc import Iterable, Iterator

from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import Details, DetailsTable, GetTable, Kind
from analyzer.kinds.forms import Description, TableRow
from analyzer.kinds.values import Fields, get_map, get_maps, text, texts
from analyzer.schema.table import TEXT, TEXTS, Row

QUOTA_RESOURCES = DetailsTable(
    "quota_resources",
    "What each resource quota allows, and how much of it is used.",
    {
        "resource": (TEXT, "Such as `requests.cpu` or `pods`"),
        "used": (TEXT, "The quantity used"),
        "hard": (TEXT, "The quantity allowed"),
    },
)
LIMITS = DetailsTable(
    "limit_range_items",
    "The bounds and defaults that limit ranges set.",
    {
        "type": (TEXT, "`Container`, `Pod` or `PersistentVolumeClaim`"),
        "resource": (TEXT, "Such as `memory`"),
        "min": (TEXT, "The smallest request"),
        "max": (TEXT, "The largest limit"),
        "default_request": (TEXT, "The request of a container that states none"),
        "default_limit": (TEXT, "The limit of a container that states none"),
        "max_ratio": (TEXT, "The largest ratio of limit to request"),
    },
)

_QUOTA_ROW = re.compile(r"\s*([a-z][\w./-]*)\s+(\d[\w.]*)\s+(\d[\w.]*)")
_QUOTA_CELL = re.compile(r"([a-z][\w./-]*): (\d[\w.]*)/(\d[\w.]*)")
_QUOTA_CELLS = r"(?:{0}\S+: \S+(?: {0}\S+: \S+)*)?"
_LIMIT_ROW = re.compile(r"\s*([A-Z][\w./]+|openshift\.io/\w+)\s+([a-z]\S*)" + r"\s+(-|\d\S*)" * 5)
_LIMIT_FIELDS = {
    "min": "min",
    "max": "max",
    "default_request": "defaultRequest",
    "default_limit": "default",
    "max_ratio": "maxLimitRequestRatio",
}


def _quota(rows: Iterable[tuple[str | None, ...]]) -> list[Row]:
    return [dict(zip(("resource", "used", "hard"), row, strict=True)) for row in rows]


def _quota_resources(fields: Fields, _: Row) -> list[Row]:
    used = get_map(fields, "status", "used")
    hard = get_map(fields, "status", "hard") or get_map(fields, "spec", "hard")
    return _quota((text(name), text(used.get(name)), text(most)) for name, most in hard.items())


def _described_quota(description: Description, _: Row) -> list[Row]:
    return _quota(row.groups() for row in map(_QUOTA_ROW.fullmatch, description.lines) if row)


def _listed_quota(row: TableRow, _: Row) -> list[Row]:
    return _quota(_QUOTA_CELL.findall(f"{row.get('REQUEST')} {row.get('LIMIT')}"))


QUOTAS = Kind(
    "ResourceQuota",
    "Resource quotas; see `quota_resources`.",
    short=["quota"],
    plural="resourcequotas",
    columns={"scopes": Column(TEXTS, "Which pods it counts", "spec.scopes", describe="Scopes")},
    details=[
        Details(QUOTA_RESOURCES, _quota_resources, describe=_described_quota, get=_listed_quota)
    ],
    get=GetTable(
        ["NAME REQUEST LIMIT"],
        {"REQUEST": _QUOTA_CELLS.format(r"(?!limits\.)"), "LIMIT": _QUOTA_CELLS.format("limits")},
    ),
    describe=["Resource Used Hard"],
    shapes=["metadata spec.hard"],
)


def _limits(fields: Fields, _: Row) -> Iterator[Row]:
    for item in get_maps(get_map(fields, "spec").get("limits")):
        bounds = {column: get_map(item, field) for column, field in _LIMIT_FIELDS.items()}
        for resource in sorted({*texts([name for each in bounds.values() for name in each])}):
            amounts = {column: text(each.get(resource)) for column, each in bounds.items()}
            yield {"type": text(item.get("type")), "resource": resource, **amounts}


def _described_limits(description: Description, _: Row) -> Iterator[Row]:
    for row in filter(None, map(_LIMIT_ROW.fullmatch, description.lines)):
        cells = (None if cell == "-" else cell for cell in row.groups())
        yield dict(zip(("type", "resource", *_LIMIT_FIELDS), cells, strict=True))


LIMIT_RANGES = Kind(
    "LimitRange",
    short=["limits"],
    details=[Details(LIMITS, _limits, describe=_described_limits)],
    describe=["Type Resource Min Max Default Request Default Limit Max Limit/Request Ratio"],
    shapes=["metadata spec.limits"],
)
