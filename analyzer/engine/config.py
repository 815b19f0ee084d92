"""A configuration file: thresholds, severities and the selection of rules.

It is read only when it is named, since the working folder may be somebody else's bundle.
"""

import math
import os
from collections.abc import Sequence
from typing import Any

from msgspec import field

from analyzer.engine.file_format import read_versioned, unknown
from analyzer.engine.registry import LoadedRule, Registry
from analyzer.errors import UsageError
from analyzer.rulekit.sheet import StrictStruct
from analyzer.schema.detection import SEVERITIES

VERSION = 1


class Configuration(StrictStruct, frozen=True, kw_only=True):
    """The contents of a configuration file."""

    version: int = VERSION
    rules: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    # The values are checked by `_check`, whose messages can name the rule.
    thresholds: dict[str, Any] = field(default_factory=dict)
    severities: dict[str, Any] = field(default_factory=dict)

    def select(
        self, registry: Registry, only: Sequence[str], skip: Sequence[str]
    ) -> list[LoadedRule]:
        """Return the rules to run. `only` replaces the file's selection, and `skip` adds to it."""
        if only:
            return registry.select(only, skip)
        return registry.select(self.rules, [*self.skip, *skip])


def read_configuration(path: str | os.PathLike[str], registry: Registry) -> Configuration:
    """Read a configuration, and raise `UsageError` for a wrong rule, threshold or value."""
    configuration = read_versioned(path, Configuration, "TOML", VERSION)
    try:
        _check(configuration, registry)
    except UsageError as error:
        raise UsageError(f"{os.fspath(path)}: {error}") from None
    return configuration


def _check(configuration: Configuration, registry: Registry) -> None:
    registry.select(configuration.rules, configuration.skip)
    for rule_id, severity in configuration.severities.items():
        rule = registry[rule_id].rule
        if severity not in SEVERITIES:
            raise UsageError(f"{rule.id}: {unknown('severity', str(severity), SEVERITIES)}")
    for rule_id, limits in configuration.thresholds.items():
        _check_limits(registry[rule_id], limits)


def _check_limits(entry: LoadedRule, limits: object) -> None:
    rule_id, known = entry.rule.id, entry.sheet.thresholds
    if not isinstance(limits, dict):
        raise UsageError(f"{rule_id}: its thresholds go in a table, [thresholds.{rule_id}]")
    for name, value in limits.items():
        if name not in known:
            raise UsageError(f"{rule_id}: {unknown('threshold', name, known)}")
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise UsageError(
                f"{rule_id}: {name} must be a number ({known[name].unit}), zero or more,"
                f" not {value!r}"
            )
