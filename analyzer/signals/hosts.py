"""Give each host one name, whichever name or address a source used."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.tables import Tables, signal


@dataclass(frozen=True)
class Hosts:
    """Translates short names, addresses and etcd member ids to the names of nodes."""

    _names: Mapping[str, str]

    def name(self, alias: str) -> str:
        """Return the node's name if the case shows it, or else the best name there is."""
        return self._names.get(alias, alias)

    def column(self, aliases: pl.Expr) -> pl.Expr:
        """Return `name` of each value."""
        return aliases.replace(dict(self._names)) if self._names else aliases


@signal()
def hosts(tables: Tables) -> Hosts:
    """Return the names that Nodes, logs and etcd's member list give to the same hosts."""
    nodes = set(tables[NODES]["name"]) - {None}
    names = _aliases_of_nodes(tables) | {node: node for node in nodes}
    for host in set(tables[ACTIVITY]["node"]) - {None} - names.keys():
        if _short(host) in nodes:
            names[host] = _short(host)
    for name, address, member_id in tables[ETCD_MEMBERS]["name", "address", "id"].iter_rows():
        if name is not None and member_id is not None:
            host = names.get(name) or names.get(address) or name
            for alias in filter(None, (name, address, member_id, str(int(member_id, 16)))):
                names.setdefault(alias, host)
    return Hosts(names)


def _aliases_of_nodes(tables: Tables) -> dict[str, str]:
    """Return each node's short name and addresses, without those that two nodes have had."""
    owners: defaultdict[str, set[str]] = defaultdict(set)
    for name, addresses in tables[NODES]["name", "addresses"].iter_rows():
        if name is not None:
            for alias in (_short(name), *(addresses or ())):
                owners[alias].add(name)
    return {alias: nodes.pop() for alias, nodes in owners.items() if len(nodes) == 1}


def _short(name: str) -> str:
    """Return a host name without its domain, or an IP address whole."""
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]
