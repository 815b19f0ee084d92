"""Give each host one name, whichever name or address a source used."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.tables import Tables, signal


@dataclass(frozen=True)
class Hosts:
    _names: Mapping[str, str]

    def name(self, alias: str) -> str:
        """Return the node's name if the case shows it, or else the best name there is."""
        return self._names.get(alias, alias)

    def column(self, aliases: pl.Expr) -> pl.Expr:
        return aliases.replace(dict(self._names)) if self._names else aliases


@signal()
def hosts(tables: Tables) -> Hosts:
    claims: defaultdict[str, set[str]] = defaultdict(set)
    for name, addresses in tables[NODES].select("name", "addresses").drop_nulls("name").rows():
        for alias in (_short(name), *(addresses or ())):
            claims[alias].add(name)
    nodes = set(tables[NODES]["name"].drop_nulls())
    # An alias that two nodes claim, such as a reused address, identifies neither.
    names = {alias: owners.pop() for alias, owners in claims.items() if len(owners) == 1}
    names |= {node: node for node in nodes}
    for host in tables[ACTIVITY]["node"].drop_nulls().unique():
        if host not in names and _short(host) in nodes:
            names[host] = _short(host)
    members = tables[ETCD_MEMBERS].select("name", "address", "id").drop_nulls(["name", "id"])
    for name, address, member_id in members.unique(maintain_order=True).rows():
        host = names.get(name) or names.get(address) or name
        for alias in _member_aliases(name, address, member_id):
            names.setdefault(alias, host)
    return Hosts(names)


def _short(name: str) -> str:
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]


def _member_aliases(name: str, address: str | None, member_id: str) -> Iterable[str]:
    return filter(None, (name, address, member_id, str(int(member_id, 16))))
