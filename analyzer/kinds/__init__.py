"""One declaration for each Kubernetes kind. Its parsing, SQL table and docs follow from it."""

from analyzer.kinds.api_extensions import (
    API_SERVICES,
    MUTATING_WEBHOOKS,
    VALIDATING_WEBHOOKS,
    WEBHOOKS,
)
from analyzer.kinds.built_in import BUILT_IN, public_tables
from analyzer.kinds.columns import NOT_SHOWN, Column, matching
from analyzer.kinds.connectivity_checks import CONNECTIVITY_CHECKS, CONNECTIVITY_OUTAGES
from analyzer.kinds.csrs import CSRS
from analyzer.kinds.declaration import Details, DetailsTable, GetTable, Kind, Ref
from analyzer.kinds.disruption_budgets import POD_DISRUPTION_BUDGETS
from analyzer.kinds.jobs import JOBS
from analyzer.kinds.machine_config_pools import MACHINE_CONFIG_POOLS
from analyzer.kinds.machines import MACHINE_SETS, MACHINES
from analyzer.kinds.metadata import OBJECTS
from analyzer.kinds.namespaces import NAMESPACES, SERVICE_ACCOUNTS
from analyzer.kinds.nodes import LEASES, NODES
from analyzer.kinds.openshift import CLUSTER_OPERATORS, CLUSTER_VERSIONS
from analyzer.kinds.pod_scheduling import POD_AFFINITIES, TOPOLOGY_SPREADS
from analyzer.kinds.pod_specs import CONTAINER_PORTS, CONTAINER_SPECS, VOLUMES
from analyzer.kinds.pods import PODS
from analyzer.kinds.probes import PROBES
from analyzer.kinds.quotas import LIMITS, QUOTA_RESOURCES, QUOTAS
from analyzer.kinds.registry import Kinds
from analyzer.kinds.services import ENDPOINT_SLICES, ENDPOINTS, SERVICE_PORTS, SERVICES
from analyzer.kinds.storage import CLAIMS, PERSISTENT_VOLUMES, STORAGE_CLASSES, VOLUME_ATTACHMENTS
from analyzer.kinds.workloads import (
    DAEMON_SETS,
    DEPLOYMENTS,
    REPLICA_SETS,
    STATEFUL_SETS,
)

__all__ = [
    "API_SERVICES",
    "BUILT_IN",
    "CLAIMS",
    "CLUSTER_OPERATORS",
    "CLUSTER_VERSIONS",
    "CONNECTIVITY_CHECKS",
    "CONNECTIVITY_OUTAGES",
    "CONTAINER_PORTS",
    "CONTAINER_SPECS",
    "CSRS",
    "DAEMON_SETS",
    "DEPLOYMENTS",
    "ENDPOINTS",
    "ENDPOINT_SLICES",
    "JOBS",
    "LEASES",
    "LIMITS",
    "MACHINES",
    "MACHINE_CONFIG_POOLS",
    "MACHINE_SETS",
    "MUTATING_WEBHOOKS",
    "NAMESPACES",
    "NODES",
    "NOT_SHOWN",
    "OBJECTS",
    "PERSISTENT_VOLUMES",
    "PODS",
    "POD_AFFINITIES",
    "POD_DISRUPTION_BUDGETS",
    "PROBES",
    "QUOTAS",
    "QUOTA_RESOURCES",
    "REPLICA_SETS",
    "SERVICES",
    "SERVICE_ACCOUNTS",
    "SERVICE_PORTS",
    "STATEFUL_SETS",
    "STORAGE_CLASSES",
    "TOPOLOGY_SPREADS",
    "VALIDATING_WEBHOOKS",
    "VOLUMES",
    "VOLUME_ATTACHMENTS",
    "WEBHOOKS",
    "Column",
    "Details",
    "DetailsTable",
    "GetTable",
    "Kind",
    "Kinds",
    "Ref",
    "matching",
    "public_tables",
]
