"""Rewrite a result, and the frames shown with it, under one set of aliases."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import polars as pl

from analyzer.engine.result import Advice, Check, Cluster, Coverage, Finding, Gate, Input, Result
from analyzer.redaction.aliases import Aliases
from analyzer.redaction.discovery import Discovery
from analyzer.redaction.patterns import CUT_WORD
from analyzer.schema.detection import Subject
from analyzer.schema.goroutines import STACK_FRAMES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import CLUSTERS, CONDITIONS, EVENTS, MACHINES, NODES, PODS, VERSIONS
from analyzer.schema.picture import Span
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables

# These fields are the tool's own words. Any other, a new one too, is redacted.
_OWN_WORDS: Mapping[type, tuple[str, ...]] = {
    Advice: ("fix_status", "fixes"),
    Check: ("rule", "status", "collect"),
    Cluster: ("openshift_version", "kubernetes_version", "platform"),
    Coverage: ("source",),
    Finding: ("id", "fingerprint", "rule", "severity", "confidence", "caused_by", "may_explain"),
    Gate: ("fail_on", "require"),
    Input: ("sha256",),
    Span: ("tone",),
    Subject: ("kind",),
}
_HOST_COLUMNS = ("node", "nodes", "host", "hosts", "addresses")
_MACHINE_COLUMNS = {"machine": "machine", "machines": "machine", "machine_set": "machineset"}
_UNREAD_COLUMNS = ("arguments", "function", "file", "created_by", "created_file", "uid", "boot_id")


class Redactor:
    def __init__(self, tables: Tables, result: Result) -> None:
        self._aliases = Aliases()
        self._discovery = discovery = Discovery(self._aliases)
        discovery.spare(_look_alikes(tables, result))
        _learn_objects(discovery, tables)
        _learn_subjects(discovery, result)
        frames = [rows for rows in tables.frames() if not rows.is_empty()]
        for rows in frames:
            _learn_columns(discovery, rows)
        discovery.read(pl.concat([_texts_in(result), *map(_texts, frames)]))
        # Aliases are numbered by first use, so the result goes first whatever is asked for later.
        self.result(result)

    def result(self, result: Result) -> Result:
        redacted: Result = _rewritten(result, self._text)
        return replace(redacted, redacted=True)

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Redact every column of text, or of lists of text."""
        texts = _texts(frame, skip=())
        _learn_columns(self._discovery, frame)
        self._discovery.read(texts)
        # No name holds a space, and there are far fewer distinct words than distinct lines.
        words = texts.str.split(" ").explode().drop_nulls().unique(maintain_order=True)
        changed = {word: new for word in words if (new := self._aliases.replace(word)) != word}
        if not changed:
            return frame

        def redacted(text: pl.Expr) -> pl.Expr:
            return text.str.split(" ").list.eval(pl.element().replace(changed)).list.join(" ")

        lists = pl.selectors.by_dtype(pl.List(pl.String)).as_expr()
        return frame.with_columns(
            redacted(pl.selectors.string().as_expr()), lists.list.eval(redacted(pl.element()))
        )

    def _text(self, text: str) -> str:
        return self._aliases.replace(_without_cut_word(text))


def _without_cut_word(text: str) -> str:
    return CUT_WORD.sub("", text) if text.endswith("...") else text


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, list | tuple):
        return type(value)(_rewritten(each, rewrite) for each in value)
    if isinstance(value, Mapping):
        return {_rewritten(key, rewrite): _rewritten(each, rewrite) for key, each in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        own = next((names for kind, names in _OWN_WORDS.items() if isinstance(value, kind)), ())
        names = (each.name for each in fields(value) if each.name not in own)
        return replace(value, **{name: _rewritten(getattr(value, name), rewrite) for name in names})
    return value


def _texts_in(result: Result) -> pl.Series:
    texts = []

    def note(text: str) -> str:
        texts.append(_without_cut_word(text))
        return text

    _rewritten(result, note)
    return pl.Series(texts, dtype=pl.String)


def _look_alikes(tables: Tables, result: Result) -> Iterator[str]:
    """OpenShift 3's versions look like addresses, and Go's modules begin with a domain."""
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
    discovery.spare(_distinct(tables[PODS]["name"], about.filter(kind="Pod")["name"]))
    for name in _distinct(tables[NODES]["addresses"].explode(), tables[ETCD_MEMBERS]["name"]):
        discovery.add_host(name, same_as=hosts(tables).name(name))
    for name in _distinct(tables[ETCD_MEMBERS]["address"]):
        discovery.add_host(name)
    for name in _distinct(tables[MACHINES]["name"], about.filter(kind="Machine")["name"]):
        discovery.add("machine", name)


def _learn_subjects(discovery: Discovery, result: Result) -> None:
    for finding in result.findings:
        subject, member = finding.subject, finding.facts.get("member")
        named = [subject.node, *(finding.facts.get(key) for key in _HOST_COLUMNS)]
        named += [member.get("name"), member.get("address")] if isinstance(member, Mapping) else []
        named += [subject.name] if subject.kind.endswith(("Node", "Member")) else []
        for value in named:
            for name in value if isinstance(value, list | tuple) else [value]:
                if isinstance(name, str):
                    discovery.add_host(name)
        if subject.name and subject.kind in ("Machine", "MachineSet"):
            discovery.add(subject.kind.lower(), subject.name)


def _learn_columns(discovery: Discovery, rows: pl.DataFrame) -> None:
    for column in rows.columns:
        if column in _HOST_COLUMNS:
            discovery.suspect_hosts(_texts(rows.select(column)))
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
