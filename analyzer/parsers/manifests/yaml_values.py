"""YAML text to Python values: ryaml for speed, and libyaml for whatever that refuses."""

import re
from typing import Any

from analyzer.parsers.manifests.errors import MAX_YAML_ALIASES, MAX_YAML_DEPTH, UnreadableError

_TOO_DEEP = f"is nested deeper than the limit of {MAX_YAML_DEPTH} levels"
_ALIAS = re.compile(r"\*(?<=[ \[,]\*)[\w-]+ *[\n,\]}]")  # Led by the rare character, for speed.
# ryaml has no limit on nesting, and takes quadratic time over nested brackets.
_MAX_BRACKETS = 4000
_NESTED_LISTS = "- " * MAX_YAML_DEPTH


def load_quickly(document: str) -> Any:
    """Return the value, or None if it takes `load` to read the text or to say what is wrong."""
    import ryaml  # It imports PyYAML, which is slow, and many inputs hold no YAML.

    # The search for one character is many times faster than the search that it spares.
    if ("*" in document and _ALIAS.search(document)) or _may_be_too_deep(document):
        return None
    try:
        return ryaml.loads(document)
    except (ryaml.InvalidYamlError, ValueError, OverflowError, LookupError):
        return None


def _may_be_too_deep(document: str) -> bool:
    if len(document) <= _MAX_BRACKETS:
        return False
    # `replace` finds a rare character several times faster than `count` does.
    brackets = len(document) - len(document.replace("[", "").replace("{", ""))
    return brackets > _MAX_BRACKETS or _NESTED_LISTS in document


def load(document: str) -> Any:
    """Return the value of a document. Raises `UnreadableError`."""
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
            if depth > MAX_YAML_DEPTH:
                raise UnreadableError(_TOO_DEEP)
            if aliases > MAX_YAML_ALIASES:
                raise UnreadableError(f"has more than the limit of {MAX_YAML_ALIASES} aliases")
        return yaml.load(document, loader)
    except yaml.composer.ComposerError:
        raise UnreadableError("uses a YAML alias that is defined outside it") from None
    except (yaml.YAMLError, ValueError) as error:
        # The scanner reads ahead, and may meet a depth limit of its own first.
        if "nesting" in (getattr(error, "problem", None) or ""):
            raise UnreadableError(_TOO_DEEP) from None
        tabs = ": a line is indented with a tab" if "\n\t" in document else ""
        raise UnreadableError(f"is not valid YAML{tabs}") from None
