"""YAML text to Python values: rapidyaml for speed, and libyaml for whatever that refuses."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from analyzer.parsers.objects.refusals import MOST_YAML_ALIASES, MOST_YAML_DEPTH, RefusedError

_TOO_DEEP = f"is nested deeper than the limit of {MOST_YAML_DEPTH} levels"
_ALIAS = re.compile(r" \*[\w-]+[\n,\]}]")
_STDERR_LOCK = threading.Lock()


def load_quickly(document: str) -> Any:
    """The value, or None if it takes `load` to read the text or to say what is wrong with it."""
    import ryml  # type: ignore[import-untyped]

    # rapidyaml would pass an alias on as text, and put a line that starts with a tab anywhere.
    # A search for one character is many times faster than the search that it spares.
    if ("*" in document and _ALIAS.search(document)) or ("\t" in document and "\n\t" in document):
        return None
    try:
        with _stderr_muted():
            tree = ryml.parse_in_arena(document.encode())
            try:  # Without a buffer, it writes everything twice: first to learn the length.
                return orjson.loads(ryml.emit_json_in_place(tree, bytearray(2 * len(document))))
            except IndexError:
                return orjson.loads(ryml.emit_json(tree))
    except (ryml.ExceptionBasic, ryml.ExceptionParse, ryml.ExceptionVisit, TypeError, ValueError):
        return None


def load(document: str) -> Any:
    value = load_quickly(document)
    return _load_carefully(document) if value is None else value


def _load_carefully(document: str) -> Any:
    import yaml

    # The base loader builds only text, lists and dicts, so no scalar can make it fail.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    depth = aliases = 0
    try:
        # Events come without recursion, so the limits are checked before anything is built.
        for event in yaml.parse(document, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MOST_YAML_DEPTH:
                raise RefusedError(_TOO_DEEP)
            if aliases > MOST_YAML_ALIASES:
                raise RefusedError(f"has more than the limit of {MOST_YAML_ALIASES} aliases")
        return yaml.load(document, loader)
    except yaml.composer.ComposerError:
        raise RefusedError("uses a YAML alias that is defined outside it") from None
    except (yaml.YAMLError, ValueError) as error:
        # The scanner reads ahead, and may meet a depth limit of its own first.
        if "nesting" in (getattr(error, "problem", None) or ""):
            raise RefusedError(_TOO_DEEP) from None
        tabs = ": a line is indented with a tab" if "\n\t" in document else ""
        raise RefusedError(f"is not valid YAML{tabs}") from None


@contextmanager
def _stderr_muted() -> Iterator[None]:
    """rapidyaml prints each error from C++, input and all, and has no setting to stop that."""
    with _STDERR_LOCK, open(os.devnull, "wb", buffering=0) as nowhere:  # noqa: PTH123
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
