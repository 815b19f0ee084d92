"""Label selectors, taints and tolerations, kept as the text that kubectl prints and takes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from analyzer.kinds.values import Fields, get_map, get_maps, integer, text, texts

_COMMA_BETWEEN = re.compile(r"\n|,(?![^()]*\))")
_REQUIREMENT = re.compile(r"(!?)([^\s!=<>]+) *(==?|!=|<|>|in |notin )? *\(?([^()]*)\)?")
_EQUALITY = re.compile(r"[\w./-]+=[\w.-]+")
_OPERATORS = {
    "exists": "{key}",
    "doesnotexist": "!{key}",
    "gt": "{key}>{values}",
    "lt": "{key}<{values}",
}


def label_selector(selector: Any) -> list[str] | None:
    """Return a manifest's label selector as requirements; None if it has none."""
    if not isinstance(selector, dict):
        return None
    return texts(get_map(selector, "matchLabels")) + _expressions(selector.get("matchExpressions"))


def node_selector_terms(selector: Any) -> list[str]:
    """Return each term of a node selector as one text. A node must match one of them."""
    return [
        ",".join(_expressions(term.get("matchExpressions")) + _expressions(term.get("matchFields")))
        for term in get_maps(get_map(selector).get("nodeSelectorTerms"))
    ]


def requirement(key: str, operator: str, values: Iterable[str]) -> str:
    """Return one expression of a selector as text, such as `tier in (a,b)`."""
    template = _OPERATORS.get(operator.lower(), "{key} {operator} ({values})")
    return template.format(key=key, operator=operator.lower(), values=",".join(values))


def requirements(selector: str) -> list[str]:
    """Split `app=web,tier in (a,b)` into its requirements."""
    return texts([each.strip() for each in _COMMA_BETWEEN.split(selector)])


def matches(selector: Iterable[str], labels: Mapping[str, str]) -> bool:
    """Return True if the labels meet every requirement.

    For a term of a node selector, add the node's name to its labels as `metadata.name`.
    """
    return all(_meets(each, labels) for each in selector)


def required_labels(selector: Iterable[str]) -> list[str]:
    """Return the labels, as `key=value`, without which nothing matches the selector."""
    return list(filter(_EQUALITY.fullmatch, selector))


def taints(listed: Any) -> list[str]:
    """Return a node's taints as `key=value:Effect`, or `key:Effect` if there is no value."""
    return [_taint(each) for each in get_maps(listed)]


def _taint(taint: Fields) -> str:
    key, value, effect = (text(taint.get(part)) for part in ("key", "value", "effect"))
    return f"{key}={value}:{effect}" if value else f"{key}:{effect}"


def tolerations(listed: Any) -> list[str]:
    """Return tolerations as `key=value:Effect`. With the operator `Exists` there is no `=value`."""
    return [_toleration(each) for each in get_maps(listed)]


def _toleration(toleration: Fields) -> str:
    key, effect = text(toleration.get("key")) or "", text(toleration.get("effect")) or ""
    if toleration.get("operator") == "Exists":
        return f"{key}:{effect}"
    return f"{key}={text(toleration.get('value')) or ''}:{effect}"


def described_tolerations(printed: str) -> list[str]:
    """Return what `tolerations` would. Old clients print no operator, so `Exists` is assumed."""
    found = []
    for line in texts(printed.split("\n")):
        pair, _, effect = line.removeprefix("op=Exists").partition(" ")[0].partition(":")
        is_equal = "op=Exists" in printed and "op=Exists" not in line and "=" not in pair
        found.append(f"{pair}{'=' if is_equal else ''}:{effect}")
    return found


def tolerates(tolerated: Iterable[str], taint: str) -> bool:
    """Return True if one of a pod's tolerations matches the taint."""
    pair, _, effect = taint.partition(":")
    key, _, value = pair.partition("=")
    fitting = {f"{each}:{end}" for each in ("", key, f"{key}={value}") for end in ("", effect)}
    return not fitting.isdisjoint(tolerated)


def _expressions(listed: Any) -> list[str]:
    return [
        requirement(key, text(each.get("operator")) or "", texts(each.get("values")))
        for each in get_maps(listed)
        if (key := text(each.get("key")))
    ]


def _meets(expression: str, labels: Mapping[str, str]) -> bool:
    if not (found := _REQUIREMENT.fullmatch(expression)):
        return False
    negation, key, operator, values = found.groups()
    if not operator:
        return (key in labels) != bool(negation)
    if operator in "<>":
        actual, bound = integer(labels.get(key)), integer(values)
        if actual is None or bound is None:
            return False
        return actual < bound if operator == "<" else actual > bound
    is_listed = labels.get(key) in [each.strip() for each in values.split(",")]
    return is_listed != (operator in ("!=", "notin "))
