import json
from importlib.resources import files

import pytest
from gating import FORMATS, order, scripted, whystuck
from jsonschema import Draft202012Validator
from support import SAMPLES

import analyzer

SCHEMA = json.loads(files("analyzer.render").joinpath("result.schema.json").read_text())


def closed(schema):
    """The same, but refusing every field that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "required" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


def complaints(document, schema):
    return [
        f"{each.json_path}: {each.message}"
        for each in Draft202012Validator(schema).iter_errors(document)
    ]


def test_the_schema_is_valid():
    Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("sample", sorted(each.name for each in SAMPLES.iterdir() if each.is_dir()))
def test_it_describes_every_field_of_a_sample(sample):
    assert complaints(analyzer.load(SAMPLES / sample).to_dict(), closed(SCHEMA)) == []


def test_it_describes_crashes_problems_and_an_empty_input(tmp_path):
    lapsed = scripted(tmp_path, order("high", "worker-2"), baseline=FORMATS / "baseline-v1.json")
    assert lapsed.problems
    (tmp_path / "empty").mkdir()
    empty = json.loads(whystuck("analyze", tmp_path / "empty", "--format", "json").stdout)
    for document in (lapsed.to_dict(), scripted(tmp_path, order("crash")).to_dict(), empty):
        assert complaints(document, closed(SCHEMA)) == []


def test_it_allows_added_fields_but_not_changed_ones(tmp_path):
    document = scripted(tmp_path, order("high")).to_dict()
    document["novel"] = document["findings"][0]["novel"] = 1
    assert complaints(document, SCHEMA) == []
    assert len(complaints(document, closed(SCHEMA))) == 2
    document["findings"][0]["severity"] = "grave"
    del document["checks"][0]["status"]
    assert len(complaints(document, SCHEMA)) == 2
