"""Rewrite a result, and the frames shown with it, under one set of aliases."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from analyzer.engine.result import Result
from analyzer.engine.why import Answer
from analyzer.kinds import MACHINES, NODES, PODS
from analyzer.redaction.aliases import Aliases
from analyzer.redaction.discovery import Discovery
from analyzer.redaction.local_paths import LocalPaths
from analyzer.redaction.patterns import CUT_WORD
from analyzer.redaction.walk import records, rewritten
from analyzer.schema.goroutines import STACK_FRAMES
from analyzer.schema.inputs import FILES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import CLUSTERS, CONDITIONS, EVENTS, VERSIONS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables

_HOST_COLUMNS = ("node", "nodes", "host", "hosts", "addresses")
_MACHINE_COLUMNS = {"machine": "machine", "machines": "machine", "machine_set": "machineset"}
_UNREAD_COLUMNS = ("arguments", "function", "file", "created_by", "created_file", "uid", "boot_id")


class Redactor:
    def __init__(self, tables: Tables, result: Result) -> None:
        self._aliases = Aliases()
        self._paths = LocalPaths(result, tables[FILES]["path"].to_list())
        self._discovery = discovery = Discovery(self._aliases)
        discovery.keep(_names_to_keep(tables, result))
        _learn_objects(discovery, tables)
        _learn_result(discovery, result)
        frames = [rows for rows in tables.frames() if not rows.is_empty()]
        for rows in frames:
            _learn_columns(discovery, rows)
        discovery.read(pl.concat([_texts_in(result), *map(_texts, frames)]))
        # Aliases are numbered by first use, so the result goes first whatever is asked for later.
        self.result(result)

    def result(self, result: Result) -> Result:
        redacted: Result = rewritten(result, self._text)
        return replace(redacted, redacted=True)

    def answer(self, answer: Answer) -> Answer:
        """Redact the answer of `why`, which may name hosts that no finding does."""
        _learn_result(self._discovery, answer)
        self._discovery.read(_texts_in(answer))
        redacted: Answer = rewritten(answer, self._text)
        return redacted

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Redact every column of text, or of lists of text."""
        texts = _texts(frame, skip=())
        _learn_columns(self._discovery, frame)
        self._discovery.read(texts)
        # There are far fewer distinct words than distinct lines, and few names hold a space.
        spaced = [name for name in (*self._aliases.names(), *self._paths.names()) if " " in name]
        is_whole = texts.str.contains_any(spaced or ["\0"], ascii_case_insensitive=True)
        lines = self._changes(texts.filter(is_whole))
        words = self._changes(texts.filter(~is_whole).str.split(" ").explode())

        def redacted(text: pl.Expr) -> pl.Expr:
            by_word = text.str.split(" ").list.eval(pl.element().replace(words)).list.join(" ")
            return text.replace_strict(lines, default=by_word, return_dtype=pl.String)

        lists = pl.selectors.by_dtype(pl.List(pl.String)).as_expr()
        return frame.with_columns(
            redacted(pl.selectors.string().as_expr()), lists.list.eval(redacted(pl.element()))
        )

    def _changes(self, texts: pl.Series) -> dict[str, str]:
        distinct = texts.drop_nulls().unique(maintain_order=True)
        pairs = ((x, self._aliases.replace(self._paths.replace(x))) for x in distinct)
        return {old: new for old, new in pairs if old != new}

    def _text(self, text: str, field: str) -> str:
        text = self._paths.replace(_without_cut_word(text), is_path=field == "path")
        return self._aliases.replace(text)


def _without_cut_word(text: str) -> str:
    return CUT_WORD.sub("", text) if text.endswith("...") else text


def _texts_in(result: Result | Answer) -> pl.Series:
    texts = []

    def note(text: str, _: str) -> str:
        texts.append(_without_cut_word(text))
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


def _learn_result(discovery: Discovery, result: Result | Answer) -> None:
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
            discovery.add_likely_hosts(_texts(rows.select(column)))
        elif column in _MACHINE_COLUMNS:
            for name in _distinct(_texts(rows.select(column))):
                discovery.add(_MACHINE_COLUMNS[column], name)


def _texts(rows: pl.DataFrame, skip: tuple[str, ...] = _UNREAD_COLUMNS) -> pl.Series:
    texts = [pl.Series(dtype=pl.String)]
    for column in rows.drop(skip, strict=False):
        if column.dtype in (pl.String, pl.List(pl.String)):
            flat = column if column.dtype == pl.String else column.explode()
            texts.append(flat.drop_nulls().unique(maintain_order=True))
    return pl.concat(texts)


def _distinct(*names: pl.Series) -> list[str]:
    return pl.concat(names).drop_nulls().unique().sort().to_list()
