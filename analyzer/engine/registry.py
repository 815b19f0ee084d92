"""Load rules: ours, those of installed packs, and those in folders that the user names."""

import difflib
import hashlib
import importlib
import importlib.util
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.machinery import ModuleSpec
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import NoReturn, TypeAlias

import msgspec
import polars as pl

from analyzer.errors import UsageError
from analyzer.rulekit.rule import Rule
from analyzer.rulekit.sheet import Sheet, Step
from analyzer.tables import messages_of

ENTRY_POINT = "whystuck.rules"
RulePack: TypeAlias = str | os.PathLike[str] | Rule

_BUILT_IN = "analyzer.rules"
_RULE_ID = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*")
_NO_ADVICE = Sheet(
    summary="", lacks="nothing that it looks at", now=(Step(text="The rule gives no advice."),)
)


@dataclass(frozen=True)
class LoadedRule:
    """A loaded rule, with its sheet settled."""

    rule: Rule
    sheet: Sheet
    area: str
    """The folder of a built-in rule, or the name of a pack."""


class Registry:
    def __init__(self, packs: Iterable[RulePack] | RulePack = ()) -> None:
        self._entries: dict[str, LoadedRule] = {}
        for entry in (*_installed(), *(each for pack in pack_list(packs) for each in _pack(pack))):
            if entry.rule.id in self._entries:
                raise UsageError(f"{entry.area}: there is already a rule called {entry.rule.id}")
            self._entries[entry.rule.id] = entry

    def __iter__(self) -> Iterator[LoadedRule]:
        return (self._entries[rule_id] for rule_id in sorted(self._entries))

    def __getitem__(self, rule_id: str) -> LoadedRule:
        if rule_id not in self._entries:
            nearest = difflib.get_close_matches(rule_id, self._entries, n=1, cutoff=0.5)
            hint = f"did you mean {nearest[0]}?" if nearest else "`whystuck rules` lists them"
            raise UsageError(f"unknown rule {rule_id!r}; {hint}")
        return self._entries[rule_id]

    def select(self, only: Iterable[str] = (), skip: Iterable[str] = ()) -> list[LoadedRule]:
        wanted = {self[rule_id].rule.id for rule_id in only} or set(self._entries)
        wanted -= {self[rule_id].rule.id for rule_id in skip}
        return [entry for entry in self if entry.rule.id in wanted]


def pack_list(packs: Iterable[RulePack] | RulePack) -> list[RulePack]:
    return list(packs) if isinstance(packs, Iterable) and not isinstance(packs, str) else [packs]


@cache
def _installed() -> tuple[LoadedRule, ...]:
    entries = list(_package(importlib.import_module(_BUILT_IN), None))
    for point in sorted(entry_points(group=ENTRY_POINT), key=lambda each: each.name):
        try:
            entries += map(_vetted, _package(importlib.import_module(point.module), point.name))
        except Exception as error:
            entries.append(_broken(point.name, point.name, error))
    return tuple(entries)


def _pack(pack: RulePack) -> Iterable[LoadedRule]:
    if isinstance(pack, Rule):
        return [_vetted(LoadedRule(pack, pack.sheet or _NO_ADVICE, "custom"))]
    folder = Path(pack).resolve()
    if not folder.is_dir():
        raise UsageError(f"{os.fspath(pack)}: no such folder of rules")
    # A package of its own lets the rules import each other, and keeps the folder off `sys.path`.
    name = "whystuck_pack_" + hashlib.sha256(bytes(folder)).hexdigest()[:12]
    for stale in [each for each in sys.modules if each.partition(".")[0] == name]:
        del sys.modules[stale]
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    importlib.invalidate_caches()
    if not (entries := list(map(_vetted, _package(package, folder.name)))):
        raise UsageError(f"{os.fspath(pack)}: no rule modules in this folder")
    return entries


def _package(package: ModuleType, pack_name: str | None) -> Iterator[LoadedRule]:
    if not hasattr(package, "__path__"):
        yield _entry(package, pack_name or "")
        return
    area = pack_name or package.__name__.rpartition(".")[2]
    for found in pkgutil.iter_modules(package.__path__):
        if found.name.startswith(("_", "test_", "conftest")):
            continue
        try:
            module = importlib.import_module(f"{package.__name__}.{found.name}")
            yield from _package(module, pack_name) if found.ispkg else [_entry(module, area)]
        except (Exception, SystemExit) as error:
            yield _broken(found.name.replace("_", "-"), area, error)


def _entry(module: ModuleType, area: str) -> LoadedRule:
    rule = getattr(module, "RULE", None)
    if not isinstance(rule, Rule):
        raise TypeError("it defines no RULE; a helper module's name begins with an underscore")
    if not _RULE_ID.fullmatch(rule.id):
        raise ValueError(f"the id {rule.id!r} is not lower-case words joined by hyphens")
    sheet, beside = rule.sheet or _NO_ADVICE, Path(module.__file__ or "").with_suffix(".toml")
    if beside.exists():
        try:
            sheet = msgspec.toml.decode(beside.read_bytes(), type=Sheet)
        except msgspec.DecodeError as error:
            raise ValueError(f"{beside.name}: {error}") from error
    return LoadedRule(
        replace(rule, manual=rule.manual or inspect.getdoc(module) or ""), sheet, area
    )


def _vetted(entry: LoadedRule) -> LoadedRule:
    """All rules share one pass over the logs, so a pack's wrong pattern must not get that far."""
    try:
        for message in messages_of(entry.rule.reads):
            for pattern in (message.where, message.unless, message.value, *message.fields.values()):
                pl.Series([""]).str.contains(pattern or "")
    except (pl.exceptions.PolarsError, AttributeError, TypeError) as error:
        return _broken(entry.rule.id, entry.area, error)
    return entry


def _broken(rule_id: str, area: str, error: BaseException) -> LoadedRule:
    """A rule that cannot be loaded fails when it is run, so that it can never count as clear."""
    cause = f"could not be loaded: {type(error).__name__}: {' '.join(str(error).split())}"
    fail: Callable[..., NoReturn] = partial(_raise, cause)
    return LoadedRule(
        Rule(rule_id, fail, fail), msgspec.structs.replace(_NO_ADVICE, summary=cause), area
    )


def _raise(cause: str, *_: object) -> NoReturn:
    raise ImportError(cause)
