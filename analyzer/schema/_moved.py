"""Temporary: the tables that moved to `analyzer.kinds`, until every import has been changed."""

import importlib
from typing import Any

_MOVED = ("NODES", "PODS", "MACHINES", "BUDGETS", "CSRS", "POOLS", "PUBLIC_TABLES")


def kind_table(name: str) -> Any:
    if name not in _MOVED:
        raise AttributeError(name)
    return getattr(importlib.import_module("analyzer.kinds"), name)
