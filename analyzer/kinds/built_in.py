"""All the kinds that are declared in this package, and the tables that users can query."""

from collections import Counter

from analyzer.errors import UsageError
from analyzer.kinds import (
    api_extensions,
    connectivity_checks,
    csrs,
    disruption_budgets,
    jobs,
    machine_config_pools,
    machines,
    namespaces,
    nodes,
    openshift,
    others,
    pods,
    quotas,
    services,
    storage,
    workloads,
)
from analyzer.kinds.declaration import Kind
from analyzer.kinds.metadata import OBJECTS
from analyzer.kinds.registry import Kinds
from analyzer.schema.public import FIXED_TABLES
from analyzer.schema.table import Table

# The docs list the kinds in this order, and of two that fit a manifest's shape the first is taken.
_MODULES = (
    *(pods, nodes, csrs),
    *(workloads, jobs, disruption_budgets),
    *(services, storage, namespaces, quotas, api_extensions),
    *(machines, openshift, machine_config_pools, connectivity_checks),
)

BUILT_IN = Kinds(
    [
        *(each for module in _MODULES for each in vars(module).values() if isinstance(each, Kind)),
        *openshift.STATIC_POD_OPERATORS,
        *others.OTHER_KINDS,
    ]
)


def public_tables(kinds: Kinds) -> tuple[Table, ...]:
    """Return the tables that users can query. Columns may be added, never changed or removed."""
    tables = (*FIXED_TABLES, OBJECTS, *kinds.tables())
    for name, count in Counter(table.name for table in tables).items():
        if count > 1:
            raise UsageError(f"two tables are named {name}; give the new kind another `table`")
    return tables
