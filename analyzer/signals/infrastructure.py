"""Find the infrastructure name of an OpenShift cluster."""

import polars as pl

from analyzer.kinds import MACHINES, NODES
from analyzer.schema.names import RANDOM_CHARACTER
from analyzer.schema.objects import CLUSTERS
from analyzer.tables import Tables, sole

INSTALLED_HOST = rf"^(.+-{RANDOM_CHARACTER}{{5}})-(?:master|worker|infra|bootstrap|control-plane)\b"
"""The installer starts a machine's name with the cluster's name and five random characters."""


def infrastructure_name(tables: Tables) -> str | None:
    """Return the name that the cluster states or, as in a paste, that its machines' names share."""
    hosts = pl.concat([tables[MACHINES]["name"], tables[NODES]["name"]])
    name: str | None = sole(tables[CLUSTERS]["infrastructure"])
    return name or sole(hosts.str.extract(INSTALLED_HOST))
