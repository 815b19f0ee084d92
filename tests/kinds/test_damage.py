"""No damage to an object of any kind gives a traceback."""

import copy
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from parsing import as_yaml, listed, parse_and_merge

from analyzer.kinds import OBJECTS
from analyzer.schema.objects import CONDITIONS, CONTAINERS, OBJECT_REFS
from analyzer.signals.objects import current
from analyzer.tables import Tables

HERE = Path(__file__).parent
EXAMPLES = list(yaml.safe_load_all((HERE / "examples.yaml").read_text()))
BLOCKS = [
    block
    for name in ("described.txt", "listed.txt")
    for block in (HERE / name).read_text().split("\n\n")
]
WRONG = [None, True, -1, 2**70, 1.5, "", "x", "a/b/c", [], [[]], [{}], [1], {}, {"name": []}]
INTACT = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "intact"}}
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def places(value):
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            yield from places(child)


def names_in(files):
    tables = Tables(parse_and_merge(files).frames, {})
    for table in (CONDITIONS, CONTAINERS, OBJECT_REFS):
        assert len(current(tables, table)) <= len(tables[table])
    return current(tables, OBJECTS)["name"].to_list()


@seeded
@given(st.sampled_from(EXAMPLES), st.sampled_from(WRONG), st.data())
def test_a_field_of_the_wrong_type_costs_at_most_its_object(example, wrong, data):
    value = copy.deepcopy(example)
    holder, key = data.draw(st.sampled_from(list(places(value))))
    holder[key] = wrong
    assert "intact" in names_in({"a": as_yaml(listed(value, INTACT))})


@seeded
@given(st.sampled_from(BLOCKS), st.integers(0, 80), st.text(" \t\n:/9.", max_size=3), st.data())
def test_damaged_output_does_not_cost_the_next_commands(block, removed, added, data):
    at = data.draw(st.integers(0, len(block)))
    after = "\n$ kubectl get ns\nNAME     STATUS   AGE\nintact   Active   9d"
    assert "intact" in names_in({"a": block[:at] + added + block[at + removed :] + after})
