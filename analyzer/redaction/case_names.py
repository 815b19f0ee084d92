"""Go through a case's tables and results, and hand their names and texts to a `Discovery`."""

from collections.abc import Iterator, Mapping

import polars as pl

from analyzer.engine.result import Result
from analyzer.engine.why import Answer
from analyzer.kinds import MACHINES, NODES, PODS
from analyzer.redaction.discovery import Discovery
from analyzer.redaction.patterns import CUT_WORD
from analyzer.redaction.walk import records, rewritten
from analyzer.schema.goroutines import STACK_FRAMES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import CLUSTERS, CONDITIONS, EVENTS, VERSIONS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables

_HOST_COLUMNS = ("node", "nodes", "host", "hosts", "addresses")
_MACHINE_COLUMNS = {"machine": "machine", "machines": "machine", "machine_set": "machineset"}
# What a result quotes from these columns is read with the result.
_UNREAD_COLUMNS = ("arguments", "function", "file", "created_by", "created_file", "uid", "boot_id")


def learn_case(discovery: Discovery, tables: Tables, result: Result) -> None:
    """Learn all of a case. What is certain comes first, since a name keeps its first kind."""
    discovery.keep(_names_to_keep(tables, result))
    _learn_objects(discovery, tables)
    _learn_records(discovery, result)
    frames = [rows for rows in tables.frames() if not rows.is_empty()]
    for rows in frames:
        _learn_columns(discovery, rows)
    read = (texts_of(rows.drop(_UNREAD_COLUMNS, strict=False)) for rows in frames)
    discovery.read(pl.concat([_texts_in(result), *read]))


def learn_answer(discovery: Discovery, answer: Answer) -> None:
    _learn_records(discovery, answer)
    discovery.read(_texts_in(answer))


def learn_frame(discovery: Discovery, rows: pl.DataFrame) -> None:
    _learn_columns(discovery, rows)
    discovery.read(texts_of(rows))


def texts_of(rows: pl.DataFrame) -> pl.Series:
    """Return the distinct texts of each column of text, or of lists of text."""
    texts = [pl.Series(dtype=pl.String)]
    for column in rows:
        if column.dtype in (pl.String, pl.List(pl.String)):
            flat = column if column.dtype == pl.String else column.explode()
            texts.append(flat.drop_nulls().unique(maintain_order=True))
    return pl.concat(texts)


def without_cut_word(text: str) -> str:
    """Drop the last word of a shortened text, since half a name cannot be recognised."""
    return CUT_WORD.sub("", text) if text.endswith("...") else text


def _texts_in(result: Result | Answer) -> pl.Series:
    texts = []

    def note(text: str, _: str) -> str:
        texts.append(without_cut_word(text))
        return text

    rewritten(result, note)
    return pl.Series(texts, dtype=pl.String)


def _names_to_keep(tables: Tables, result: Result) -> Iterator[str]:
    """Yield versions, which in OpenShift 3 look like addresses, and the domains of Go modules."""
    fixes = (fix for finding in result.findings for fix in finding.advice.fixes)
    yield from (release.version for fix in fixes for release in fix.fixed_in)
    yield from _distinct(tables[VERSIONS]["version"].str.strip_chars_start("v"))
    yield result.cluster.openshift_version or ""
    yield from _distinct(tables[STACK_FRAMES]["function"].str.extract("^([^/]+)/"))


def _learn_objects(discovery: Discovery, tables: Tables) -> None:
    for name in _distinct(tables[CLUSTERS]["infrastructure"]):
        discovery.add_infrastructure(name)
    for name in _distinct(tables[CLUSTERS]["id"]):
        discovery.add("id", name)
    about = pl.concat([tables[table].select("kind", "name") for table in (EVENTS, CONDITIONS)])
    certain = tables[NODES]["name"], about.filter(kind="Node")["name"], tables[ACTIVITY]["node"]
    for name in _distinct(*certain):
        discovery.add_host(name)
    discovery.keep(_distinct(tables[PODS]["name"], about.filter(kind="Pod")["name"]))
    for name in _distinct(tables[NODES]["addresses"].explode(), tables[ETCD_MEMBERS]["name"]):
        discovery.add_host(name, same_as=hosts(tables).name(name))
    for name in _distinct(tables[ETCD_MEMBERS]["address"]):
        discovery.add_host(name)
    for name in _distinct(tables[MACHINES]["name"], about.filter(kind="Machine")["name"]):
        discovery.add("machine", name)


def _learn_records(discovery: Discovery, result: Result | Answer) -> None:
    """Learn the hosts and machines that a subject, a chain, a fact or any other record names."""
    for record in records(result):
        kind, name, member = str(record.get("kind")), record.get("name"), record.get("member")
        named = [record.get(key) for key in _HOST_COLUMNS]
        named += [member.get("name"), member.get("address")] if isinstance(member, Mapping) else []
        named += [name] if kind.endswith(("Node", "Member")) else []
        for value in named:
            for host in value if isinstance(value, list | tuple) else [value]:
                if isinstance(host, str):
                    discovery.add_host(host)
        if isinstance(name, str) and kind in ("Machine", "MachineSet"):
            discovery.add(kind.lower(), name)


def _learn_columns(discovery: Discovery, rows: pl.DataFrame) -> None:
    for column in rows.columns:
        if column in _HOST_COLUMNS:
            discovery.add_likely_hosts(texts_of(rows.select(column)))
        elif column in _MACHINE_COLUMNS:
            for name in _distinct(texts_of(rows.select(column))):
                discovery.add(_MACHINE_COLUMNS[column], name)


def _distinct(*names: pl.Series) -> list[str]:
    return pl.concat(names).drop_nulls().unique().sort().to_list()
