"""A rule: code that detects, and a sheet of validated data that advises."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from analyzer.kinds import Kind
from analyzer.rulekit.sheet import Sheet
from analyzer.schema.detection import Detection
from analyzer.tables import Need, Tables

Limits: TypeAlias = Mapping[str, float]
"""The sheet's thresholds by name, after the user's configuration."""


@dataclass(frozen=True)
class Missing:
    """Says what a rule needed and the input lacks, such as `the etcd logs begin too late`.

    `looks_at` yields it. Alone, it is the reason for `not_checked`. Beside rows, it makes the check
    `partial`.
    """

    reason: str
    collect: bool = True
    """False if the sheet's `collect` command would not help."""


@dataclass(frozen=True)
class Rule:
    """A rule module defines one of these as `RULE`."""

    id: str
    detect: Callable[[Tables, Limits], Iterable[Detection]]
    """Returns every detection, the most important first. The engine limits how many are shown."""
    looks_at: Callable[[Tables], Iterable[pl.DataFrame | Missing]]
    """Returns the rows that would have shown the fault. With none, the rule is `not_checked`.

    Each frame has `path`, and may have `time` and `last_time` for the period that the check saw.
    """
    reads: tuple[Need, ...] = ()
    sheet: Sheet | None = None
    """Left out in a module: the loader reads it from the TOML file of the same name."""
    manual: str = ""
    """Left out in a module: the loader takes the module's docstring."""
    kinds: tuple[Kind, ...] = ()
    """Kinds to read besides the built-in ones."""
