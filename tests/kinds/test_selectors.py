"""Selectors, tolerations and quantities."""

import pytest

from analyzer.kinds import selectors
from analyzer.kinds.values import quantity


@pytest.mark.parametrize(
    ("selector", "is_match"),
    [
        ("", True),
        ("app=web,cores>4", True),
        ("app=web,cores<4", False),
        ("app in (db,web),!gpu", True),
        ("app notin (db,web)", False),
        ("zone notin (a)", True),
        ("zone!=a", True),
        ("zone", False),
        ("blank=", True),
        ("zone=", False),
    ],
)
def test_matches(selector, is_match):
    labels = {"app": "web", "cores": "8", "blank": ""}
    assert selectors.matches(selectors.requirements(selector), labels) is is_match


@pytest.mark.parametrize(
    ("toleration", "described", "is_tolerated"),
    [
        ({"operator": "Exists"}, "op=Exists", True),
        ({"operator": "Exists", "effect": "NoExecute"}, ":NoExecute op=Exists", False),
        ({"key": "team", "operator": "Exists"}, "team op=Exists", True),
        ({"key": "team", "value": "ml", "effect": "NoSchedule"}, "team=ml:NoSchedule", True),
        ({"key": "team", "value": "web"}, "team=web", False),
        ({"key": "team", "effect": "NoSchedule"}, "team:NoSchedule", False),
    ],
)
def test_tolerations_read_alike_from_both_forms(toleration, described, is_tolerated):
    stated = selectors.tolerations([toleration])
    printed = f"{described}\nother:NoExecute op=Exists for 300s"
    assert selectors.described_tolerations(printed) == [*stated, "other:NoExecute"]
    assert selectors.tolerates(stated, "team=ml:NoSchedule") is is_tolerated


@pytest.mark.parametrize(
    ("text", "value"),
    [("250m", 0.25), ("1.5Gi", 1.5 * 2**30), ("2k", 2000), ("1e3", 1000), (2, 2), ("lots", None)],
)
def test_quantity(text, value):
    assert quantity(text) == value
