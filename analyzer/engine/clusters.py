"""Split a case whose files show several clusters, so that they are not correlated."""

from collections import defaultdict

from analyzer.schema.inputs import FILES
from analyzer.schema.objects import CLUSTERS
from analyzer.tables import Tables


def cluster_names(tables: Tables) -> list[str]:
    """Return the distinct cluster ids or infrastructure names, whichever are more."""
    stated = tables[CLUSTERS]
    return max(
        (sorted(set(stated[each].drop_nulls())) for each in ("id", "infrastructure")), key=len
    )


def split_by_cluster(tables: Tables) -> list[Tables]:
    """Return a part per cluster, and one for the files that are in no cluster's bundle."""
    names = set(cluster_names(tables))
    if len(names) < 2:
        return [tables]
    files = tables[FILES].select("path", "gather").rows()
    bundle_of = {
        path: path.rpartition("/")[0] if gather is None else gather for path, gather in files
    }
    claims: defaultdict[str, set[str]] = defaultdict(set)
    for path, *stated in tables[CLUSTERS].select("path", "id", "infrastructure").rows():
        claims[bundle_of[path]] |= names.intersection(stated)
    parts: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for path, _ in files:
        root = max((each for each in claims if path.startswith(each + "/")), key=len, default="")
        parts[tuple(sorted(claims.get(root, ())))].append(path)
    return [tables.within(parts[key]) for key in sorted(parts)]
