"""Compute an answer once for a case, however many objects and rules ask for it."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

from analyzer.signals.snapshot import KubeObject, Snapshot

_Function = TypeVar("_Function", bound=Callable[..., Any])


def remembered(function: _Function) -> _Function:
    """Cache a function of a snapshot or an object, for as long as its case lives."""

    @wraps(function)
    def cached(first: Snapshot | KubeObject, *rest: Hashable) -> Any:
        snapshot = first if isinstance(first, Snapshot) else first.snapshot
        answers, key = snapshot.remembered, (function, first, *rest)
        if key not in answers:
            answers[key] = function(first, *rest)
        return answers[key]

    return cast(_Function, cached)
