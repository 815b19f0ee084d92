"""The sources in which trouble with etcd shows, for the rules' `looks_at`."""

import polars as pl

from analyzer.rulekit import Evidence, Tables, cite
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import ALERTS
from analyzer.schema.table import Row
from analyzer.signals.etcd.members import Member, roster


def logs_of(tables: Tables, *components: str) -> pl.DataFrame:
    return tables[ACTIVITY].filter(pl.col("component").is_in(components))


def alerts_named(tables: Tables, *names: str) -> pl.DataFrame:
    if tables[ALERTS].is_empty():
        return tables[ALERTS]
    return tables[ALERTS].filter(pl.col("name").is_in(names)).sort("name", "time", "path", "line")


def firing(tables: Tables, *names: str) -> list[Evidence]:
    """The earliest alert of each name."""
    firsts = {row["name"]: row for row in reversed(alerts_named(tables, *names).to_dicts())}
    return [cite(firsts[name], "Alert", f"{name} is firing") for name in sorted(firsts)]


def writer(tables: Tables, row: Row) -> Member:
    """The member that logged `row`; known only by its host if its log lacks its start."""
    member = roster(tables).writer(row["stream"])
    if member.aliases or not row["node"]:
        return member
    return roster(tables).find(Member(row["node"]))
