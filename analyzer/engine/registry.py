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

from analyzer.engine.validation import check_names, check_patterns
from analyzer.errors import UsageError
from analyzer.kinds import BUILT_IN, Kinds
from analyzer.rulekit.rule import Rule
from analyzer.rulekit.sheet import Sheet, Step

ENTRY_POINT = "whystuck.rules"
RulePack: TypeAlias = str | os.PathLike[str] | Rule

_BUILT_IN = "analyzer.rules"
_RULE_ID = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*")
_NO_ADVICE = Sheet(
    summary="", lacks="nothing that it looks at", now=(Step(text="The rule gives no advice."),)
)


@dataclass(frozen=True, eq=False)
class LoadedRule:
    """A rule together with its sheet."""

    rule: Rule
    sheet: Sheet
    area: str
    """The folder of a built-in rule, or the name of a pack."""


class Registry:
    """The built-in and installed rules, and those of `packs`, by id."""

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

    def kinds(self) -> Kinds:
        """Return the built-in kinds and those that the rules bring."""
        return BUILT_IN.extended(kind for entry in self for kind in entry.rule.kinds)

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


def _package(package: ModuleType, area: str | None) -> Iterator[LoadedRule]:
    """Load the rules in a package. A package that defines `RULE` is itself one rule."""
    if not hasattr(package, "__path__") or hasattr(package, "RULE"):
        yield _load(package, area or package.__name__.split(".")[-2])
        return
    for found in pkgutil.iter_modules(package.__path__):
        if found.name.startswith(("_", "test_", "conftest")):
            continue
        try:
            yield from _package(importlib.import_module(f"{package.__name__}.{found.name}"), area)
        except (Exception, SystemExit) as error:
            folder = package.__name__.rpartition(".")[2]
            yield _broken(found.name.replace("_", "-"), area or folder, error)


def _load(module: ModuleType, area: str) -> LoadedRule:
    rule = getattr(module, "RULE", None)
    if not isinstance(rule, Rule):
        raise TypeError("it defines no RULE; a helper module's name begins with an underscore")
    if not _RULE_ID.fullmatch(rule.id):
        raise ValueError(f"the id {rule.id!r} is not lower-case words joined by hyphens")
    source = Path(module.__file__ or "")
    toml = (
        source.with_name("rule.toml") if source.stem == "__init__" else source.with_suffix(".toml")
    )
    sheet = rule.sheet or _NO_ADVICE
    if toml.exists():
        try:
            sheet = _read_sheet(toml, rule.sheet)
            check_names(sheet, lambda: "".join(map(_code, source.parent.glob("*.py"))))
        except (msgspec.MsgspecError, ValueError) as error:
            raise ValueError(f"{toml.name}: {error}") from error
    manual = rule.manual or inspect.getdoc(module) or ""
    return LoadedRule(replace(rule, manual=manual), sheet, area)


def _read_sheet(toml: Path, in_code: Sheet | None) -> Sheet:
    """Read a TOML file. What it does not state is kept from the sheet in the rule's code."""
    stated = msgspec.toml.decode(toml.read_bytes())
    defaults = msgspec.to_builtins(in_code) or {}
    for table in ("thresholds", "facts", "tags"):
        stated[table] = {**defaults.get(table, {}), **stated.get(table, {})}
    return msgspec.convert(defaults | stated, Sheet)


def _code(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _vetted(entry: LoadedRule) -> LoadedRule:
    """Return the rule, or a stand-in that fails if one of its patterns is wrong."""
    try:
        check_patterns(entry.rule)
    except (pl.exceptions.PolarsError, AttributeError, TypeError) as error:
        return _broken(entry.rule.id, entry.area, error)
    return entry


def _broken(rule_id: str, area: str, error: BaseException) -> LoadedRule:
    """Stand in for a rule that cannot be loaded: it fails when it is run, and is never clear."""
    cause = f"could not be loaded: {type(error).__name__}: {' '.join(str(error).split())}"
    fail: Callable[..., NoReturn] = partial(_raise, cause)
    return LoadedRule(
        Rule(rule_id, fail, fail), msgspec.structs.replace(_NO_ADVICE, summary=cause), area
    )


def _raise(cause: str, *_: object) -> NoReturn:
    raise ImportError(cause)
